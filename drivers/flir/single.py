"""One Blackfly S on its own, colour or monochrome, as the sweep's `Camera`."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from ...core.control import NO_CONTROL, Clock, RunControl
from ...core.errors import TransientDeviceError
from ...core.frames import Exposure, RawFrame, Region
from ..genicam import choose_camera
from ..interfaces import Camera
from . import library, setup
from .camera import FlirCamera
from .stream import FRAME_MARGIN_S, WAIT_SLICE_MS, Stream, probe_timestamps

BITS = 16
FULL_LINK_MB_PER_S = 380.0
CHECK_USB = (
    "Use a short USB 3 cable straight into the computer, close SpinView, or lower "
    "camera.options.flir.bandwidth_mb_per_s."
)
CONNECT = "Plug it into a USB 3 port; on Linux, also join the group flirimaging."


class FlirSweepCamera(Camera):
    """An open FLIR camera: the one with this serial number, or the only one if it is None."""

    def __init__(
        self,
        serial: str | None = None,
        bandwidth_mb_per_s: float = FULL_LINK_MB_PER_S,
        *,
        clock: Clock | None = None,
    ) -> None:
        self._clock = clock or Clock()
        self._stream: Stream | None = None
        with contextlib.ExitStack() as opened:
            self._spinnaker = spinnaker = library.Spinnaker()
            opened.callback(spinnaker.close)
            self.info = choose_camera(spinnaker.cameras, serial, "FLIR", CONNECT)
            self._camera = camera = FlirCamera(spinnaker.sdk, None, self.info, self._clock)
            opened.callback(camera.close)
            camera.open(spinnaker, bandwidth_mb_per_s)
            camera.trigger_by_software()
            camera.stamps_end = probe_timestamps(camera, self._clock)
            self.limits, self.sensor = camera.limits, camera.sensor
            width_px, height_px = self.limits.sensor_width_px, self.limits.sensor_height_px
            whole = Region(left_px=0, top_px=0, width_px=width_px, height_px=height_px)
            self._prepare(whole, Exposure(exposure_us=20_000))
            self._release = opened.pop_all()

    def set_region(self, region: Region) -> None:
        self.limits.require_inside(region)
        self._prepare(region, self.exposure)

    def set_exposure(self, exposure: Exposure) -> Exposure:
        """Colour gains stay at 1, as on the rig."""
        self._prepare(self.region, exposure)
        return self.exposure

    def grab(self, control: RunControl = NO_CONTROL) -> RawFrame:
        with self._streaming(control) as stream:
            (arrival,), damaged = stream.collect(FRAME_MARGIN_S, control)
            if arrival is None:
                sent = "an incomplete frame" if damaged else "no frame for its trigger"
                raise TransientDeviceError(f"The camera sent {sent}.", CHECK_USB)
        if setup.is_same_exposure(arrival.frame.exposure, self.exposure):
            return replace(arrival.frame, exposure=self.exposure)
        return arrival.frame  # which a sweep refuses

    def count_untriggered_frames(self, duration_s: float, control: RunControl = NO_CONTROL) -> int:
        self.grab(control)
        count, deadline_s = 0, self._clock.now_s() + duration_s
        while self._clock.now_s() < deadline_s:
            control.check()
            count += self._camera.receive(WAIT_SLICE_MS) is not None
        return count

    def link_speed(self) -> str:
        """The camera's name for the speed of its link, such as "SuperSpeed" for USB 3."""
        return self._camera.link_speed()

    def readback(self) -> dict[str, str]:
        return {"Spinnaker": self._spinnaker.version, **self._camera.readback()}

    def close(self) -> None:
        self._stream = None
        self._release.close()

    def _stop(self) -> None:
        self._stream = None
        self._camera.stop()

    def _prepare(self, region: Region, exposure: Exposure) -> None:
        """The camera stands still for every change, so no frame has the old values."""
        self._stop()
        self.exposure, self.region = self._camera.prepare(region, exposure, BITS), region

    @contextlib.contextmanager
    def _streaming(self, control: RunControl) -> Iterator[Stream]:
        try:
            if self._stream is None:
                exposure_s = self.exposure.exposure_us / 1e6
                self._stream = Stream([self._camera], 0, exposure_s, self._clock)
                self._stream.start()
                self._stream.discard_first_trigger(control)
            yield self._stream
        except BaseException:
            self._stop()  # it may still be exposing, and would then ignore the next trigger
            raise
