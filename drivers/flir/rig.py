"""Three hardware-synchronized FLIR Blackfly S cameras as a `Rig`."""

import contextlib
import logging
import math
import time
from collections.abc import Iterator, Sequence

from ...core.control import NO_CONTROL, Clock, RunControl
from ...core.errors import DeviceError, DeviceNotFoundError, TransientDeviceError
from ...core.frames import DeviceInfo, Exposure, Region
from ...core.rig import MIDDLE, ROLES, FrameSet
from ...core.settings import RigSettings
from .. import usb
from ..interfaces import Rig
from . import grouping, library, setup
from .camera import FlirCamera
from .grouping import Arrival
from .stream import Stream, probe_timestamps

log = logging.getLogger(__name__)

SHOT_BITS, PREVIEW_BITS = 16, 8
PREVIEW_PERIODS_S = (1 / 15, 1.0)
"""The shortest and longest period of a free run. Longer exposures are triggered one by one."""


def bind_roles(settings: RigSettings, connected: Sequence[DeviceInfo]) -> tuple[DeviceInfo, ...]:
    """Find the left, middle and right cameras by serial number. One error names all missing."""
    by_serial = {info.serial: info for info in connected}
    serials = [(serial or "").strip() for serial in settings.serials]
    problems = [
        f"The {role} camera ({serial}) is not connected."
        if serial
        else f"The {role} camera has no serial number in the settings."
        for role, serial in zip(ROLES, serials, strict=True)
        if not serial or serial not in by_serial
    ]
    if problems:
        raise DeviceNotFoundError(
            " ".join([*problems, f"Connected FLIR cameras: {', '.join(by_serial) or 'none'}."]),
            "Plug each into a USB 3 port, and set rig.left_serial, rig.middle_serial and "
            "rig.right_serial, as seen from behind the cameras. On Linux, join the group "
            "flirimaging.",
        )
    return tuple(by_serial[serial] for serial in serials)


def usb_memory_needed_mb(width_px: int, height_px: int) -> int:
    return math.ceil(len(ROLES) * setup.BUFFERS * 2 * width_px * height_px / 1e6)


