"""An object's poses on the simulated turntable."""

import numpy as np
import pytest
from helpers import angle_error_deg, hooks_at_frame, quick_rig, small_settings, small_world

from stokeslab.acquisition import (
    Hooks,
    Pose,
    open_bench,
    open_rig,
    retake_rgb,
    run_sweep,
    shoot_poses,
    sweep_poses,
)
from stokeslab.core import CancelledError, SceneDescription, Settings, StorageError
from stokeslab.drivers.simulated.scene import FIXED_FILM
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import Capture, read_maps

SIZE_PX = 128
SETTINGS = small_settings(SIZE_PX, angles=4)


def poses_in(folder, count):
    scenes = (SceneDescription(object="mug", pose=str(at + 1)) for at in range(count))
    return [Pose(folder / f"{at}.h5", scene, 360 * at / count) for at, scene in enumerate(scenes)]


def person(world, asked, on_removal=lambda: None, **others):
    def ask(prompt):
        asked.append(prompt.action)
        world.polarizer_fitted = prompt.action != "remove"
        if prompt.action == "remove":
            on_removal()
        return True

    return Hooks(ask=ask, **others)


def moved(results):
    return [any(one.code == "pose-moved" for one in each.maps.info.findings) for each in results]


def test_eight_poses_cost_two_handlings_and_the_zero_is_carried_on(tmp_path):
    world, asked, poses = small_world(size_px=SIZE_PX), [], poses_in(tmp_path, 8)
    true_deg = []
    with open_bench(SETTINGS, world) as bench:
        results = sweep_poses(
            bench,
            poses,
            SETTINGS,
            hooks=person(world, asked),
            on_swept=lambda *_: true_deg.append(world.table.true_angle_deg),
        )
        after = run_sweep(bench, tmp_path / "next.h5", SETTINGS.changed(sweep={"rgb": False}))
    assert asked == ["remove", "refit"]
    assert all(one.capture.has_rgb for one in results)
    assert not any(moved(results))
    recorded_deg = [one.capture.header.turntable.reached_deg for one in results]
    np.testing.assert_allclose([recorded_deg, true_deg], [np.arange(8) * 45] * 2, atol=0.1)
    first, opposite = (results[at].maps.stokes[0] for at in (0, 4))
    assert np.mean(np.abs(first - opposite) > 0.2 * first) > 0.1
    film = FIXED_FILM.window(SIZE_PX)
    for one in (*results, after):
        assert np.median(angle_error_deg(np.degrees(one.maps.aolp[film]), 30)) < 1


@pytest.mark.parametrize("slid_m", [0.008, 0.06], ids=["2 px", "15 px"])
def test_an_object_that_slid_is_a_finding_until_its_frame_is_retaken(tmp_path, slid_m):
    world, poses = small_world(size_px=SIZE_PX), poses_in(tmp_path, 1)
    hooks = person(world, [], lambda: setattr(world, "slid_m", slid_m))
    with open_bench(SETTINGS, world) as bench:
        assert moved(sweep_poses(bench, poses, SETTINGS, hooks=hooks)) == [True]
        refitted = fit_stack(Capture(poses[0].path))
        assert [one.code for one in refitted.info.findings].count("pose-moved") == 1
        world.slid_m = 0.0
        bench.turn_table(70, SETTINGS)
        assert retake_rgb(bench, poses[0].path)
    assert "pose-moved" not in str(read_maps(tmp_path / "0.maps.h5").info.findings)


def test_a_table_whose_zero_has_jumped_is_not_paired_silently(tmp_path):
    world = small_world(size_px=SIZE_PX)

    def slip():
        world.table.errors = type(world.table.errors)(once_deg=8, phases_rad=(np.pi / 2, 0))

    with open_bench(SETTINGS, world) as bench:
        results = sweep_poses(bench, poses_in(tmp_path, 2), SETTINGS, hooks=person(world, [], slip))
    assert moved(results) == [True, True]


@pytest.mark.parametrize(
    "phase, count, handlings", [("sweeping", 6, 2), ("turning", 4, 2), ("zeroing", 0, 1)]
)
def test_a_second_run_finishes_what_a_stop_left(tmp_path, phase, count, handlings):
    world, asked, seen = small_world(size_px=SIZE_PX), [], []
    poses = poses_in(tmp_path, 2)

    def stop(progress):
        seen.append(progress.phase)
        is_due = seen.count(phase) == count if count else "refit" in asked
        if is_due and progress.phase == phase:
            raise CancelledError

    with open_bench(SETTINGS, world) as bench:
        try:
            sweep_poses(bench, poses, SETTINGS, hooks=person(world, asked, on_progress=stop))
        except CancelledError:
            assert count
    before = [Capture(pose.path) for pose in poses]
    assert all(one.has_rgb for one in before) == (not count)
    asked.clear()
    with open_bench(SETTINGS, world) as bench:
        results = sweep_poses(bench, poses, SETTINGS, hooks=person(world, asked))
    assert (len(asked), world.polarizer_fitted, moved(results)) == (handlings, True, [False] * 2)
    for old, new in zip(before, results, strict=True):
        assert new.capture.has_rgb
        assert new.capture.header.capture_id == old.header.capture_id


def test_a_pose_that_cannot_be_resumed_keeps_its_frames_and_is_swept_once_more(tmp_path):
    world, poses = small_world(size_px=SIZE_PX), poses_in(tmp_path, 1)
    stop = hooks_at_frame(2, lambda hooks: hooks.control.cancel())
    with open_bench(SETTINGS, world) as bench, pytest.raises(CancelledError):
        sweep_poses(bench, poses, SETTINGS, hooks=stop)
    world.slid_m = 0.03
    with open_bench(SETTINGS, world) as bench:
        for _ in range(2):
            (result,) = sweep_poses(bench, poses, SETTINGS)
            assert (result.capture.path.name, result.capture.has_rgb) == ("0-again1.h5", True)
    assert Capture(poses[0].path).frames_done == 2


def test_the_rig_shoots_only_the_missing_poses_and_leaves_other_files_alone(tmp_path):
    settings, poses = Settings().changed(rig={"exposure_us": 20_000}), poses_in(tmp_path, 3)
    with open_rig(settings, quick_rig(64)) as bench:
        (first,) = shoot_poses(bench, poses[:1], settings)
        shots = shoot_poses(bench, poses, settings)
        with pytest.raises(StorageError, match="another scene"):
            shoot_poses(bench, [Pose(poses[0].path, poses[1].scene, 0)], settings)
    assert shots[0].header.capture_id == first.header.capture_id
    assert [shot.header.turntable.commanded_deg for shot in shots] == [0, 120, 240]
    one, other = (shot.read_frames().frames[1].pixels.astype(float) for shot in shots[:2])
    assert np.mean(np.abs(one - other) > 0.3 * one) > 0.05
