"""A mount that a person turns when asked. The person here misses each angle a little."""

import numpy as np
import pytest
from helpers import angle_error_deg, small_world

from stokeslab.acquisition import (
    Bench,
    Hooks,
    SweepWizard,
    confirm_refitted,
    resume_sweep,
    run_sweep,
)
from stokeslab.acquisition.sweep.quick_look import quick_look
from stokeslab.core import CancelledError, InputError, Settings
from stokeslab.drivers.registry import MOUNTS
from stokeslab.storage import Capture, load_calibration, read_maps

SETTINGS = Settings().changed(camera={"width_px": 96, "height_px": 96}, mount={"driver": "hand"})
NO_RGB = SETTINGS.changed(sweep={"rgb": False})
METERING, SWEEP = [120, 60, 0], [20, 40, 60, 80, 100, 120, 140, 160, 0]


class Person:
    """Follows the prompts, but does `instead[n]` at the n-th turn, if there is such an entry."""

    def __init__(self, **simulation):
        self.world = world = small_world(size_px=96, **simulation)
        world.hand_deg = 33.0
        self.bench = Bench(world.open_camera(), MOUNTS.open(SETTINGS.mount), world, world.clock)
        self.hooks, self.random = Hooks(ask=self.ask), np.random.default_rng(1)
        self.asked, self.complaints, self.instead = [], [], {}

    def ask(self, prompt):
        self.asked.append(prompt.angle_deg if prompt.action == "turn" else prompt.action)
        self.complaints += [prompt.complaint] * bool(prompt.complaint)
        if other := self.instead.pop(len(self.asked), None):
            return other(prompt)
        if prompt.action == "turn":
            self.world.hand_deg = prompt.angle_deg + self.random.normal(0, 0.7)
        elif prompt.action != "do":
            self.world.polarizer_fitted = prompt.action != "remove"
        return True

    def sweep(self, path, settings=NO_RGB):
        self.asked.clear()
        return run_sweep(self.bench, path, settings, hooks=self.hooks)

    def require_true(self, maps, within_deg=1.0):
        assert maps.verdict == "keep", maps.info.findings
        for patch in self.world.sensor.scene.patches:
            window = patch.window(96)
            assert maps.dolp[window].mean() == pytest.approx(patch.dolp, abs=0.025)
            if patch.dolp:
                off_deg = angle_error_deg(np.degrees(maps.aolp[window]), patch.aolp_deg)
                assert off_deg.mean() < within_deg


def test_few_turns_give_the_scene_and_carry_the_zero_through_a_refit(tmp_path):
    person = Person(seed=4)
    first = person.sweep(tmp_path / "a.h5", SETTINGS)
    assert confirm_refitted(person.bench, tmp_path / "a.h5", person.hooks)
    assert person.asked == [*METERING, *SWEEP, "remove", "refit", *METERING]
    assert abs(person.world.simulation.polarizer_turn_deg) > 5
    second = person.sweep(tmp_path / "b.h5")
    assert (person.asked, person.complaints) == ([*METERING, *SWEEP], [])
    person.require_true(first.maps)
    person.require_true(second.maps, within_deg=1.5)
    assert 1 < first.maps.info.corrections["angle_error_span_deg"] < 4
    info = read_maps(first.maps_path).info
    assert (first.capture.header.angles_by_hand, info.angles_by_hand) == (True, True)
    assert "not measured" in next(one.message for one in info.findings if one.code == "by-hand")


def test_a_fixed_exposure_and_a_skipped_rgb_frame_cost_no_turn(tmp_path):
    person, settings = Person(), SETTINGS.changed(camera={"exposure_us": 20_000})
    person.instead = {6: lambda prompt: False}
    person.sweep(tmp_path / "a.h5", settings.changed(sweep={"angles": 4}))
    assert person.asked == [0, 45, 90, 135, 0, "remove"]
    person.sweep(tmp_path / "b.h5", settings.changed(sweep={"angles": 3, "rgb": False}))
    assert person.asked == [0, 60, 120, 0]


