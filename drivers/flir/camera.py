"""One camera, in the rig or not. It alone holds the SDK's pointer, and hands out only copies."""

import functools
import logging
import math
import weakref
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from ...core.bayer import BayerPattern
from ...core.control import Clock
from ...core.errors import DeviceError, DeviceLostError, DeviceNotFoundError
from ...core.frames import DeviceInfo, Exposure, RawFrame, Region, SensorFormat
from ...core.rig import Role
from ...core.settings import RigSettings
from .. import usb
from ..genicam import crop, gain_factor, pattern_and_bits
from ..interfaces import CameraLimits
from . import library, setup
from .grouping import Arrival
from .nodes import FlirNodes

log = logging.getLogger(__name__)
Arguments = ParamSpec("Arguments")
ResultT = TypeVar("ResultT")

FEWEST_LATCHES, MOST_LATCHES = 5, 20
PROMPT_LATCH_S = 0.001
USB2_SHARE_BYTES_PER_S = 13e6  # at worst, all three share one USB 2 link
_open_cameras: "weakref.WeakValueDictionary[str, FlirCamera]" = weakref.WeakValueDictionary()
"""By serial number. Spinnaker lets one process open a camera twice, for the rig and the sweep."""


def sensor_format(
    bayer: BayerPattern | None, bits: int, adc_bits: int, black_percent: float
) -> SensorFormat:
    """The converter's bits are a pixel's upper ones, so a count means the same at every depth."""
    black_dn, white_dn = black_percent / 100 * 2**bits, 2**bits - 2 ** max(bits - adc_bits, 0)
    return SensorFormat(bayer=bayer, black_dn=black_dn, white_dn=white_dn)


def _guarded(
    method: Callable[Concatenate["FlirCamera", Arguments], ResultT],
) -> Callable[Concatenate["FlirCamera", Arguments], ResultT]:
    @functools.wraps(method)
    def call(self: "FlirCamera", *args: Arguments.args, **kwargs: Arguments.kwargs) -> ResultT:
        if self.closed:
            raise DeviceLostError(f"{self.subject} is closed.", "Connect again.")
        try:
            return library.guarded(self.sdk, self.subject, lambda: method(self, *args, **kwargs))
        except DeviceError as error:
            error.roles = (self.role,) if self.role else ()
            raise

    return call


