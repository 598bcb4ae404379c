import errno
import os

import numpy as np
import pytest
from doubles.pyspin import install_pyspin_double
from helpers import angle_error_deg, patch_errors, small_rig

from stokeslab.acquisition import (
    Hooks,
    RigBench,
    meter_rig,
    open_rig,
    take_ground_truth,
    take_shots,
)
from stokeslab.core import CancelledError, DeviceError, InputError, Settings, StorageError
from stokeslab.drivers import FlirRig
from stokeslab.export import reconstruct_shot
from stokeslab.storage import Shot, save_calibration


def paths_in(folder, count):
    return [folder / f"{number}.h5" for number in range(count)]


def over_the_double(monkeypatch, world, **quirks):
    double = install_pyspin_double(monkeypatch, world, **quirks)
    settings = Settings(rig=double.settings(exposure_us=20_000))
    return double, settings, RigBench(FlirRig(settings.rig, world.clock), world, world.clock)


def mixes_triggers(double, path):
    return len(set(double.triggers_of([f.pixels for f in Shot(path).read_frames().frames]))) > 1


@pytest.mark.parametrize("role", ["left", "middle", "right"])
@pytest.mark.parametrize("fault", ["ignored", "dropped", "incomplete", "late", "stray"])
def test_no_stored_shot_mixes_triggers(fault, role, tmp_path, monkeypatch):
    double, settings, bench = over_the_double(monkeypatch, small_rig(64))
    with bench:
        bench.shoot()
        double.inject(role, fault, after=2)
        shots = take_shots(bench, paths_in(tmp_path, 5), settings)
    assert not any(mixes_triggers(double, shot.path) for shot in shots)
    assert double.released


@pytest.mark.parametrize("pull", ["sync", "usb"])
def test_a_pulled_cable_keeps_the_shots_so_far(pull, tmp_path, monkeypatch):
    world = small_rig(64)
    double, settings, bench = over_the_double(monkeypatch, world)

    def on_progress(progress):
        if progress.frames_done == 3:
            world.unplugged.add("right") if pull == "usb" else setattr(
                world, "sync_cable_in", False
            )

    with bench, pytest.raises(DeviceError, match="cable"):
        take_shots(bench, paths_in(tmp_path, 6), settings, hooks=Hooks(on_progress=on_progress))
    assert sorted(tmp_path.iterdir()) == paths_in(tmp_path, 3)
    assert not any(mixes_triggers(double, path) for path in tmp_path.iterdir())


def test_a_shot_through_the_real_driver_gives_back_what_was_planted(tmp_path, monkeypatch):
    world = small_rig()
    _, settings, bench = over_the_double(monkeypatch, world)
    with bench:
        (shot,) = take_shots(bench, tmp_path / "a.h5", settings.changed(rig={"exposure_us": None}))
    aolp_deg, _, grey = patch_errors(world, reconstruct_shot(shot, method="refined"))
    assert (aolp_deg < 1, grey < 0.01) == (True, True)


def test_a_series_keeps_its_beat_and_a_full_disk_leaves_no_stub(tmp_path, monkeypatch):
    with open_rig(simulator=small_rig(64)) as bench:
        shots = take_shots(bench, paths_in(tmp_path, 4), interval_s=30)
        times_ns = [shot.read_frames().frames[1].camera_time_ns for shot in shots]
        np.testing.assert_allclose(np.diff(times_ns), 30e9, atol=1e3)
        with pytest.raises(StorageError, match="already exists"):
            take_shots(bench, [tmp_path / "new.h5", shots[0].path])

        def full(_):
            raise OSError(errno.ENOSPC, "full")

        monkeypatch.setattr(os, "fsync", full)
        with pytest.raises(StorageError, match="filled up"):
            take_shots(bench, tmp_path / "new.h5")
    assert sorted(tmp_path.iterdir()) == paths_in(tmp_path, 4)


@pytest.mark.parametrize("lamp", [0.2, 1, 300])
def test_metering_keeps_the_ratios_and_clips_next_to_nothing(lamp):
    world, settings = small_rig(96), Settings().changed(rig={"left_exposure_ratio": 2})
    world.lamp = lamp
    with open_rig(settings, world) as bench:
        left, middle, _ = meter_rig(bench, settings)
        pixels = np.stack([frame.pixels for frame in bench.shoot().frames])
        assert left.exposure_us == pytest.approx(2 * middle.exposure_us, abs=1)
        assert np.mean(pixels > 64_000) < 0.003 < np.mean(pixels > 25_000)
        world.lamp = 0
        with pytest.raises(InputError, match="too dark"):
            meter_rig(bench, settings)


def test_another_rigs_calibration_is_refused_before_the_shot(tmp_path):
    save_calibration(tmp_path / "rig.json", small_rig(64, build=1).calibration())
    settings = Settings().changed(rig={"calibration": str(tmp_path / "rig.json")})
    with open_rig(simulator=small_rig(64)) as bench, pytest.raises(InputError, match="SIM1-C"):
        take_shots(bench, tmp_path / "a.h5", settings)


@pytest.mark.parametrize("angles", [4, 18])
def test_ground_truth_lies_on_the_shots_pixels_and_in_its_counts(angles, tmp_path, monkeypatch):
    monkeypatch.setattr("stokeslab.drivers.simulated.rig.PLATE_SHIFT", (0.008, -0.005))
    world, asked = small_rig(), []

    def ask(prompt):
        asked.append((prompt.action, bool(prompt.complaint)))
        world.polarizer_fitted = len(asked) < 3  # the first "it is out" is not true
        return True

    with open_rig(simulator=world) as bench:
        shot = take_ground_truth(bench, tmp_path / "a.h5", angles=angles, hooks=Hooks(ask=ask))
    assert asked == [("fit", False), ("remove", False), ("remove", True)]
    truth, planted = shot.read_truth(), world.truth(shot.exposures[1])
    assert np.array_equal(truth.stokes[0], reconstruct_shot(shot).stokes[0])
    assert (truth.verdict, truth.valid.mean() > 0.9) == ("keep", True)
    assert np.mean(np.abs(truth.dolp - planted.dolp)[truth.valid] > 0.3) < 0.006  # edges agree
    strong = truth.valid & (planted.dolp > 0.9)
    assert (
        np.median(angle_error_deg(np.degrees(truth.aolp), np.degrees(planted.aolp))[strong]) < 0.5
    )


@pytest.mark.parametrize("mount", [{"zero_deg": 20}, {"clockwise": True}])
def test_ground_truth_gets_its_zero_and_sense_from_the_rig(mount, tmp_path):
    world = small_rig(200)
    world.zero_deg = 71
    with open_rig(simulator=world) as bench:
        shot = take_ground_truth(bench, tmp_path / "a.h5", Settings().changed(mount=mount))
        with pytest.raises(CancelledError):
            take_ground_truth(bench, tmp_path / "b.h5", hooks=Hooks(ask=lambda _: False))
    truth = shot.read_truth()
    assert (truth.verdict, patch_errors(world, truth)[0] < 0.6) == ("keep", True)
    assert ("mirrored" in truth.info.findings[-1].message) == ("clockwise" in mount)
