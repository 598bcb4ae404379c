"""What every `Rig` must do."""

import numpy as np
import pytest
from doubles.pyspin import install_pyspin_double

from stokeslab.core import (
    CancelledError,
    DeviceLostError,
    DeviceNotFoundError,
    Exposure,
    InputError,
    Region,
    RunControl,
    Simulation,
    TransientDeviceError,
)
from stokeslab.core.settings import RigSettings
from stokeslab.drivers import SimulatedRig
from stokeslab.drivers.flir.rig import FlirRig

RIGS = {
    "simulated": None,
    "flir": {},
    "flir-12-bit": {"adc_depths": ("Bit10", "Bit12"), "row_us": 2},
    "flir-stamping-the-start": {"stamp_at": "start"},
    "flir-bare": {"missing": ("IspEnable", "LUTEnable", "SharpeningEnable", "ReverseY")},
}


@pytest.fixture
def world():
    return SimulatedRig(Simulation(size_px=48))


@pytest.fixture(params=RIGS)
def open_rig(request, world, monkeypatch):
    def opener(serials=world.serials):
        left, middle, right = serials
        settings = RigSettings(left_serial=left, middle_serial=middle, right_serial=right)
        if (quirks := RIGS[request.param]) is None:
            return world.open_rig(settings)
        install_pyspin_double(monkeypatch, world, **quirks)
        return FlirRig(settings, world.clock)

    return opener


@pytest.fixture
def rig(open_rig):
    with open_rig() as opened:
        yield opened


def exposures(*times_us, gain=1.0):
    return [Exposure(exposure_us=time_us, gain=gain) for time_us in times_us]


def signals(frame_set):
    sensor = frame_set.sensor
    return np.array([f.pixels.mean() - sensor.black_dn for f in frame_set.frames]) / sensor.range_dn


def test_a_shot_is_the_worlds_linear_raw_light(rig, world):
    wanted = rig.set_exposures(exposures(8000, 4000, 6000, gain=2.0))
    shot = rig.shoot()
    white_dn = 65472 if rig.readback().get("middle.AdcBitDepth") == "Bit10" else 65520
    assert shot.sensor == rig.sensor
    assert rig.sensor == world.sensor_format.model_copy(update={"white_dn": white_dn})
    assert shot.spread_us < 200 and shot.start_offsets_us[1] == 0
    assert [each.gain for each in wanted] == pytest.approx([2, 2, 2])
    for index, frame in enumerate(shot.frames):
        assert (frame.pixels.dtype, frame.exposure) == (np.uint16, wanted[index])
        expected = world.expose(index, world.whole, wanted[index])
        assert frame.pixels.mean() == pytest.approx(expected.mean(), rel=0.01)
        assert np.corrcoef(frame.pixels.ravel(), expected.ravel())[0, 1] > 0.95


def test_roles_follow_serial_numbers(open_rig, world):
    world.capped.add("left")
    with open_rig(world.serials[::-1]) as rig:
        assert tuple(info.serial for info in rig.cameras) == world.serials[::-1]
        assert list(signals(rig.shoot()) > 0.01) == [True, True, False]


def test_a_shot_shows_the_world_after_the_call(rig, world):
    for earlier in (rig.preview, rig.shoot):
        world.lamp = 1
        earlier()
        world.clock.sleep(0.5)
        world.lamp = 0
        assert max(signals(rig.shoot())) < 0.002


def test_the_preview_is_eight_bits_new_each_time_and_recent(rig, world):
    sets = [rig.preview() for _ in range(4)]
    assert {frame.pixels.dtype for each in sets for frame in each.frames} == {np.dtype(np.uint8)}
    assert len({each.frames[0].frame_id for each in sets}) == 4
    assert signals(sets[0]) == pytest.approx(signals(rig.shoot()), abs=0.005)
    rig.preview()
    world.clock.sleep(1)
    world.lamp = 0
    world.clock.sleep(0.15)
    assert max(signals(rig.preview())) < 0.005


@pytest.mark.parametrize("take", ["shoot", "preview"])
def test_exposures_change_together(rig, world, take):
    for middle_us in (2000, 90_000, 1_500_000, 700):
        held = rig.set_exposures(exposures(2 * middle_us, middle_us, 3 * middle_us))
        assert held[2].exposure_us == pytest.approx(3 * middle_us, rel=0.01)
        assert tuple(frame.exposure for frame in getattr(rig, take)().frames) == held
        world.clock.sleep(0.2)


def test_exposures_beyond_the_limits_are_brought_inside(rig):
    low, high = Exposure(exposure_us=1, gain=0.1), Exposure(exposure_us=1e9, gain=1e4)
    low, high, _ = rig.set_exposures([low, high, low])
    assert (low.exposure_us, high.exposure_us) == rig.limits.exposure_us
    assert (low.gain, high.gain) == rig.limits.gain


@pytest.mark.parametrize("place", [(6, 2, 30, 22), (42, 30, 6, 4), (0, 0, 2, 2)])
def test_frames_show_exactly_the_region(rig, world, place):
    rig.preview()
    region = Region(**dict(zip(Region.model_fields, place, strict=True)))
    rig.set_region(region)
    expected = np.mean([world.expose(1, region, rig.exposures[1]) for _ in range(9)], axis=0)
    pixels = rig.shoot().frames[1].pixels
    assert pixels.shape == region.shape
    assert np.all(np.abs(pixels - expected) < 15 * np.sqrt(expected))  # five times the shot noise
    with pytest.raises(InputError):
        rig.set_region(region.model_copy(update={"left_px": 48}))


@pytest.mark.parametrize("take", ["shoot", "preview", "measure_start_offsets"])
def test_a_pulled_sync_cable_is_refused_until_it_is_back(rig, world, take):
    getattr(rig, take)()
    world.sync_cable_in = False
    world.clock.sleep(1)
    with pytest.raises(TransientDeviceError, match="synchronization cable"):
        getattr(rig, take)()
    assert rig.refused_sets == 1
    world.sync_cable_in = True
    getattr(rig, take)()


@pytest.mark.parametrize("take", ["shoot", "preview"])
def test_an_unplugged_camera_is_lost(rig, open_rig, world, take):
    getattr(rig, take)()
    world.unplugged.add("right")
    with pytest.raises(DeviceLostError, match="right camera") as caught:
        getattr(rig, take)()
    assert caught.value.roles == ("right",)
    rig.close()
    with pytest.raises(DeviceNotFoundError):
        open_rig()


def test_cancelling_and_closing(rig):
    control = RunControl()
    control.cancel()
    for take in (rig.shoot, rig.preview):
        with pytest.raises(CancelledError):
            take(control)
    assert rig.link_speeds() == ("SuperSpeed",) * 3
    assert float(rig.readback()["left.ExposureTime"]) == rig.shoot().frames[0].exposure.exposure_us
    rig.close()
    with pytest.raises(DeviceLostError):
        rig.shoot()
