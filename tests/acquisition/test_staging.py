"""The wizards' live checks, on live frames of the simulated benches."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import COARSE_BOARD, quick_rig, small_settings, small_world

from stokeslab.acquisition import Hooks, RigWizard, SweepWizard, open_bench, open_rig
from stokeslab.calibration import parse_board
from stokeslab.calibration.staging import rig as rig_checks
from stokeslab.calibration.staging.glimpse import Glimpse
from stokeslab.calibration.steps.rig_geometry import board_target
from stokeslab.calibration.steps.rig_photometry import CHART
from stokeslab.calibration.steps.rig_polarizers import film_target
from stokeslab.core.control import NO_CONTROL
from stokeslab.core.operator import Target
from stokeslab.drivers.simulated.scene import FIXED_FILM

BOARD = parse_board(COARSE_BOARD)


def look(wizard, frames=12):
    """Run the live view until there is a verdict."""
    bench, glimpses = wizard.bench, wizard.glimpses
    for _ in range(frames):
        if isinstance(wizard, RigWizard):
            taken = bench.rig.preview()
            glimpses.look(taken.frames, taken.sensor, NO_CONTROL)
        else:
            glimpses.look([bench.camera.grab()], bench.camera.sensor, NO_CONTROL)
        if newest := glimpses.take_newest():
            readiness = newest[0].judge(newest[1])
            if readiness.checks[0].name != "Film" or readiness.checks[0].status != "absent":
                return readiness
    return None


def faults(readiness):
    return [f"{one.name}: {one.detail}" for one in readiness.checks if one.status != "ok"]


def judged(wizard, name, target):
    so_far = wizard.bench.simulator.calibration() if isinstance(wizard, RigWizard) else None
    wizard.show(Target("scene"))
    wizard.show(target)
    wizard.stage(wizard.plan[name].staging(wizard, so_far))
    return look(wizard)


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with open_rig(simulator=quick_rig(400, build=1)) as bench:
        wizard = RigWizard(bench, tmp_path_factory.mktemp("calibrations"))
        wizard.board = BOARD
        yield wizard


def test_caps_and_card_are_judged_whatever_the_exposure_was(rig):
    rig.expose_for(20)  # at which open lenses look capped
    assert faults(judged(rig, "dark", Target("caps", capped=("left", "middle")))) == [
        "Right camera: light still gets in"
    ]
    assert judged(rig, "dark", Target("caps", capped=("left", "middle", "right"))).is_ready
    assert judged(rig, "flat", Target("card")).is_ready  # from an exposure at which it clips
    uneven = faults(judged(rig, "flat", CHART))
    assert [": no even card fills the view" in fault for fault in uneven] == [True] * 3
    rig.glimpses.rest()
    assert rig.bench.rig.exposures[1].exposure_us == 20


def test_a_card_with_a_faint_shadow_serves_for_the_proof_but_not_for_a_flat_field(rig):
    assert not judged(rig, "proof", CHART).is_ready
    assert judged(rig, "proof", Target("card")).is_ready
    taken = rig.bench.rig.preview()
    shadow = np.where(np.arange(taken.frames[0].pixels.shape[1]) % 100 < 50, 1, 0.88)
    frames = tuple(
        replace(frame, pixels=(frame.pixels * shadow).astype(frame.pixels.dtype))
        for frame in taken.frames
    )
    so_far, glimpse = rig.bench.simulator.calibration(), Glimpse(frames, taken.sensor)
    ready = [
        rig.plan[name].staging(rig, so_far).judge(glimpse).is_ready
        for name in ("flat", "proof", "daily")
    ]
    assert ready == [False, True, True]


def test_the_chart_the_board_and_its_film_are_told_from_their_absence(rig):
    chart = judged(rig, "colour", CHART)
    assert (chart.is_ready, [len(marks) > 20 for marks in chart.marks]) == (True, [True] * 3)
    assert faults(judged(rig, "colour", Target("card"))) == ["Chart: not in the middle view"]
    assert judged(rig, "analyzers", film_target(BOARD, 0, False)).is_ready
    assert faults(judged(rig, "analyzers", board_target(BOARD, 0))) == [
        "Film: none shows on the board"
    ]
    other = faults(judged(rig, "geometry", board_target(replace(BOARD, columns=7, rows=5), 0)))
    assert other[0] == "Another board is in view: it has 7 × 5 squares, not 8 × 6"


def test_large_frames_are_judged_binned_and_marked_at_full_size(rig):
    small = judged(rig, "analyzers", film_target(BOARD, 0, False))
    taken, so_far = rig.bench.rig.preview(), rig.bench.simulator.calibration()
    cells = [frame.pixels.reshape(146, 2, 200, 2) for frame in taken.frames]
    frames = [
        replace(frame, pixels=each.repeat(4, 0).repeat(4, 2).reshape(1168, 1600))
        for frame, each in zip(taken.frames, cells, strict=True)
    ]
    lenses = [
        {"fx": 4 * one.fx, "fy": 4 * one.fy, "cx": 4 * one.cx + 1.5, "cy": 4 * one.cy + 1.5}
        for one in so_far.cameras
    ]
    cameras = [
        one.model_copy(update=lens) for one, lens in zip(so_far.cameras, lenses, strict=True)
    ]
    so_far = so_far.model_copy(update={"cameras": cameras, "width_px": 1600, "height_px": 1168})
    large = rig_checks.judge_film_seen(so_far, BOARD, Glimpse(tuple(frames), taken.sensor))
    assert faults(large) == []
    gaps_px = np.linalg.norm(large.marks[1][:, None] - (4 * small.marks[1] + 1.5), axis=-1).min(1)
    assert np.median(gaps_px) < 3


def test_each_request_of_the_roles_is_judged(rig):
    world, seen = rig.bench.simulator, []

    def ask(prompt):
        asked = world.capped
        for world.capped in (set(), {"right"}, asked)[0 if asked else 2 :]:
            seen.append([check.status for check in look(rig).checks])
        return True

    rig.show(Target("card"))
    assert rig.take("roles", Hooks(ask=ask)).passed
    assert seen == [*[["fail"], ["ok", "warn"], ["ok"]] * 2, [*["absent"] * 3, "ok"]]


def test_the_sweeps_film_is_outlined_and_a_tilt_the_wrong_way_is_named(tmp_path):
    world, tilts = small_world(size_px=200), {}

    def ask(prompt):
        for tilt_deg in (0, -30, 30):
            wizard.show(Target("film", tilt_deg=tilt_deg))
            tilts[tilt_deg] = faults(look(wizard))
        return True

    with open_bench(settings := small_settings(200), world) as bench:
        wizard = SweepWizard(bench, tmp_path, settings)
        bench.camera.set_region(wizard.record.setup.region)
        assert not judged(wizard, "dark", Target("card")).is_ready
        assert judged(wizard, "dark", Target("caps")).is_ready
        assert judged(wizard, "floor", Target("card")).is_ready
        assert faults(judged(wizard, "zero", Target("card"))) == ["Film: none in view"]
        (crooked,) = faults(judged(wizard, "zero", Target("film", tilt_deg=10)))
        assert crooked == "Its edges: they lie 10° off the dashed line"
        patch = judged(wizard, "zero", Target("scene"))
        assert faults(patch) == ["Its place: it is not on the dashed line"]
        assert judged(wizard, "zero", Target("film")).is_ready
        assert look(wizard) is None  # the mount rests while the scene stands
        for name in ("dark", "zero"):
            assert wizard.take(name, Hooks(ask=ask)).passed
        assert tilts == {0: ["Tilt: 0°"], -30: ["Direction: its right end has sunk"], 30: []}

        world.rearrange(world.simulation.model_copy(update={"layout": "dark-cloth"}))
        outline = judged(wizard, "patch", Target("scene")).outline
        centre, half = 200 * np.array(FIXED_FILM.centre) - 0.5, 200 * FIXED_FILM.half_side
        assert outline.min(0) == pytest.approx(centre - half, abs=2)
        assert outline.max(0) == pytest.approx(centre + half, abs=2)
        wizard.take("patch")
        hidden = judged(wizard, "daily", Target("card"))
        assert faults(hidden) == ["Film: none where the patch was"]
        assert hidden.outline.mean(0) == pytest.approx(centre, abs=3)
