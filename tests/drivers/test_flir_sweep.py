"""One FLIR camera as the sweep's, on the double of PySpin."""

import numpy as np
import pytest
from doubles.pyspin import install_pyspin_double, install_pyspin_on_bench
from helpers import angle_error_deg, small_rig, small_settings, small_world

from stokeslab.acquisition import Bench, run_sweep
from stokeslab.acquisition.diagnostics.sweep_selftest import self_test
from stokeslab.core import DeviceError, DeviceLostError, DeviceNotFoundError
from stokeslab.drivers import FlirRig, FlirSweepCamera
from stokeslab.drivers.flir import single
from stokeslab.drivers.registry import CAMERAS
from stokeslab.export.sets import Recipe, export_set, open_set

MONO = ("Mono8", "Mono16")


def install(monkeypatch, world, **quirks):
    """Return the double, and settings that choose its right camera."""
    flir = install_pyspin_on_bench(monkeypatch, world, **quirks)
    monkeypatch.setattr(single, "Clock", lambda: world.clock)
    camera = {"driver": "flir", "serial": flir.camera("right").serial}
    return flir, small_settings(world.simulation.size_px).changed(camera=camera)


@pytest.mark.parametrize("is_mono", [False, True])
def test_a_sweep_recovers_the_films_despite_lost_frames(monkeypatch, tmp_path, is_mono):
    world = small_world(4, 96, monochrome=is_mono)
    flir, settings = install(monkeypatch, world, **({"formats": MONO} if is_mono else {}))
    with Bench(CAMERAS.open(settings.camera), world.open_mount(), world, world.clock) as bench:
        for fault in ("incomplete", "late", "dropped", "ignored"):
            flir.inject("right", fault, after=7)
        result = run_sweep(bench, tmp_path / "a.h5", settings)
    assert flir.released
    assert {role for _, role in flir.calls} == {"right"}
    assert any("retried" in line for line in result.capture.log)
    maps = result.maps
    assert (maps.verdict, maps.stokes.shape[3]) == ("keep", 1 if is_mono else 3)
    for patch in world.sensor.scene.patches:
        window = patch.window(96)
        assert maps.dolp[window].mean() == pytest.approx(patch.dolp, abs=0.02)
        if patch.dolp:
            assert angle_error_deg(np.degrees(maps.aolp[window]), patch.aolp_deg).mean() < 0.5
    export_set([result.capture.path], tmp_path / "set", Recipe(cut="whole"), workers=1)
    rgb = (made := open_set(tmp_path / "set")).read(made.samples[0])["rgb"]
    assert np.ptp(rgb.mean((0, 1))) < 0.03 * rgb.mean()  # balanced, though the camera was not


def test_the_self_test_passes_and_notices_unplugging(monkeypatch):
    world = small_world(size_px=96)
    flir, settings = install(monkeypatch, world)

    def confirm(instruction):
        world.capped |= "Cap" in instruction
        flir.world.unplugged |= {"right"} if "Unplug" in instruction else set()
        return "power" not in instruction

    checks = self_test(settings, confirm, None, world.open_mount, world.clock)
    statuses = {check.name: check.status for check in checks}
    assert "fail" not in statuses.values()
    assert {statuses[name] for name in ("Linearity", "Camera's link", "Unplugging")} == {"ok"}


def test_one_of_three_must_be_named_and_cannot_serve_the_rig_meanwhile(monkeypatch):
    flir = install_pyspin_double(monkeypatch, world := small_rig(24))
    with pytest.raises(DeviceNotFoundError, match=rf"Several.*{world.serials[1]}"):
        FlirSweepCamera(clock=world.clock)
    with FlirSweepCamera(world.serials[1], clock=world.clock) as camera:
        with pytest.raises(DeviceNotFoundError, match="the rig and the sweep at once"):
            FlirRig(flir.settings(), world.clock)
        assert camera.grab().pixels.shape == camera.region.shape
        world.unplugged.add("middle")
        with pytest.raises(DeviceLostError):
            camera.grab()
    assert flir.released


def test_the_rig_refuses_monochrome_cameras(monkeypatch):
    flir = install_pyspin_double(monkeypatch, small_rig(24), formats=MONO)
    with pytest.raises(DeviceError, match="is monochrome"):
        FlirRig(flir.settings(), flir.world.clock)
    assert flir.released