class FlirCamera:
    """One Blackfly S. Call `open` once, and `close` even if that fails."""

    def __init__(self, sdk: Any, role: Role | None, info: DeviceInfo, clock: Clock) -> None:
        self.sdk = sdk
        self.role, self.info = role, info
        self.subject = f"The {role or 'FLIR'} camera ({info.serial})"
        self.closed = False
        self.stamps_end = True
        """Whether a timestamp marks the end of its exposure, rather than the start."""
        self.incomplete_frames = 0
        self._clock = clock
        self._handle: Any = None
        self._streaming = False
        self._bits, self._adc_bits = 16, 12

        self._clock_offset_s = 0.0

    @property
    def _nodes(self) -> FlirNodes:
        return FlirNodes(self.sdk, self._handle.GetNodeMap(), self.subject)

    @property
    def _stream_nodes(self) -> FlirNodes:
        return FlirNodes(self.sdk, self._handle.GetTLStreamNodeMap(), self.subject)

    @_guarded
    def open(self, spinnaker: library.Spinnaker, bandwidth_mb_per_s: float) -> None:
        if _open_cameras.setdefault(self.info.serial, self) is not self:
            raise DeviceNotFoundError(
                f"{self.subject} cannot serve the rig and the sweep at once.",
                "Disconnect the other instrument first.",
            )
        self._handle = spinnaker.handle(self.info)
        self._handle.Init()
        nodes = self._nodes
        setup.configure_raw(nodes)
        self._raw_format = setup.raw_format(nodes)
        adc_bits = setup.set_depth(nodes, self._raw_format, 16)
        self._colour_gains = setup.reset_colour_gains(nodes)
        bayer, _ = pattern_and_bits(f"{self._raw_format}16")
        self.sensor = sensor_format(bayer, 16, adc_bits, setup.set_pedestal(nodes))
        setup.configure_buffers(self._stream_nodes)
        if nodes.writable("DeviceLinkThroughputLimitMode"):
            nodes.write("DeviceLinkThroughputLimitMode", "On")
        self._bytes_per_s: float = nodes.write_at_most(
            "DeviceLinkThroughputLimit", 1e6 * bandwidth_mb_per_s
        )
        if self.link_speed() != "SuperSpeed":
            self._bytes_per_s = min(self._bytes_per_s, USB2_SHARE_BYTES_PER_S)
        low_db, high_db = nodes.bounds("Gain", float)
        self.limits = CameraLimits(
            *nodes.sensor_size_px(),
            nodes.bounds("ExposureTime", float),
            (gain_factor(low_db), gain_factor(high_db)),
        )

    @_guarded
    def wire(self, settings: RigSettings) -> None:
        """Set the lines and the trigger for this camera's part in the rig."""
        is_primary = self.role == settings.primary
        (setup.configure_primary if is_primary else setup.configure_secondary)(
            self._nodes, settings
        )

    def close(self) -> None:
        """Release the camera. An unplugged one fails some steps, so none may raise."""
        self.stop()
        try:
            self._deinitialize()
        except DeviceError as error:
            log.info("Closing failed: %s", error.cause)
        self._handle = None
        self.closed = True
        if _open_cameras.get(self.info.serial) is self:
            del _open_cameras[self.info.serial]

    @_guarded
    def _deinitialize(self) -> None:
        if self._handle is not None and self._handle.IsInitialized():
            self._handle.DeInit()

    @_guarded
    def link_speed(self) -> str:
        nodes = FlirNodes(self.sdk, self._handle.GetTLDeviceNodeMap(), self.subject)
        return nodes.text("DeviceCurrentSpeed") if nodes.has("DeviceCurrentSpeed") else "Unknown"

    @_guarded
    def readback(self) -> dict[str, str]:
        facts = {"DeviceSerialNumber": self.info.serial, **self._colour_gains}
        groups = (self._nodes, setup.RECORDED), (self._stream_nodes, setup.LOSS_COUNTERS)
        for nodes, names in groups:
            facts |= {name: nodes.text(name) for name in filter(nodes.has, names)}
        return facts

    @_guarded
    def prepare(self, region: Region, exposure: Exposure, bits: int) -> Exposure:
        """Set what the next stream shows, and return the exposure as read back."""
        nodes = self._nodes
        nodes.write("AcquisitionFrameRateEnable", False)  # a set rate would cap the exposure
        self._adc_bits = setup.set_depth(nodes, self._raw_format, bits)
        self._bits, self._region = bits, region
        self._read_out = nodes.place_region(region)
        return setup.write_exposure(nodes, exposure)

    @property
    def transfer_s(self) -> float:
        read_out = self._read_out
        return read_out.width_px * read_out.height_px * self._bits / 8 / self._bytes_per_s

    @_guarded
    def trigger_by_software(self) -> None:
        setup.trigger_by_software(self._nodes)

    @_guarded
    def run_freely(self, period_s: float, exposure: Exposure) -> float:
        period_s = setup.run_freely(self._nodes, period_s)
        setup.write_exposure(self._nodes, exposure)  # the rate that it woke with may have cut it
        return period_s

    @_guarded
    def start(self) -> None:
        try:
            self._handle.BeginAcquisition()
        except self.sdk.SpinnakerException as error:
            if error.errorcode != self.sdk.SPINNAKER_ERR_IO:
                raise
        else:
            self._streaming = True
            return
        self.latch()  # the same code means an unplugged camera, for which this raises
        cause = f"{self.subject} cannot start its stream."
        if limit_mb := usb.usb_memory_mb():
            cause += f" USB memory is limited to {limit_mb} MB."
            raise DeviceError(cause, usb.RAISE_USB_MEMORY)
        raise DeviceError(cause, "Close SpinView, and connect again.")

    def stop(self) -> None:
        """End the stream, discarding the frames that wait. Never raises."""
        if self._streaming:
            self._streaming = False
            try:
                library.guarded(self.sdk, self.subject, lambda: self._handle.EndAcquisition())
            except DeviceError as error:
                log.info("Stopping failed: %s", error.cause)

    @_guarded
    def trigger(self) -> None:
        self._nodes.execute("TriggerSoftware")

    @_guarded
    def latch(self) -> float:
        """Tie the camera's drifting clock to the computer's, and return the time that it shows.

        The quickest exchange is used: a busy thread delays the others, which would bias a mean.
        """
        nodes, quickest_s, camera_s = self._nodes, math.inf, 0.0
        if not nodes.writable("TimestampLatch"):
            raise DeviceLostError(f"{self.subject} no longer answers.", library.RECONNECT)
        for count in range(1, MOST_LATCHES + 1):
            before_s = self._clock.now_s()
            nodes.execute("TimestampLatch")
            took_s = self._clock.now_s() - before_s
            camera_s = nodes.read("TimestampLatchValue", int) / 1e9
            if took_s < quickest_s:
                quickest_s, self._clock_offset_s = took_s, before_s + took_s / 2 - camera_s
            if count >= FEWEST_LATCHES and quickest_s < PROMPT_LATCH_S:
                break
        return camera_s + self._clock_offset_s

    @_guarded
    def receive(self, timeout_ms: int) -> Arrival | None:
        """The next frame, or None. An incomplete one is only counted, in `incomplete_frames`."""
        try:
            image = self._handle.GetNextImage(timeout_ms)
        except self.sdk.SpinnakerException as error:
            if error.errorcode != self.sdk.SPINNAKER_ERR_TIMEOUT:
                raise
            return None
        try:
            if not image.IsIncomplete():
                return self._copy_out(image)
            self.incomplete_frames += 1
            log.info(
                "%s sent an incomplete frame: status %s.", self.subject, image.GetImageStatus()
            )
            return None
        finally:
            image.Release()

    def _copy_out(self, image: Any) -> Arrival:
        name, read_out, region = image.GetPixelFormatName(), self._read_out, self._region
        bayer, bits = pattern_and_bits(name)
        is_as_set = name[:4] == self._raw_format[:4] and bits == self._bits
        if not is_as_set or (image.GetHeight(), image.GetWidth()) != read_out.shape:
            raise DeviceError(
                f"{self.subject} sent a {name} frame of {image.GetWidth()} × {image.GetHeight()} "
                "px, which is not what was set.",
                "Close SpinView, and connect again.",
            )
        view = crop(image.GetNDArray(), read_out, region)
        chunks = image.GetChunkData()
        exposure = Exposure(
            exposure_us=chunks.GetExposureTime(), gain=gain_factor(chunks.GetGain())
        )
        # Pixels and chunks die with the buffer. Only the chunk's id is used: the image's differs.
        frame = RawFrame(np.array(view), chunks.GetFrameID(), chunks.GetTimestamp(), exposure)
        start_s = frame.camera_time_ns / 1e9 - self.stamps_end * exposure.exposure_us / 1e6
        sensor = sensor_format(bayer, self._bits, self._adc_bits, chunks.GetBlackLevel())
        return Arrival(frame, sensor, start_s + self._clock_offset_s)
