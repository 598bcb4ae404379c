import re
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from helpers import (
    COARSE_BOARD,
    angle_error_deg,
    quick_rig,
    rig_views,
    small_settings,
    small_world,
    warm_up,
)

from stokeslab.acquisition import (
    Hooks,
    RigWizard,
    SweepWizard,
    open_bench,
    open_rig,
    run_sweep,
    take_shots,
)
from stokeslab.calibration.geometry.board import parse_board
from stokeslab.calibration.polarizers.film import fit_analyzers, measure_film
from stokeslab.calibration.steps.records import PLANS, solve_again
from stokeslab.calibration.steps.rig_geometry import board_target
from stokeslab.calibration.steps.rig_polarizers import film_target
from stokeslab.calibration.steps.step import SweepStep
from stokeslab.calibration.steps.sweep import DarkLevel
from stokeslab.core import CancelledError, Check, InputError, RigCalibration
from stokeslab.core.model import Model
from stokeslab.core.operator import Target
from stokeslab.drivers.simulated.hands import MOUNTING_DEG
from stokeslab.export import reconstruct_shot
from stokeslab.export.sets import export_set
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import load_calibration, open_stack

GEOMETRY_FIELDS = {"fx", "fy", "cx", "cy", "distortion", "rotation", "position_m", "rms_px"}


def complaints(step):
    return " ".join(f"{c.detail} {c.remedy}" for c in step.checks if c.status == "fail")


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    """The slow steps are planted; the window's test takes them all."""
    with open_rig(simulator=quick_rig(400, build=1)) as bench:
        wizard = RigWizard(bench, tmp_path_factory.mktemp("calibrations"))
        for name in ("roles", "dark", "flat", "colour"):
            assert complaints(wizard.take(name)) == ""
        true = bench.simulator.calibration().cameras
        for name, fields in (
            ("geometry", GEOMETRY_FIELDS),
            ("analyzers", {"analyzer_deg"}),
            ("proof", set()),
        ):
            result = {
                "cameras": [camera.model_dump(mode="json", include=fields) for camera in true]
            }
            if name == "analyzers":
                result["fit"] = {
                    "angles_deg": [camera.analyzer_deg for camera in true[::2]],
                    "efficiencies": [1, 1],
                    "mounting_deg": MOUNTING_DEG,
                }
                result["cameras"][1] = {}
            wizard.record = wizard.record.with_step(name, {}, result, [])
    return wizard.record


@pytest.fixture
def wizard(calibrated, tmp_path):
    with open_rig(simulator=quick_rig(400, build=1)) as bench:
        wizard = RigWizard(bench, tmp_path)
        wizard.record, wizard.board = calibrated, parse_board(COARSE_BOARD)
        yield wizard


def test_publishing_keeps_earlier_calibrations(wizard):
    first, second = wizard.publish(), wizard.publish()
    assert load_calibration(first).calibration_id != load_calibration(second).calibration_id
    # The verdicts, and then the six figures of the steps that are not planted.
    assert wizard.report().count(b"/Type /Page ") == 4


def test_film_that_is_never_turned_is_refused(wizard):
    wizard.show(film_target(wizard.board, 0, False))
    world = wizard.bench.simulator
    sample = measure_film(rig_views(world, 30_000), world.calibration(), wizard.board, False)
    flipped = sample.model_copy(update={"flipped": True})
    with pytest.raises(InputError, match="four turns"):
        fit_analyzers([sample, flipped] * 3, 0.95)
    wizard.show(board_target(wizard.board, 0))
    with pytest.raises(InputError, match="No polarizing film"):
        measure_film(rig_views(world, 30_000), world.calibration(), wizard.board, False)


def test_a_cap_left_off_is_named_and_what_rests_on_it_goes_stale(wizard):
    show = wizard.show
    wizard.show = lambda target: show(replace(target, capped=target.capped[:2]))
    complaint = complaints(wizard.take("dark"))
    assert "cap" in complaint
    assert [c.name for c in wizard.record.steps["dark"].checks if c.status == "fail"] == [
        "Right camera"
    ]
    statuses = {name: wizard.record.status(name, wizard.plan) for name in wizard.plan}
    assert [name for name, status in statuses.items() if status == "done"] == ["roles", "geometry"]
    assert statuses["proof"] == "stale"
    for refused in (lambda: wizard.take("flat"), wizard.publish):
        with pytest.raises(InputError, match="Dark frames"):
            refused()


