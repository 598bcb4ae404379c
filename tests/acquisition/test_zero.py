"""The zero is carried through refits at any angle, and a lost one is never kept silently."""

import numpy as np
import pytest
from helpers import angle_error_deg, hooks_at_frame, small_settings, small_world

from stokeslab.acquisition import (
    Bench,
    Hooks,
    SweepWizard,
    confirm_refitted,
    meter,
    open_bench,
    resume_sweep,
    retake_rgb,
    run_sweep,
)
from stokeslab.acquisition.sweep.history import zero_history
from stokeslab.core import CancelledError, Imperfections, InputError, SweepCalibration
from stokeslab.drivers.simulated.scene import Scene
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import Capture, load_calibration, open_stack

SIZE_PX = 96
SETTINGS = small_settings(SIZE_PX, angles=8)


class Lab:
    """A bench, and a person who refits the polarizer at `turn_deg`."""

    def __init__(self, folder, settings=SETTINGS, **options):
        options = {"layout": "balls", "imperfections": Imperfections.ideal()} | options
        self.world = small_world(0, SIZE_PX, **options)
        self.folder, self.settings, self.turn_deg = folder, settings, 30
        self.asked, self.skips, self.captures = [], set(), []
        self.bench, self.hooks = open_bench(settings, self.world), Hooks(ask=self.ask)

    def ask(self, prompt):
        self.asked.append(prompt.action)
        if prompt.action in self.skips:
            return False
        if prompt.action == "remove":
            self.world.polarizer_fitted = False
        elif prompt.action != "do":
            self.world.refit(self.turn_deg)
        return True

    def sweep(self, hooks=None, **changes):
        """Another scene each time."""
        self.world.change(seed=len(self.captures), **changes)
        self.captures.append(self.folder / f"{len(self.captures)}.h5")
        return run_sweep(self.bench, self.captures[-1], self.settings, hooks=hooks or self.hooks)

    def refit(self, turn_deg):
        self.turn_deg = turn_deg
        return confirm_refitted(self.bench, self.captures[-1], self.hooks)

    def error_deg(self, result, maps=None):
        maps, header = maps or result.maps, result.capture.header
        truth = self.world.truth(header.region, header.exposure)
        turns = (maps.dolp * truth.dolp * np.exp(2j * (maps.aolp - truth.aolp)))[maps.valid]
        return abs(np.degrees(np.angle(turns.sum())) / 2)

    def as_real(self, monkeypatch):
        """A new process on real devices: all that it knows of the zero is on the disk."""
        monkeypatch.setenv("STOKESLAB_HOME", str(self.folder / "home"))
        self.bench = Bench(self.bench.camera, self.bench.rotator, None, self.bench.clock)
        for device in (self.bench.camera, self.bench.rotator):
            device.info = device.info.model_copy(update={"simulated": False})


def doubts(maps):
    return [finding.code for finding in maps.info.findings if finding.code.startswith("zero-")]


@pytest.mark.parametrize("fixed_film, clockwise", [(True, False), (False, False), (False, True)])
def test_refits_at_any_angle_are_measured_unasked(tmp_path, fixed_film, clockwise):
    settings = SETTINGS.changed(mount={"zero_deg": 20, "clockwise": clockwise})
    lab = Lab(tmp_path, settings, fixed_film=fixed_film)
    lab.world.zero_deg, lab.world.clockwise = 20, clockwise
    lab.sweep()
    for turn_deg in (30, -88):
        assert lab.refit(turn_deg)
        result = lab.sweep()
        assert (lab.error_deg(result) < 0.4, doubts(result.maps)) == (True, [])
    assert lab.asked == ["remove", "refit"] * 2 + ["remove"]
    assert result.capture.header.zero.source == ("film" if fixed_film else "scene")
    assert fit_stack(Capture(result.capture.path)).info.angles_deg == result.maps.info.angles_deg


def test_a_changer_refits_and_measures_within_the_sweep(tmp_path):
    lab = Lab(tmp_path, fixed_film=False, imperfections=Imperfections(unit=1))
    lab.sweep(Hooks())
    assert angle_error_deg(lab.world.true_zero_deg, 0) > 5
    result = lab.sweep(Hooks())
    assert (lab.error_deg(result) < 0.6, doubts(result.maps)) == (True, [])


def test_a_full_turn_measures_the_mounts_error(tmp_path):
    lab = Lab(tmp_path, imperfections=Imperfections.ideal(mount_error_deg=1.0), layout="targets")
    lab.sweep(Hooks())
    angles_deg = np.arange(0, 360, 30)
    true_deg = np.array([lab.world.unit.mount.at(angle_deg) for angle_deg in angles_deg])
    assert np.std(zero_history(lab.bench).last().mount.at(angles_deg) - true_deg) < 0.15


@pytest.mark.parametrize("way", ["skipped", "scene changed", "closed", "torn line", "check"])
@pytest.mark.parametrize("fixed_film", [True, False])
def test_an_unmeasured_refit_is_found_by_the_film_or_named(tmp_path, monkeypatch, way, fixed_film):
    lab = Lab(tmp_path, fixed_film=fixed_film)
    lab.as_real(monkeypatch)
    lab.skips = {"do"} | ({"remove"} if way in ("torn line", "check") else set())
    lab.sweep()
    lab.world.change(layout="dark-cloth")
    if way == "scene changed":
        assert lab.refit(30)
    elif way == "skipped":
        lab.skips.add("refit")
        assert not lab.refit(30)
    elif way == "torn line":
        with zero_history(lab.bench).path.open("a") as file:
            file.write('\n{"format_version": 1, "time_utc": "20')
    elif way == "check":
        lab.world.polarizer_fitted = False
        meter(lab.bench, lab.settings, lab.hooks)
    lab.world.refit(30)
    lab.as_real(monkeypatch)
    lab.settings = lab.settings.changed(sweep={"rgb": False})
    for _ in range(1 if fixed_film else 2):  # a lost zero stays lost
        result = lab.sweep()
        assert doubts(result.maps) == ([] if fixed_film else ["zero-unknown"])
    assert lab.asked.count("do") == (0 if fixed_film else 1)
    assert lab.error_deg(result) < 0.3 if fixed_film else result.maps.verdict != "keep"


