"""The simulated rig's cameras, behind the same interface as the real ones."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...core.control import NO_CONTROL, RunControl
from ...core.errors import DeviceLostError, DeviceNotFoundError, TransientDeviceError
from ...core.frames import DeviceInfo, Exposure, RawFrame, Region, SensorFormat
from ...core.rig import ROLES, FrameSet
from ...core.settings import RigSettings
from ..interfaces import Rig

if TYPE_CHECKING:
    from .rig import SimulatedRig

STROBE_DELAY_US = 27.0


class SimulatedRigCameras(Rig):
    """Serial numbers that are the world's own choose the roles; any others are ignored."""

    def __init__(self, world: "SimulatedRig", settings: RigSettings) -> None:
        if world.unplugged:
            raise DeviceNotFoundError("A simulated camera is unplugged.", "Plug it in again.")
        named = settings.serials if set(settings.serials) == set(world.serials) else world.serials
        self._places = [world.serials.index(serial) for serial in named]
        self._world = world
        self._settings = settings
        self._closed = False
        self._sets = 0
        self.cameras = tuple(
            DeviceInfo(model="Simulated camera", serial=world.serials[place], simulated=True)
            for place in self._places
        )
        self.info = DeviceInfo(model="Simulated rig", serial="SIMULATED", simulated=True)
        self.limits = world.limits
        self.sensor = world.sensor_format
        self.region = world.whole
        self.exposures = (Exposure(exposure_us=20_000),) * 3

    def set_region(self, region: Region) -> None:
        self.limits.require_inside(region)
        self.region = region

    def set_exposures(self, exposures: Sequence[Exposure]) -> tuple[Exposure, ...]:
        self.exposures = tuple(
            Exposure(
                exposure_us=round(np.clip(wanted.exposure_us, *self.limits.exposure_us)),
                gain=float(np.clip(wanted.gain, *self.limits.gain)),
            )
            for wanted in exposures
        )
        return self.exposures

    def shoot(self, control: RunControl = NO_CONTROL) -> FrameSet:
        return self._fire(control, eight_bits=False)

    def preview(self, control: RunControl = NO_CONTROL) -> FrameSet:
        return self._fire(control, eight_bits=True)

    def measure_start_offsets(self, control: RunControl = NO_CONTROL) -> tuple[float, ...]:
        return self.shoot(control).start_offsets_us

    def link_speeds(self) -> tuple[str, ...]:
        return ("SuperSpeed",) * 3

    def readback(self) -> dict[str, str]:
        return {
            f"{role}.ExposureTime": str(exposure.exposure_us)
            for role, exposure in zip(ROLES, self.exposures, strict=True)
        }

    def close(self) -> None:
        self._closed = True

    def _fire(self, control: RunControl, eight_bits: bool) -> FrameSet:
        world, sensor = self._world, self.sensor
        if self._closed or world.unplugged:
            raise DeviceLostError(
                "A camera of the rig no longer answers.", "Check its USB cable, then connect again."
            )
        start_s, time_s = world.clock.now_s(), time.time()
        self._sets += 1
        frames = []
        for place, exposure in zip(self._places, self.exposures, strict=True):
            pixels = world.expose(place, self.region, exposure)
            pixels = (pixels >> 8).astype(np.uint8) if eight_bits else pixels
            frames.append(RawFrame(pixels, self._sets, round(start_s * 1e9), exposure))
        exposure_s = max(exposure.exposure_us for exposure in self.exposures) / 1e6
        transfer_s = frames[0].pixels.nbytes / (1e6 * self._settings.bandwidth_mb_per_s)
        duration_s = max(exposure_s, transfer_s) if eight_bits else exposure_s + transfer_s
        world.clock.sleep(start_s + duration_s - world.clock.now_s(), control)
        if not world.sync_cable_in:
            self.refused_sets += 1
            raise TransientDeviceError(
                "Only the primary camera sent a frame.", "Check the synchronization cable."
            )
        if eight_bits:
            sensor = SensorFormat(bayer=sensor.bayer, black_dn=sensor.black_dn / 256, white_dn=255)
        offsets_us = tuple(STROBE_DELAY_US * (role != self._settings.primary) for role in ROLES)
        return FrameSet(tuple(frames), sensor, offsets_us, time_s)