def test_views_outlast_a_stop_until_the_focus_is_touched_and_too_few_are_named(wizard):
    def at_two_views(action):
        hooks = Hooks(on_progress=lambda progress: progress.frames_done == 2 and action(hooks))
        return hooks

    with pytest.raises(CancelledError):
        wizard.take("geometry", at_two_views(lambda hooks: hooks.control.cancel()))
    kept = wizard.record.unfinished["geometry"]["views"]
    wizard.take("roles")
    assert (len(kept), wizard.record.unfinished) == (2, {})

    wizard.keep_unfinished({"geometry": {"board": wizard.board.text, "views": kept}})
    later = RigWizard(wizard.bench, wizard.folder)
    taken = later.take("geometry", at_two_views(lambda _: later.enough.set()))
    assert (taken.evidence["views"], later.record.unfinished) == (kept, {})
    assert "too few views" in complaints(taken)


def test_a_chart_that_clips_is_named(wizard):
    wizard.meter = lambda: wizard.bench.expose_for(400_000, wizard.settings.rig)
    assert "clip" in complaints(wizard.take("colour", Hooks(ask=lambda _: True)))


def test_the_daily_check_notices_a_bumped_camera_and_a_moved_aperture(wizard):
    sensor = wizard.bench.simulator.sensors[0]
    sound = sensor.optics
    sensor.optics = type(sound)(**vars(sound) | {"response": 0.96 * sound.response})
    assert "aperture" in complaints(wizard.take("daily"))
    sensor.optics = type(sound)(**vars(sound) | {"centre_px": np.add(sound.centre_px, (0, 2))})
    assert [c.status for c in wizard.take("daily").checks[:2]] == ["ok", "fail"]


def failed(step):
    return [check.name for check in step.checks if check.status == "fail"]


@pytest.mark.parametrize(
    "turns_deg, named",
    [((0, 0), []), ((2, 0), ["Left analyzer"]), ((0, -2), ["Right analyzer"])],
)
def test_the_daily_check_names_a_turned_analyzer(wizard, turns_deg, named):
    world = wizard.bench.simulator
    left_deg, _, right_deg = world.analyzers_deg
    world.analyzers_deg = left_deg + turns_deg[0], None, right_deg + turns_deg[1]
    taken = wizard.take("daily")
    assert failed(taken) == named
    read_deg = [float(check.detail.split()[2].rstrip("°")) for check in taken.checks[2:]]
    assert read_deg == pytest.approx(turns_deg, abs=0.4)
    card, days = wizard.figures("daily")
    assert card.status == ("fail" if named else "ok")
    plotted = [graph.traces[0].y[-1] for graph in days.rows[1]]
    assert plotted == pytest.approx(read_deg, abs=0.006)


def test_the_daily_check_fails_without_its_film_or_an_analyzer(wizard):
    wizard.record = wizard.record.with_step("daily", {}, {}, [])  # yesterday's pass
    show, bare = wizard.show, board_target(wizard.board, 105)
    wizard.show = lambda target: show(bare if target.kind == "film" else target)
    assert "No polarizing film" in complaints(wizard.take("daily"))
    assert wizard.record.status("daily", wizard.plan) == "failed"
    world = wizard.bench.simulator
    world.analyzers_deg = world.analyzers_deg[0], None, None
    assert re.search("right camera.*analyzer seems to be missing", complaints(wizard.take("daily")))


