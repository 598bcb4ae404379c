"""What every `Camera` and every `Rotator` must do."""

import contextlib
import os
import select
import threading
import time

import numpy as np
import pytest
from doubles.loopback import serve_on_loopback
from doubles.pyspin import install_pyspin_on_bench
from helpers import small_settings, small_world

from stokeslab.core import (
    CancelledError,
    DeviceLostError,
    Exposure,
    Imperfections,
    InputError,
    Region,
    RunControl,
)
from stokeslab.core.control import Clock
from stokeslab.drivers import BaslerCamera, Ell14, FlirSweepCamera, IdsCamera
from stokeslab.drivers.simulated.ell14_emulator import Ell14Emulator
from stokeslab.drivers.simulated.ports import EmulatedPort

OPTIONAL = "ExposureAuto GainAuto BalanceWhiteAuto Gamma LUTEnable ChunkModeActive TimestampLatch"
CAMERAS = {
    "simulated": None,
    **{f"ids-step-{step}": {"step": step} for step in (2, 4, 8, 16)},
    "ids-packed": {"formats": ("BayerRG8", "BayerRG12p")},
    "ids-bare": {"missing": [*OPTIONAL.split(), "DigitalRed", "DigitalGreen", "DigitalBlue"]},
    "ids-obliging": {"awkward": False},
    "ids-wrapping": {"first_id": 2**64 - 4},
    "flir": {"row_us": 2.0},
    "basler": {},
}


@pytest.fixture
def world():
    return small_world(imperfections=Imperfections(bad_pixel_share=0, black_drift_dn=0))


@pytest.fixture(params=CAMERAS)
def camera(request, world, monkeypatch):
    if (quirks := CAMERAS[request.param]) is None:
        opened = world.open_camera()
    elif request.param == "flir":
        flir = install_pyspin_on_bench(monkeypatch, world, **quirks)
        opened = FlirSweepCamera(flir.camera("left").serial, clock=world.clock)
    elif request.param == "basler":
        request.getfixturevalue("emulate_basler")(world)
        opened = BaslerCamera()
    else:
        request.getfixturevalue("install_ids_double")(world, **quirks)
        opened = IdsCamera(clock=world.clock)
    with opened:
        opened.set_region(opened.limits.region_for(small_settings().camera))
        yield opened


def in_12_bits(camera, counts):
    return counts / round(camera.sensor.white_dn / 4095)


def signal(camera):
    return in_12_bits(camera, camera.grab().pixels - camera.sensor.black_dn)


@pytest.mark.parametrize("left, top, width, height", [(2226, 2230, 50, 37), (2238, 2222, 18, 64)])
def test_frames_show_exactly_the_region_in_linear_counts(camera, world, left, top, width, height):
    region = Region(left_px=left, top_px=top, width_px=width, height_px=height)
    world.polarizer_fitted = False
    camera.set_region(region)
    exposure = camera.set_exposure(Exposure(exposure_us=16_000))
    frame = camera.grab()
    assert (frame.pixels.shape, frame.pixels.dtype) == ((height, width), np.uint16)
    assert camera.sensor.bayer == "RGGB"
    expected = world.expose(region, exposure).astype(float)
    assert np.abs((in_12_bits(camera, frame.pixels) - expected) / np.sqrt(expected)).max() < 6


def test_the_far_corner_can_be_read(camera):
    camera.set_region(Region(left_px=4494, top_px=4494, width_px=18, height_px=18))
    assert camera.grab().pixels.shape == (18, 18)


def test_a_region_off_the_sensor_is_refused(camera):
    with pytest.raises(InputError, match="does not fit"):
        camera.set_region(Region(left_px=4500, top_px=0, width_px=64, height_px=64))


def test_the_first_frame_after_a_change_has_the_new_exposure(camera):
    camera.set_exposure(Exposure(exposure_us=8_000))
    dim = signal(camera).mean()
    locked = camera.set_exposure(Exposure(exposure_us=12_003, gain=2))
    assert locked.exposure_us == pytest.approx(12_003, abs=8)
    assert camera.grab().exposure == locked
    assert signal(camera).mean() / dim == pytest.approx(3, rel=0.01)