class FlirRig(Rig):
    """The three open FLIR cameras that the settings name, at first at full size and 20 ms."""

    def __init__(self, settings: RigSettings, clock: Clock | None = None) -> None:
        self._settings = settings
        self._clock = clock or Clock()
        self._primary = ROLES.index(settings.primary)
        self._cameras: list[FlirCamera] = []
        self._stream: Stream | None = None
        self._stream_bits = SHOT_BITS
        self._period_s: float | None = None  # None while the primary is triggered by software
        self._last_ids: list[int] | None = None
        self._spinnaker = library.Spinnaker()
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        self.cameras = bind_roles(self._settings, self._spinnaker.cameras)
        self.info = DeviceInfo(
            model=f"Rig of three {self.cameras[MIDDLE].model}",
            serial="+".join(info.serial for info in self.cameras),
        )
        for role, info in zip(ROLES, self.cameras, strict=True):
            self._cameras.append(FlirCamera(self._spinnaker.sdk, role, info, self._clock))
            self._cameras[-1].open(self._spinnaker, self._settings.bandwidth_mb_per_s)
            if self._cameras[-1].sensor.bayer is None:
                cause = f"{self._cameras[-1].subject} is monochrome."
                raise DeviceError(cause, "The rig needs colour cameras.", [role])
            self._cameras[-1].wire(self._settings)
        self.limits, self.sensor = self._cameras[MIDDLE].limits, self._cameras[MIDDLE].sensor
        limits = [camera.limits for camera in self._cameras]
        sizes_px = [(each.sensor_width_px, each.sensor_height_px) for each in limits]
        if len(set(sizes_px)) > 1:
            raise DeviceError(
                f"The three cameras have sensors of different sizes: {sizes_px} px.",
                "Check the rig's serial numbers in the settings.",
            )
        width_px, height_px = sizes_px[MIDDLE]
        needed_mb = usb_memory_needed_mb(width_px, height_px)
        if 0 < (limit_mb := usb.usb_memory_mb()) < needed_mb:
            log.warning(
                "USB memory is limited to %d MB, and full-size shots need %d. %s",
                *(limit_mb, needed_mb, usb.RAISE_USB_MEMORY),
            )
        self._probe_timestamps()
        self.region = Region(left_px=0, top_px=0, width_px=width_px, height_px=height_px)
        self._wanted = (Exposure(exposure_us=20_000),) * len(ROLES)
        self._prepare(self.region, self._wanted, SHOT_BITS)

    def _probe_timestamps(self) -> None:
        """Measure whether timestamps mark the start or the end of an exposure.

        A wrong guess would shift unequal exposures, and could hide a wrong trigger edge.
        """
        self._stamps_end = probe_timestamps(self._cameras[self._primary], self._clock)
        for camera in self._cameras:
            camera.stamps_end = self._stamps_end

    def set_region(self, region: Region) -> None:
        self.limits.require_inside(region)
        if region != self.region:
            self._prepare(region, self._wanted, SHOT_BITS)

    def set_exposures(self, exposures: Sequence[Exposure]) -> tuple[Exposure, ...]:
        if tuple(exposures) not in (self._wanted, self.exposures):
            self._prepare(self.region, tuple(exposures), SHOT_BITS)
        return self.exposures

    def shoot(self, control: RunControl = NO_CONTROL) -> FrameSet:
        with self._streaming(SHOT_BITS, control) as stream:
            return self._accept(stream.fire(control))

    def preview(self, control: RunControl = NO_CONTROL) -> FrameSet:
        with self._streaming(PREVIEW_BITS, control) as stream:
            if self._period_s is None:
                return self._accept(stream.fire(control))
            missed_sets = stream.missed_sets
            arrivals = stream.newest(self._period_s, self._settings.max_spread_us, control)
            self.refused_sets += stream.missed_sets - missed_sets
            return self._accept(arrivals)

    def measure_start_offsets(self, control: RunControl = NO_CONTROL) -> tuple[float, ...]:
        with self._streaming(SHOT_BITS, control) as stream:
            return grouping.start_offsets_us(stream.fire(control), self._primary)

    def link_speeds(self) -> tuple[str, ...]:
        return tuple(camera.link_speed() for camera in self._cameras)

    def readback(self) -> dict[str, str]:
        facts = {
            "Spinnaker": self._spinnaker.version,
            "Primary": self._settings.primary,
            "Timestamps mark": f"the {'end' if self._stamps_end else 'start'} of exposure",
        }
        for role, camera in zip(ROLES, self._cameras, strict=True):
            facts |= {f"{role}.{name}": value for name, value in camera.readback().items()}
        return facts

    def close(self) -> None:
        self._stop()
        for camera in self._cameras:
            camera.close()
        self._spinnaker.close()

    def _stop(self) -> None:
        stream, self._stream, self._last_ids = self._stream, None, None
        if stream:
            stream.stop()

    def _prepare(self, region: Region, wanted: tuple[Exposure, ...], bits: int) -> None:
        """Set all cameras while they are stopped, so that no trigger finds only some changed.

        Every start comes through here, which also mends a change that failed halfway.
        """
        self._stop()
        self.exposures = tuple(
            camera.prepare(region, exposure, bits)
            for camera, exposure in zip(self._cameras, wanted, strict=True)
        )
        self.region, self._wanted = region, wanted

    def _start(self, bits: int, control: RunControl) -> Stream:
        self._prepare(self.region, self._wanted, bits)
        primary = self._cameras[self._primary]
        longest_s = max(exposure.exposure_us for exposure in self.exposures) / 1e6
        self._period_s = self._run_freely(longest_s) if bits == PREVIEW_BITS else None
        if self._period_s is None:
            primary.trigger_by_software()
        self._stream = Stream(self._cameras, self._primary, longest_s, self._clock)
        self._stream_bits = bits
        self._stream.start()
        if self._period_s is None:
            self._stream.discard_first_trigger(control)
        return self._stream

    def _run_freely(self, longest_s: float) -> float | None:
        """Pace the primary for the slowest camera; None if it cannot go that slowly."""
        # The gap keeps a frame on the wrong edge from passing for one of the next trigger.
        gap_s = 0.005 + 3 * self._settings.max_spread_us / 1e6
        transfer_s = max(camera.transfer_s for camera in self._cameras)
        wanted_s = max(1.05 * longest_s + gap_s, 1.1 * transfer_s, PREVIEW_PERIODS_S[0])
        if wanted_s > PREVIEW_PERIODS_S[1]:
            return None
        period_s = self._cameras[self._primary].run_freely(wanted_s, self._wanted[self._primary])
        return period_s if period_s > 0.98 * wanted_s else None

    @contextlib.contextmanager
    def _streaming(self, bits: int, control: RunControl) -> Iterator[Stream]:
        control.check()
        try:
            running = self._stream if self._stream_bits == bits else None
            yield running or self._start(bits, control)
        except BaseException as error:
            # A camera may still be exposing, and would then ignore the next trigger.
            self._stop()
            self.refused_sets += isinstance(error, TransientDeviceError)
            raise

    def _accept(self, arrivals: Sequence[Arrival]) -> FrameSet:
        grouping.require_together(arrivals, self._settings.max_spread_us)
        ids = [arrival.frame.frame_id for arrival in arrivals]
        if self._last_ids:
            grouping.require_ids_in_step(ids, self._last_ids, self._primary)
        self._last_ids = ids
        sensor = arrivals[MIDDLE].sensor
        for camera, arrival, exposure in zip(self._cameras, arrivals, self.exposures, strict=True):
            if not setup.is_same_exposure(arrival.frame.exposure, exposure):
                raise TransientDeviceError(
                    f"{camera.subject} took a frame with {arrival.frame.exposure}, where "
                    f"{exposure} is set.",
                    "Close SpinView, and try again.",
                )
            if arrival.sensor.bayer != sensor.bayer:
                raise TransientDeviceError(
                    "The cameras sent different Bayer patterns.", "Connect again."
                )
        age_s = self._clock.now_s() - arrivals[self._primary].start_s
        return FrameSet(
            frames=tuple(arrival.frame for arrival in arrivals),
            sensor=sensor,
            start_offsets_us=grouping.start_offsets_us(arrivals, self._primary),
            time_s=time.time() - age_s,
        )