@pytest.mark.parametrize("turn, words", [(2, "was it turned?"), (6, "has not turned")])
def test_a_forgotten_turn_is_noticed_and_asked_for_again(tmp_path, turn, words):
    person = Person(seed=4)
    person.instead = {turn: lambda prompt: True}
    person.require_true(person.sweep(tmp_path / "a.h5").maps)
    assert person.asked[turn] == person.asked[turn - 1] == 60
    assert [words in complaint for complaint in person.complaints] == [True]


def test_a_misread_angle_and_a_hand_in_view_are_asked_for_again(tmp_path, monkeypatch):
    person = Person(seed=4)
    expose = person.world.expose

    def misread(prompt):
        person.world.hand_deg = prompt.angle_deg + 12
        return True

    def with_a_hand(region, exposure):
        pixels = expose(region, exposure)
        pixels[:40, 30:60] //= 3 if len(person.asked) == 7 else 1
        return pixels

    person.instead = {7: misread}
    person.require_true(person.sweep(tmp_path / "a.h5").maps)
    assert person.asked == [*METERING, *SWEEP, 80]
    monkeypatch.setattr(person.world, "expose", with_a_hand)
    person.require_true(person.sweep(tmp_path / "b.h5").maps)
    assert person.asked == [*METERING, *SWEEP, 80]


def test_a_polarizer_that_stops_turning_ends_the_sweep_with_its_frames(tmp_path):
    person = Person()
    person.instead = dict.fromkeys(range(6, 20), lambda prompt: True)
    with pytest.raises(InputError, match="has not turned"):
        person.sweep(tmp_path / "a.h5")
    assert Capture(tmp_path / "a.h5").frames_done == 3


def test_an_unpolarized_scene_is_doubted_only_once(tmp_path):
    person = Person(layout="unpolarized", fixed_film=False)
    assert person.sweep(tmp_path / "a.h5").capture.frames_done == 9
    assert len(person.complaints) == 1


def test_a_missing_polarizer_is_fitted_and_the_metering_repeated(tmp_path):
    person = Person()
    person.world.polarizer_fitted = False

    def fit(prompt):
        person.world.refit(0)
        person.world.hand_deg = prompt.angle_deg
        return True

    person.instead = {3: fit}
    result = person.sweep(tmp_path / "a.h5")
    assert person.asked == [120, 60, 60, 0, *METERING, *SWEEP]
    person.require_true(result.maps)


def test_a_refusal_stops_the_sweep_which_resumes_though_the_angle_is_set_anew(tmp_path):
    person, path = Person(seed=4), tmp_path / "a.h5"
    person.instead = {7: lambda prompt: False}
    with pytest.raises(CancelledError):
        person.sweep(path)
    assert (Capture(path).frames_done, Capture(path).ending) == (4, "cancelled")

    def miss(prompt):
        person.world.hand_deg = prompt.angle_deg + 1.5
        return True

    person.instead = {11: miss}
    person.require_true(resume_sweep(person.bench, path, hooks=person.hooks).maps)
    assert person.asked[7:] == [*METERING, *SWEEP[2:]]


def test_nobody_to_turn_it_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="someone to turn"):
        run_sweep(Person().bench, tmp_path / "a.h5", NO_RGB)
    assert not any(tmp_path.iterdir())


def test_the_wizard_and_the_quick_look_ask_for_few_turns(tmp_path):
    person = Person()
    person.world.zero_deg, person.world.clockwise = 25, True
    camera = person.bench.camera
    camera.set_region(camera.limits.region_for(SETTINGS.camera))  # as the window does
    assert quick_look(person.bench, SETTINGS, person.hooks).dolp.max() > 0.9
    assert person.asked == [*METERING, 60, 120]
    wizard = SweepWizard(person.bench, tmp_path, SETTINGS)
    assert not wizard.staging_of("zero").turns_polarizer
    for name in ("dark", "zero", "floor"):
        assert {check.status for check in wizard.take(name, person.hooks).checks} == {"ok"}
    calibration = load_calibration(wizard.publish())
    assert calibration.clockwise
    assert angle_error_deg(calibration.zero_deg, 25) < 1
    assert len(person.asked) <= 5 + 3 * 8 + 2