def test_settings_out_of_range_come_back_as_the_limits(camera):
    locked = camera.set_exposure(Exposure(exposure_us=1, gain=1000))
    assert (locked.exposure_us, locked.gain) == (
        camera.limits.exposure_us[0],
        camera.limits.gain[1],
    )


def test_each_frame_is_new_and_stays_intact(camera, world):
    lit = camera.grab()
    kept = lit.pixels.copy()
    world.lamp = 0
    dark = [camera.grab() for _ in range(6)]
    above_black = np.array([frame.pixels.mean() for frame in dark]) - camera.sensor.black_dn
    assert np.abs(in_12_bits(camera, above_black)).max() < 1
    assert len({frame.frame_id for frame in (lit, *dark)}) == 7
    assert np.array_equal(lit.pixels, kept)
    assert camera.count_untriggered_frames(1.0) == 0


def test_a_cancelled_grab_leaves_no_stale_frame(camera, world):
    assert camera.set_exposure(Exposure(exposure_us=2e6)).exposure_us == 2e6
    camera.grab()
    control = RunControl()
    world.clock.pace = 1
    threading.Timer(0.05, control.cancel).start()
    with pytest.raises(CancelledError):
        camera.grab(control)
    world.clock.pace = world.lamp = 0
    assert abs(signal(camera).mean()) < 1


def test_a_closed_camera_says_so(camera):
    camera.close()
    camera.close()
    with pytest.raises(DeviceLostError):
        camera.grab()


@contextlib.contextmanager
def serve_on_pty(emulator):
    master, slave = os.openpty()
    stop = threading.Event()

    def relay():
        while not stop.is_set():
            if select.select([master], [], [], 0.002)[0]:
                emulator.receive(os.read(master, 256))
            os.write(master, emulator.take_output())

    thread = threading.Thread(target=relay)
    thread.start()
    try:
        yield os.ttyname(slave)
    finally:
        stop.set()
        thread.join()
        os.close(master)
        os.close(slave)


class FastClock(Clock):
    def now_s(self):
        return 10 * time.perf_counter()


@pytest.fixture(
    params=["in-process", "old-encoder", "address-B", "from-minus-355", "socket", "pty"]
)
def mount(request, world):
    """The driver, and the emulator that knows the true angle."""
    if request.param in ("socket", "pty"):
        if request.param == "pty" and os.name != "posix":
            pytest.skip("Windows has no pty")
        emulator = Ell14Emulator(FastClock())
        serve = serve_on_loopback if request.param == "socket" else serve_on_pty
        with serve(emulator) as port, Ell14(port, duty_cycle=0.6) as rotator:
            yield rotator, emulator
        return
    quirks = {
        "old-encoder": {"pulses_per_turn": 262144},
        "address-B": {"address": "B"},
        "from-minus-355": {"start_deg": -355.31},
    }.get(request.param, {})
    emulator = Ell14Emulator(world.clock, **quirks)
    with Ell14(EmulatedPort(emulator), quirks.get("address", "0"), clock=world.clock) as rotator:
        yield rotator, emulator


def test_the_reported_angle_is_the_true_one_without_being_told_to_home(mount):
    rotator, emulator = mount
    for angle_deg in (0, 1, np.float64(44.5), np.int64(179), -1, 365, 359.9999):
        reached_deg = rotator.move_to(angle_deg)
        rotator.confirm_angle()
        assert reached_deg == pytest.approx(angle_deg, abs=0.012)
        assert abs((emulator.true_angle_deg - reached_deg + 180) % 360 - 180) < 0.06


def test_bad_angles_and_a_closed_mount_are_refused(mount):
    rotator, _ = mount
    with pytest.raises(InputError):
        rotator.move_to(float("nan"))
    rotator.close()
    rotator.close()
    with pytest.raises(DeviceLostError):
        rotator.move_to(10)
