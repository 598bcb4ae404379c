"""The IDS driver over its double, and the double against the real package."""

import inspect
import sys

import numpy as np
import pytest

pytest.importorskip("ids_peak")

import ids_peak
from doubles import ids_nodes
from doubles import ids_peak as double
from doubles.ids_camera import CameraFault, CameraFirmware
from helpers import small_settings, small_world
from ids_peak import ids_peak as real

from stokeslab.core import (
    DeviceError,
    DeviceLostError,
    DeviceNotFoundError,
    Exposure,
    SdkMissingError,
    Settings,
    TransientDeviceError,
)
from stokeslab.drivers import IdsCamera

DOUBLES = [
    cls
    for module in (double, ids_nodes)
    for name, cls in vars(module).items()
    if inspect.isclass(cls) and cls.__module__ == module.__name__
    if name != "IdsPeakDouble" and not name.startswith("_")
]


@pytest.fixture
def world():
    return small_world()


def open_small(world, serial=None):
    camera = IdsCamera(serial, clock=world.clock)
    camera.set_region(camera.limits.region_for(small_settings().camera))
    return camera


def assert_released(firmware):
    assert firmware.sdk.Library._users == 0
    assert not firmware.in_use
    assert not firmware.listening


@pytest.mark.parametrize("fake", DOUBLES, ids=lambda cls: cls.__name__)
def test_the_double_has_only_real_names_with_their_real_signatures(fake):
    genuine = getattr(real, fake.__name__, None) or getattr(ids_peak, fake.__name__)

    def parameters(function):
        listed = inspect.signature(function).parameters.values()
        return [(p.name, p.kind, p.default) for p in listed if p.name != "self"]

    for name, method in inspect.getmembers(fake, inspect.isfunction):
        if not name.startswith("_"):
            assert parameters(method) == parameters(getattr(genuine, name)), name


@pytest.mark.parametrize("unset", [False, True])
def test_the_real_package_without_its_driver_asks_for_the_sdk(monkeypatch, unset):
    if unset:
        monkeypatch.delenv("GENICAM_GENTL64_PATH")
    with pytest.raises(SdkMissingError, match="Install the IDS peak SDK"):
        IdsCamera()


def test_a_missing_package_gets_install_advice(monkeypatch):
    monkeypatch.setitem(sys.modules, "ids_peak.ids_peak", None)
    with pytest.raises(SdkMissingError, match=r"\[ids\]"):
        IdsCamera()


def test_the_camera_is_chosen_by_serial_number_never_by_order(world, install_ids_double):
    firmware = install_ids_double(world, CameraFirmware(world, serial="111"), serial="222")
    with IdsCamera("222") as camera:
        assert camera.info.serial == "222"
        with pytest.raises(DeviceNotFoundError, match="in use"):
            IdsCamera("222")
    for serial in (None, "333"):
        with pytest.raises(DeviceNotFoundError, match="111, 222"):
            IdsCamera(serial)
    assert_released(firmware)


def test_no_camera_is_told_apart_from_no_sdk(world, install_ids_double):
    install_ids_double(world).plugged_in = False
    with pytest.raises(DeviceNotFoundError, match="No IDS camera"):
        IdsCamera()


@pytest.mark.parametrize("step", [2, 4, 8, 16])
def test_the_standard_region_is_covered_whatever_the_increments(world, install_ids_double, step):
    firmware = install_ids_double(world, step=step)
    with IdsCamera(clock=world.clock) as camera:
        camera.set_region(camera.limits.region_for(Settings().camera))
        assert (camera.region.left_px, camera.region.shape) == (1006, (2500, 2500))
        for offset, size in (("OffsetX", "Width"), ("OffsetY", "Height")):
            assert 0 <= 1006 - firmware[offset] < step
            assert 0 <= firmware[offset] + firmware[size] - 3506 < step


def test_every_automatic_and_curve_is_off_and_recorded(world, install_ids_double):
    install_ids_double(world, awkward=False)
    with open_small(world) as camera:
        facts = camera.readback()
        assert camera.exposure.white_balance == (1, 1, 1)
    off = ("ExposureAuto", "GainAuto", "BalanceWhiteAuto", "ColorCorrectionMode")
    assert {facts[name] for name in off} == {"Off"}
    assert (facts["Gamma"], facts["LUTEnable"], facts["PixelFormat"]) == (
        "1.0",
        "False",
        "BayerRG12",
    )


@pytest.mark.parametrize("feature", ["ExposureAuto", "Gamma", "TriggerMode"])
def test_a_setting_that_does_not_take_is_caught(world, install_ids_double, feature):
    firmware = install_ids_double(world)
    firmware.ignores_writes_to.add(feature)
    with pytest.raises(DeviceError, match=feature):
        IdsCamera()
    assert_released(firmware)


def test_a_mono_camera_gives_its_raw_frames(world, install_ids_double):
    install_ids_double(world, formats=("Mono8",))
    with IdsCamera(clock=world.clock) as camera:
        camera.set_region(camera.limits.region_for(small_settings().camera))
        assert (camera.sensor.bayer, camera.sensor.white_dn) == (None, 255)
        assert camera.grab().pixels.dtype == np.uint16


@pytest.mark.parametrize("converges", [True, False])
def test_automatics_end_frozen_and_read_past_the_cache(world, install_ids_double, converges):
    firmware = install_ids_double(world, converges=converges)
    with open_small(world) as camera:
        assert camera.run_automatics() is converges
        assert firmware["ExposureAuto"] == firmware["BalanceWhiteAuto"] == "Off"
        assert camera.exposure.exposure_us == firmware["ExposureTime"] != 20_000
        assert camera.exposure.white_balance[2] == firmware["Gain_DigitalBlue"] > 1


