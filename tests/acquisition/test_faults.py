"""Under every fault, a frame is stored under the angle at which it was exposed, or not at all."""

import contextlib

import numpy as np
import pytest

pytest.importorskip("ids_peak")

from doubles.ids_camera import CameraFault
from helpers import LANDING_DEG, hooks_at_frame, small_settings, small_world

from stokeslab.acquisition import Bench, resume_sweep, run_sweep
from stokeslab.core import DeviceError
from stokeslab.drivers import IdsCamera, MountFault
from stokeslab.storage import Capture

FATAL = {
    MountFault.THERMAL,
    MountFault.OVER_CURRENT,
    MountFault.PORT_VANISHES,
    CameraFault.UNPLUGGED,
}
# One degree apart, so that a neighbour's frame would pass for this one by eye.
SETTINGS = small_settings(angles=[0, 1, 2, 3, 4, 5, 60, 120], rgb=False)


class Witnessed:
    """Both real drivers, on a bench that notes the true angle of every image it makes."""

    def __init__(self, install_ids_double):
        self.world = small_world()
        self.firmware = install_ids_double(self.world)
        self.exposed = {}
        self.during_exposure = []
        expose = self.world.expose

        def witness(region, exposure):
            if self.during_exposure:
                self.during_exposure.pop()()
            pixels = expose(region, exposure)
            self.exposed[pixels.tobytes()] = self.world.mount.nominal_angle_deg, exposure
            return pixels

        self.world.expose = witness

    def bench(self):
        world = self.world
        world.mount.plugged_in = self.firmware.plugged_in = True
        return Bench(IdsCamera(clock=world.clock), world.open_mount(), world, world.clock)

    def inject(self, fault, times):
        device = self.world.mount if isinstance(fault, MountFault) else self.firmware
        device.inject(fault, times=times)

    def check(self, path):
        capture = Capture(path)
        assert capture.frames_done >= 1
        for index, stored_deg in enumerate(capture.reached_deg):
            stood_deg, exposure = self.exposed[capture.read_frame(index).tobytes()]
            assert stored_deg == pytest.approx(stood_deg, abs=0.06)
            assert stored_deg == pytest.approx(SETTINGS.sweep.angles[index], abs=LANDING_DEG)
            assert exposure == capture.header.exposure
        return capture


@pytest.fixture
def witnessed(install_ids_double):
    return Witnessed(install_ids_double)


@pytest.mark.parametrize("after_frames", [1, 3])
@pytest.mark.parametrize("fault", [*MountFault, *CameraFault], ids=str)
def test_one_fault_costs_no_frame(witnessed, tmp_path, fault, after_frames):
    path = tmp_path / "sweep.h5"
    hooks = hooks_at_frame(after_frames, lambda _: witnessed.inject(fault, 1))
    if fault in FATAL:
        with witnessed.bench() as bench, pytest.raises(DeviceError) as raised:
            run_sweep(bench, path, SETTINGS, hooks=hooks)
        capture = witnessed.check(path)
        assert (capture.ending, capture.frames_done) == ("failed", after_frames)
        assert capture.ending_detail == raised.value.cause
        with witnessed.bench() as bench:
            resume_sweep(bench, path)
    else:
        with witnessed.bench() as bench:
            run_sweep(bench, path, SETTINGS, hooks=hooks)
    capture = witnessed.check(path)
    assert (capture.ending, capture.frames_done) == ("completed", 8)


@pytest.mark.parametrize("times", [2, 3, 50])
@pytest.mark.parametrize("fault", [*MountFault, *CameraFault], ids=str)
def test_lasting_faults_never_store_a_wrong_frame(witnessed, tmp_path, fault, times):
    hooks = hooks_at_frame(2, lambda _: witnessed.inject(fault, times))
    with witnessed.bench() as bench, contextlib.suppress(DeviceError):
        run_sweep(bench, tmp_path / "sweep.h5", SETTINGS, hooks=hooks)
    assert witnessed.check(tmp_path / "sweep.h5").ending in ("completed", "failed")


@pytest.mark.parametrize("seed", range(12))
def test_storms_of_faults_never_store_a_wrong_frame(witnessed, tmp_path, seed):
    random = np.random.default_rng(seed)

    def storm(_):
        for device, faults in (
            (witnessed.world.mount, MountFault),
            (witnessed.firmware, CameraFault),
        ):
            mild = [fault for fault in faults if fault not in FATAL]
            for delay in random.choice(14, 5, replace=False):
                device.inject(mild[random.integers(len(mild))], int(delay))

    with witnessed.bench() as bench, contextlib.suppress(DeviceError):
        run_sweep(bench, tmp_path / "sweep.h5", SETTINGS, hooks=hooks_at_frame(1, storm))
    witnessed.check(tmp_path / "sweep.h5")


@pytest.mark.parametrize("accident", ["button", "power", "brief power"])
def test_a_mount_that_moves_during_the_exposure_spoils_that_frame(witnessed, tmp_path, accident):
    mount = witnessed.world.mount
    action = {
        "button": mount.press_button,
        "power": mount.power_cycle,
        "brief power": lambda: mount.power_cycle(silent_s=0),
    }[accident]
    hooks = hooks_at_frame(2, lambda _: witnessed.during_exposure.append(action))
    with witnessed.bench() as bench:
        run_sweep(bench, tmp_path / "sweep.h5", SETTINGS, hooks=hooks)
    capture = witnessed.check(tmp_path / "sweep.h5")
    assert capture.frames_done == 8
    assert any("at 2° is being retried" in line for line in capture.log)
