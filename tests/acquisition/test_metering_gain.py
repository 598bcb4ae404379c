"""Metering keeps to the gain for which a calibration was made."""

import pytest
from helpers import quick_rig, small_settings, small_world, take_sweep

from stokeslab.acquisition import meter, open_bench, open_rig, take_ground_truth
from stokeslab.core import InputError, Settings, SweepCalibration
from stokeslab.storage import Capture, open_stack, save_calibration


def calibrated(folder, gain):
    save_calibration(folder / "c.json", SweepCalibration(calibration_id="c", gain=gain))
    return small_settings(rgb=False, calibration=str(folder / "c.json"))


def dim_world(lamp=0.02):
    world = small_world()
    world.lamp = lamp
    return world


@pytest.mark.parametrize("gain", [1, 2])
def test_a_dim_scene_is_metered_and_swept_at_the_calibrations_gain(tmp_path, gain):
    settings = calibrated(tmp_path, gain)
    capture = take_sweep(tmp_path / "a.h5", world=dim_world(), settings=settings).capture
    assert (capture.header.exposure.gain, capture.info.calibration) == (gain, "c")
    with open_bench(settings, dim_world()) as bench:
        bench.camera.set_region(capture.header.region)
        assert meter(bench, settings).gain == gain


def test_a_scene_too_dark_for_that_gain_is_refused_with_the_ways_out(tmp_path):
    with pytest.raises(InputError, match="too dark") as refusal:
        take_sweep(tmp_path / "a.h5", world=dim_world(0.002), settings=calibrated(tmp_path, 1))
    assert "max_exposure_us" in refusal.value.remedy


def test_a_gain_that_the_user_chose_is_still_refused(tmp_path):
    settings = calibrated(tmp_path, 1).changed(camera={"gain": 3})
    with pytest.raises(InputError, match="a gain of 1, not 3"):
        take_sweep(tmp_path / "a.h5", settings=settings)


def test_a_ground_truth_keeps_the_rigs_gain(tmp_path):
    world = quick_rig(96)
    world.lamp = 0.06
    with open_rig(simulator=world) as bench:
        take_ground_truth(bench, tmp_path / "a.h5", Settings())
    assert Capture(tmp_path / "a.truth-sweep.h5").header.exposure.gain == 1


def test_a_later_calibration_turns_a_capture_whose_gain_metering_raised(tmp_path):
    capture = take_sweep(tmp_path / "a.h5", world=dim_world()).capture
    assert capture.header.exposure.gain > 1.1
    later = SweepCalibration(calibration_id="c", gain=1, zero_deg=10, black_dn=70)
    info = open_stack(capture.path, calibration=later).info
    assert info.angles_deg[1] == pytest.approx(capture.info.angles_deg[1] - 10)
    assert info.black_dn == capture.info.black_dn
