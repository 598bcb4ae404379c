"""The Basler driver on pylon's own emulator, and its set-up of the families' other names."""

import os

import numpy as np
import pytest
from helpers import angle_error_deg, small_settings, small_world

from stokeslab.acquisition import Bench, resume_sweep, run_sweep
from stokeslab.acquisition.diagnostics.diagnosis import diagnose
from stokeslab.core import (
    DeviceError,
    DeviceLostError,
    DeviceNotFoundError,
    Exposure,
    Imperfections,
    Region,
    TransientDeviceError,
)
from stokeslab.drivers import BaslerCamera
from stokeslab.drivers.basler import library
from stokeslab.drivers.basler.nodes import BaslerNodes
from stokeslab.drivers.registry import CAMERAS
from stokeslab.storage import Capture

REGION = Region(left_px=2224, top_px=2224, width_px=64, height_px=64)


@pytest.fixture
def feed(emulate_basler):
    return emulate_basler(small_world())


def open_bench_on(feed, settings):
    world = feed.world
    return Bench(CAMERAS.open(settings.camera), world.open_mount(), world, world.clock)


@pytest.mark.parametrize("pixel_format, bayer", [("", "RGGB"), ("mono12", None)])
def test_a_sweep_recovers_the_films_despite_failed_buffers_and_a_removal(
    emulate_basler, tmp_path, pixel_format, bayer
):
    steady = Imperfections(black_drift_dn=0)
    world = small_world(4, 96, monochrome=not bayer, imperfections=steady)
    feed, path = emulate_basler(world), tmp_path / "a.h5"
    chosen = {"driver": "basler", "options": {"basler": {"pixel_format": pixel_format}}}
    settings = small_settings(96, 8, rgb=bool(bayer)).changed(camera=chosen)
    mishaps = {22: feed.fail_buffers, 67: feed.fail_buffers, 112: feed.unplug}
    feed.before_grab = lambda: mishaps.pop(int(world.mount.true_angle_deg + 0.1), int)()
    world.mount.errors = type(world.mount.errors)()
    with open_bench_on(feed, settings) as bench, pytest.raises(DeviceLostError):
        run_sweep(bench, path, settings)
    assert Capture(path).frames_done == 5
    assert sum("incomplete frame" in line for line in Capture(path).log) == 2
    with open_bench_on(feed, settings) as bench:
        result = resume_sweep(bench, path)
    maps, header = result.maps, result.capture.header
    assert (header.sensor.bayer, header.camera.model) == (bayer, "Basler Emulation")
    assert (maps.verdict, result.capture.has_rgb) == ("keep", bool(bayer))
    for patch in world.sensor.scene.patches:
        window = patch.window(96)
        assert maps.dolp[window].mean() == pytest.approx(patch.dolp, abs=0.02)
        if patch.dolp:
            assert angle_error_deg(np.degrees(maps.aolp[window]), patch.aolp_deg).mean() < 0.5


def test_a_running_stream_survives_a_failed_buffer_and_a_stray_frame_but_not_removal(feed, caplog):
    with BaslerCamera() as camera:
        camera.set_region(REGION)
        first, feed.is_live = camera.grab(), False
        assert np.array_equal(camera.grab().pixels, first.pixels)
        feed.fail_buffers()
        with pytest.raises(TransientDeviceError, match="incomplete"):
            camera.grab()
        camera.grab()
        assert feed.camera.WaitForFrameTriggerReady(5000)  # an earlier trigger is lost
        feed.camera.ExecuteSoftwareTrigger()
        assert feed.camera.GetGrabResultWaitObject().Wait(5000)
        assert camera.grab().frame_id == first.frame_id + 3
        assert "no trigger was waiting" in caplog.text
        feed.unplug()
        for request in (camera.grab, camera.readback, lambda: camera.set_region(REGION)):
            with pytest.raises(DeviceLostError, match="no longer answers"):
                request()


def test_what_an_earlier_program_left_on_is_switched_off(feed, monkeypatch):
    left_on = {"Gamma": 0.4, "DigitalShift": 2, "BlackLevel": 9.0, "ReverseX": True}
    left_on |= {"ExposureAuto": "Continuous", "TriggerSource": "Line1"}
    load = BaslerNodes.load_factory_settings

    def load_after_others(nodes):
        for name, value in left_on.items():
            nodes.write(name, value)
        load(nodes)

    monkeypatch.setattr(BaslerNodes, "load_factory_settings", load_after_others)
    with BaslerCamera() as camera:
        facts = camera.readback()
    assert [facts[name] for name in left_on] == ["1.0", "0", "0.0", "False", "Off", "Software"]


def test_the_names_of_an_ace_gige_serve_too(feed, monkeypatch):
    """The emulator has both sets of names, so the newer ones are hidden."""
    has = BaslerNodes.has
    newer = "ExposureTime", "Gain", "BlackLevel"
    monkeypatch.setattr(BaslerNodes, "has", lambda own, name: name not in newer and has(own, name))
    with BaslerCamera() as camera:
        held = camera.set_exposure(Exposure(exposure_us=12_345, gain=4))
        assert (held.exposure_us, held.gain, camera.limits.gain) == (12_345, 1, (1, 1))
        assert feed.camera.ExposureTimeAbs.Value == 12_345


def test_a_camera_that_never_says_when_it_is_ready_is_triggered_all_the_same(feed, monkeypatch):
    with BaslerCamera() as camera:
        camera.set_region(REGION)
        camera.grab()
        feed.is_live = False
        monkeypatch.setattr(type(feed.camera), "WaitForFrameTriggerReady", lambda *_: False)
        assert camera.grab().pixels.any()


def test_cameras_are_chosen_by_serial_and_formats_by_name(feed, monkeypatch):
    monkeypatch.setenv("PYLON_CAMEMU", "2")
    with pytest.raises(DeviceNotFoundError, match=r"Several.*0815-0000, 0815-0001"):
        BaslerCamera()
    with pytest.raises(DeviceError, match=r"does not offer RGB8.*Mono12"):
        BaslerCamera("0815-0001", "RGB8")
    with BaslerCamera(" 0815-0001", "Mono8") as camera:
        camera.set_region(REGION)
        assert (camera.info.serial, camera.sensor.white_dn) == ("0815-0001", 255)
        assert camera.grab().pixels.dtype == np.uint16


def test_doctor_searches_the_network_only_for_the_chosen_make_and_tests_never_do(monkeypatch):
    pylon, asked = pytest.importorskip("pypylon.pylon"), []
    monkeypatch.setattr(pylon.TlFactory, "CreateTl", lambda _, name: asked.append(name))
    chosen = small_settings().changed(camera={"driver": "basler"})
    assert library.EMULATOR_SWITCH in os.environ
    diagnose(chosen)
    monkeypatch.delenv(library.EMULATOR_SWITCH)  # no layer opens, since the factory is replaced
    diagnose()
    diagnose(chosen)
    assert asked == [library.EMULATED, library.USB, library.USB, library.GIGE]