def test_shots_after_a_failed_daily_check_say_so_until_one_passes(wizard, tmp_path):
    path, world = wizard.publish(), wizard.bench.simulator
    in_force, sound_deg = load_calibration(path), world.analyzers_deg
    settings = wizard.settings.changed(rig={"calibration": str(path)})

    def shoot(name):
        return take_shots(wizard.bench, tmp_path / "p" / name, settings)[0]

    def judged(shot, calibration=None):
        maps = reconstruct_shot(shot, calibration, "prior")
        return maps.verdict, " ".join(finding.message for finding in maps.info.findings)

    before = shoot("before.h5")
    world.analyzers_deg = sound_deg[0] + 3, *sound_deg[1:]
    assert failed(wizard.take("daily")) == ["Left analyzer"]
    doubted = shoot("doubted.h5")
    assert load_calibration(path).digest == in_force.digest
    world.analyzers_deg = sound_deg
    elsewhere = RigWizard(wizard.bench, tmp_path / "other", settings)
    elsewhere.board = wizard.board
    assert elsewhere.due_check().failed
    assert elsewhere.take("daily").passed
    first = RigWizard(wizard.bench, wizard.folder, settings)
    assert [check.passed for check in first.record.history][-2:] == [False, True]
    assert first.due_check() is None
    assert "2 days ago" in first.due_check(datetime.now() + timedelta(2)).text
    after = shoot("after.h5")

    verdict, said = judged(doubted)
    assert verdict == "check"
    assert re.search("failed its daily check.*Left analyzer", said)
    assert [judged(shot)[0] for shot in (before, after)] == ["keep", "keep"]
    for year, wanted in (("2001", "check"), ("2999", "keep")):
        other = in_force.model_copy(update={"calibration_id": year, "created_utc": year})
        assert judged(doubted, other)[0] == wanted
    exported = export_set(tmp_path / "p", tmp_path / "set", workers=1)
    assert exported.left_out == {"flawed": [doubted.path]}


def test_another_projects_calibration_can_be_checked(wizard, tmp_path):
    settings = wizard.settings.changed(rig={"calibration": str(wizard.publish())})
    elsewhere = RigWizard(wizard.bench, tmp_path / "other", settings)
    assert elsewhere.record.can_take("daily", elsewhere.plan)
    assert elsewhere.is_in_force()


def test_a_sweep_carries_its_calibration_and_another_can_be_named(tmp_path):
    world, settings = small_world(size_px=128), small_settings(128, rgb=False)
    world.zero_deg, world.clockwise = 71.3, True
    with open_bench(settings, world) as bench:
        plain = run_sweep(bench, tmp_path / "plain.h5", settings)
        wizard = SweepWizard(bench, tmp_path, settings)
        for name in ("dark", "zero", "floor"):
            assert complaints(wizard.take(name)) == ""
        settings = settings.changed(sweep={"calibration": str(path := wizard.publish())})
        carried = run_sweep(bench, tmp_path / "a.h5", settings)
        with pytest.raises(InputError, match=r"region of 128 × 128 px.*not 64 × 128"):
            run_sweep(bench, tmp_path / "b.h5", settings.changed(camera={"width_px": 64}))
    named = fit_stack(open_stack(tmp_path / "plain.h5", calibration=load_calibration(path)))
    film_at_30 = world.sensor.scene.patches[1].window(128)
    for maps in (carried.maps, fit_stack(carried.capture), named):
        assert angle_error_deg(np.degrees(np.median(maps.aolp[film_at_30])), 30) < 0.25
        assert maps.info.calibration == path.stem
    assert plain.maps.info.calibration == "none"
    with pytest.raises(InputError, match="is a sweep calibration"):
        load_calibration(path, RigCalibration)


class LongDarkEvidence(Model):
    means_dn: list[float]


class LongDarkStep(SweepStep[LongDarkEvidence, DarkLevel]):
    name, title, needs, instruction = "long dark", "Long dark", ("dark",), "Cap the lens."

    def collect(self, wizard, so_far):
        wizard.show(Target("caps"))
        return LongDarkEvidence(means_dn=np.ravel(wizard.sample_at(500_000).means_dn).tolist())

    def solve(self, evidence, earlier):
        so_far, level_dn = earlier.calibration, float(np.mean(evidence.means_dn))
        check = Check.judged("Drift", abs(level_dn - so_far.black_dn) < 1, "", "Let it cool.")
        return DarkLevel(black_dn=level_dn), [check]


def test_a_new_step_needs_only_its_class_and_its_place_in_the_plan(tmp_path, monkeypatch):
    plan = {"dark": PLANS["sweep"]["dark"], "long dark": LongDarkStep()}
    monkeypatch.setitem(PLANS, "sweep", plan)
    settings, world = small_settings(rgb=False), small_world()
    black_dn = warm_up(world)
    with open_bench(settings, world) as bench:
        wizard = SweepWizard(bench, tmp_path, settings)
        wizard.take("dark")
        with pytest.raises(InputError, match="lacks Long dark"):
            wizard.publish()
        result = wizard.take("long dark").result
    assert load_calibration(wizard.publish()).black_dn == result["black_dn"]
    assert result["black_dn"] == pytest.approx(black_dn, abs=0.2)
    assert solve_again(wizard.record).results(plan) == wizard.record.results(plan)