def test_a_skipped_or_retaken_rgb_frame_keeps_the_zero_known(tmp_path):
    lab = Lab(tmp_path, fixed_film=False)
    lab.skips = {"remove"}
    first = lab.sweep()
    assert not zero_history(lab.bench).last().is_out
    lab.skips = set()
    for turn_deg in (90, 50):
        assert retake_rgb(lab.bench, first.capture.path, lab.hooks)
        assert lab.refit(turn_deg)
    result = lab.sweep()
    assert (lab.error_deg(result) < 0.4, doubts(result.maps)) == (True, [])


def test_film_is_asked_for_only_where_nothing_is_polarized(tmp_path):
    settings = SETTINGS.changed(sweep={"check_polarizer": False})
    lab = Lab(tmp_path, settings, fixed_film=False, layout="unpolarized")
    lab.sweep()
    assert lab.refit(-40)
    assert lab.asked == ["remove", "refit", "do"]
    result = lab.sweep(layout="balls")
    assert (lab.error_deg(result) < 0.4, doubts(result.maps)) == (True, [])
    assert result.capture.header.zero.source == "level film"


def with_film(scene, right_m=0.0, turn_deg=0.0):
    cards = scene.cards.copy()
    cards[-1, 0] += right_m
    cards[-1, 12] += np.radians(turn_deg)
    return Scene(scene.spheres, cards, scene.patches, scene.picture)


@pytest.mark.parametrize("right_m", [0, 0.1])
def test_a_film_that_was_turned_or_moved_does_not_turn_the_zero(tmp_path, right_m):
    lab = Lab(tmp_path, SETTINGS.changed(sweep={"rgb": False}))
    lab.sweep()
    lab.world.sensor.scene = with_film(lab.world.sensor.scene, right_m, 5)
    for name in ("turned.h5", "again.h5"):
        result = run_sweep(lab.bench, tmp_path / name, lab.settings)
        assert (lab.error_deg(result) < 0.3, doubts(result.maps)) == (True, [])
    assert result.capture.header.zero.source == "film" or right_m
    assert "new place" in " ".join(entry.note for entry in zero_history(lab.bench).entries()[2:])


def test_a_turn_that_nobody_announced_is_followed_and_named(tmp_path):
    lab = Lab(tmp_path, SETTINGS.changed(sweep={"rgb": False}))
    lab.sweep()
    lab.world.refit(12)
    result = lab.sweep(layout="dark-cloth")
    assert (lab.error_deg(result) < 0.3, doubts(result.maps)) == (True, ["zero-jumped"])


def test_no_sweep_is_resumed_in_another_seat_but_its_rgb_frame_is(tmp_path):
    lab = Lab(tmp_path)
    with pytest.raises(CancelledError):
        lab.sweep(hooks_at_frame(5, lambda hooks: hooks.control.cancel()))
    lab.world.refit(1.5)
    with pytest.raises(InputError, match="has been refitted"):
        resume_sweep(lab.bench, lab.captures[0])
    lab.world.refit(0)

    def stop(_):
        raise CancelledError

    with pytest.raises(CancelledError):
        resume_sweep(lab.bench, lab.captures[0], hooks=Hooks(ask=stop))
    lab.world.refit(70)
    result = resume_sweep(lab.bench, lab.captures[0])
    assert (result.capture.has_rgb, lab.error_deg(result) < 0.3) == (True, True)


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_later_calibration_reaches_the_sweeps_that_it_is_linked_to(tmp_path, is_lost):
    lab = Lab(tmp_path, fixed_film=False)
    lab.world.zero_deg, lab.skips = 25, {"do"}
    first = lab.sweep()
    if is_lost:
        lab.world.refit(60)
    else:
        lab.refit(60)
    second = lab.sweep(layout="dark-cloth" if is_lost else "balls")
    lab.refit(-10)
    wizard = SweepWizard(lab.bench, tmp_path / "calibrations", lab.settings)
    for name in ("dark", "zero", "floor"):
        assert wizard.take(name).passed
    calibration = load_calibration(path := wizard.publish(), SweepCalibration)
    old, new = (
        fit_stack(open_stack(one.capture, calibration=calibration)) for one in (first, second)
    )
    assert (lab.error_deg(second, new) < 0.5, doubts(new)) == (True, [])
    assert doubts(old) == (["zero-unknown"] if is_lost else [])
    lab.world.change(seed=0, layout="balls")
    assert is_lost or lab.error_deg(first, old) < 1  # two refits and two homings away
    lab.settings = lab.settings.changed(sweep={"calibration": str(path), "rgb": False})
    third = lab.sweep()
    assert (lab.error_deg(third) < 0.4, doubts(third.maps)) == (True, [])


def test_a_simulated_zero_never_reaches_a_real_bench(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKESLAB_HOME", str(tmp_path / "home"))
    lab = Lab(tmp_path)
    lab.sweep(Hooks())
    assert zero_history(lab.bench).entries()
    lab.as_real(monkeypatch)
    assert not zero_history(lab.bench).entries()