@pytest.mark.parametrize("missing", [(), ("TimestampLatch",)])
@pytest.mark.parametrize("fault", [CameraFault.LATE, CameraFault.LATE_THROUGH_RESTART])
def test_a_late_frame_is_not_paired_with_the_next_trigger(
    world, install_ids_double, fault, missing
):
    firmware = install_ids_double(world, missing=missing)
    with open_small(world) as camera:
        camera.grab()
        firmware.inject(fault)
        with pytest.raises(TransientDeviceError, match="no frame"):
            camera.grab()
        world.lamp = 0
        assert np.median(camera.grab().pixels) < 65


def test_incomplete_frames_are_refused_and_their_buffers_requeued(world, install_ids_double):
    firmware = install_ids_double(world)
    with open_small(world) as camera:
        camera.grab()
        firmware.inject(CameraFault.INCOMPLETE)
        with pytest.raises(TransientDeviceError, match="incomplete"):
            camera.grab()
        assert len(firmware.stream._queued) == len(firmware.stream.AnnouncedBuffers())
    assert firmware.stream.AnnouncedBuffers() == []
    assert firmware["TLParamsLocked"] == 0
    assert_released(firmware)


def test_an_unplugged_camera_is_reported_and_released(world, install_ids_double):
    firmware = install_ids_double(world)
    with open_small(world) as camera:
        camera.grab()
        firmware.inject(CameraFault.UNPLUGGED)
        with pytest.raises(DeviceLostError, match="USB cable"):
            camera.grab()
    assert firmware.stream.AnnouncedBuffers() == []
    assert_released(firmware)


def test_a_camera_that_is_taken_though_it_seemed_free_is_called_in_use(
    world, install_ids_double, monkeypatch
):
    install_ids_double(world).in_use = True
    monkeypatch.setattr(double.DeviceDescriptor, "IsOpenable", lambda *_: True)
    with pytest.raises(DeviceNotFoundError, match="in use"):
        IdsCamera()


def test_a_camera_that_restarted_unseen_must_be_connected_again(world, install_ids_double):
    firmware = install_ids_double(world)
    with open_small(world) as camera:
        camera.grab()
        firmware.execute("UserSetLoad")
        with pytest.raises(DeviceLostError, match="restarted"):
            camera.grab()


def test_automatics_lengthen_the_exposure_past_the_last_frame_rate(world, install_ids_double):
    install_ids_double(world)
    world.lamp = 0.6
    with open_small(world) as camera:
        assert camera.run_automatics()
        assert camera.exposure.exposure_us > 40_000
        assert camera.exposure.gain == 1


def test_digital_gain_of_the_automatics_is_reported_and_does_not_linger(world, install_ids_double):
    firmware = install_ids_double(world)
    world.lamp = 0.01
    with open_small(world) as camera:
        camera.run_automatics()
        assert camera.exposure.gain == pytest.approx(firmware._exposure().gain)
        assert camera.exposure.gain > 1.2
        camera.set_exposure(Exposure(exposure_us=20_000))
        assert firmware._exposure().gain == 1


def test_the_exposure_outlives_a_change_of_region(world, install_ids_double):
    firmware = install_ids_double(world)
    with open_small(world) as camera:
        firmware.feature("ExposureTime").value = 16_000.0  # as a new line time may leave it
        camera.set_region(camera.region)
        assert camera.exposure.exposure_us == firmware["ExposureTime"] == 20_000


def test_a_frame_reports_the_master_gain_that_it_was_taken_with(world, install_ids_double):
    firmware = install_ids_double(world, awkward=False)
    with open_small(world) as camera:
        camera.set_exposure(Exposure(exposure_us=8000, gain=2, white_balance=(1.5, 1, 1)))
        firmware.feature("Gain_AnalogAll").value = 3.0
        assert camera.grab().exposure.gain == 3


@pytest.mark.parametrize("row_us", [7.585, 14.6, 68.0])
def test_limits_at_the_end_of_a_grid_are_never_passed(world, install_ids_double, row_us):
    firmware = install_ids_double(world, row_us=row_us)
    assert ids_nodes.HIGHEST_GAIN < 1 + 0.01 * 1520
    with open_small(world) as camera:
        longest = camera.set_exposure(Exposure(exposure_us=1e9, gain=1000))
        assert longest.gain == ids_nodes.HIGHEST_GAIN
        assert 2e6 - row_us < longest.exposure_us <= 2e6
        camera.set_exposure(Exposure(exposure_us=1))
        assert firmware["AcquisitionFrameRate"] == ids_nodes.FASTEST_HZ


@pytest.mark.parametrize("fault", [CameraFault.NOT_DELIVERED, CameraFault.WAIT_FAILS])
def test_a_buffer_that_is_not_delivered_may_be_tried_again(world, install_ids_double, fault):
    firmware = install_ids_double(world)
    with open_small(world) as camera:
        camera.grab()
        firmware.inject(fault, times=6)  # more than there are buffers
        for _ in range(6):
            with pytest.raises(TransientDeviceError, match="not delivered"):
                camera.grab()
        world.lamp = 0
        assert np.median(camera.grab().pixels) == 64


def test_the_automatics_put_13_percent_of_the_pixels_above_their_target(world, install_ids_double):
    install_ids_double(world)
    with open_small(world) as camera:
        assert camera.run_automatics()
        assert np.mean(camera.grab().pixels > 2400) == pytest.approx(0.13, abs=0.02)
