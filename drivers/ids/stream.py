"""One fresh, complete frame for each software trigger."""

import importlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.control import Clock, RunControl
from ...core.errors import TransientDeviceError
from .nodes import IdsNodes
from .setup import MASTER_GAINS, PixelFormat

log = logging.getLogger(__name__)

FRAME_MARGIN_S = 5.0
WAIT_SLICE_MS = 50  # waiting in slices makes KillWait, and the aborts that it stores, unnecessary
READOUT_S = 0.25
BUFFERS = 4
CHECK_CABLE = "Use a short USB 3 cable straight into the computer, and close other camera programs."


@dataclass(frozen=True)
class Delivery:
    """A buffer's contents, copied out. `pixels` is None if the transfer was incomplete."""

    pixels: np.ndarray | None
    frame_id: int
    time_ns: int
    exposure_us: float | None
    gain: float | None


class TriggeredStream:
    def __init__(
        self, sdk: Any, stream: Any, nodes: IdsNodes, pixel_format: PixelFormat, clock: Clock
    ) -> None:
        self._sdk = sdk
        self._stream = stream
        self._nodes = nodes
        self._format = pixel_format
        self._clock = clock
        self._master_gain = nodes.first_choice("GainSelector", MASTER_GAINS)
        self._started = False
        self._last_id: int | None = None  # None while a frame of unknown age may be under way
        self.clock_is_latched = False
        self.min_buffers: int = stream.NumBuffersAnnouncedMinRequired()

    def grab(self, exposure_s: float, control: RunControl) -> Delivery:
        last_id, self._last_id = self._last_id, None
        if last_id is None or self.drain(0.0, control):
            last_id = self._synchronize(exposure_s, control)
        triggered_ns = self._latch_ns() if self.clock_is_latched else None
        frame = self._trigger(exposure_s, control)
        wrapped = last_id >= 0xFFFF and frame.frame_id <= 1
        if triggered_ns is not None and frame.time_ns < triggered_ns:
            raise TransientDeviceError("The camera sent a frame older than its trigger.")
        if frame.frame_id != last_id + 1 and not wrapped:
            raise TransientDeviceError(
                f"The camera sent frame {frame.frame_id} where {last_id + 1} was due.", CHECK_CABLE
            )
        self._last_id = frame.frame_id
        return frame

    def drain(self, quiet_s: float, control: RunControl) -> list[int]:
        """Discard frames until none has come for `quiet_s`; return their ids."""
        discarded: list[int] = []
        while len(discarded) <= 2 * BUFFERS and (frame := self._receive(quiet_s, control)):
            control.warn(f"Discarded frame {frame.frame_id}, which no trigger was waiting for.")
            discarded.append(frame.frame_id)
        return discarded

    def stop(self) -> None:
        """End the stream. An unplugged camera fails some steps, and the others must still run."""
        self._last_id = None
        if not self._started:
            return
        self._started = False
        sdk, stream = self._sdk, self._stream
        steps: list[Callable[[], object]] = [
            lambda: self._nodes.execute("AcquisitionStop"),
            lambda: stream.IsGrabbing() and stream.StopAcquisition(sdk.AcquisitionStopMode_Default),
            lambda: stream.Flush(sdk.DataStreamFlushMode_DiscardAll),
            lambda: [stream.RevokeBuffer(buffer) for buffer in stream.AnnouncedBuffers()],
            lambda: self._nodes.send("TLParamsLocked", 0),
        ]
        for step in steps:
            try:
                step()
            except sdk.Exception as error:
                log.info("A step of stopping the camera failed: %s", error)

    def _start(self) -> None:
        self._started = True
        payload_bytes = self._nodes.read("PayloadSize")
        for _ in range(max(self.min_buffers, BUFFERS)):
            self._stream.QueueBuffer(self._stream.AllocAndAnnounceBuffer(payload_bytes))
        self._nodes.write("TLParamsLocked", 1)
        self._stream.StartAcquisition()  # USB3 needs the host listening before the camera starts
        self._nodes.execute("AcquisitionStart")

    def _synchronize(self, exposure_s: float, control: RunControl) -> int:
        """Restart, discard one frame, and wait for quiet; return the last frame's id.

        A late frame has the id that an ignored trigger's successor would have, so ids alone
        cannot be trusted after any failure.
        """
        self.stop()
        self._start()
        before_ns = self._latch_ns()
        frame = self._trigger(exposure_s, control)
        after_ns = self._latch_ns()
        # Frames are judged by the camera's clock only once a timestamp has agreed with it.
        self.clock_is_latched |= 0 < before_ns <= frame.time_ns <= after_ns
        extra = self.drain(exposure_s + READOUT_S, control)
        if len(extra) > 2 * BUFFERS:
            raise TransientDeviceError(
                "The camera sends frames without being triggered.", "Unplug it for a moment."
            )
        return extra[-1] if extra else frame.frame_id

    def _latch_ns(self) -> int:
        if not self._nodes.has("TimestampLatch"):
            return 0
        self._nodes.execute("TimestampLatch")
        return self._nodes.read("TimestampLatchValue")

    def _trigger(self, exposure_s: float, control: RunControl) -> Delivery:
        self._nodes.execute("TriggerSoftware")
        frame = self._receive(exposure_s + FRAME_MARGIN_S, control)
        if frame is None:
            self._nodes.read("PayloadSize")  # raises if the silence is an unplugged camera
            raise TransientDeviceError("The camera sent no frame for its trigger.", CHECK_CABLE)
        if frame.pixels is None:
            raise TransientDeviceError("The camera sent an incomplete frame.", CHECK_CABLE)
        return frame

    def _receive(self, timeout_s: float, control: RunControl) -> Delivery | None:
        deadline_s = self._clock.now_s() + timeout_s
        slice_ms = WAIT_SLICE_MS if timeout_s else 0
        while True:
            control.check()
            try:
                if frame := self._take_buffer(slice_ms):
                    return frame
            except self._sdk.Exception as error:  # such as "Buffer is currently not delivered"
                self._last_id = None  # a restart mends the queue of buffers
                self._nodes.read("PayloadSize")  # raises if the cause is an unplugged camera
                cause = f"A frame was lost on its way from the camera ({error})."
                raise TransientDeviceError(cause, CHECK_CABLE) from error
            if self._clock.now_s() >= deadline_s:
                return None

    def _take_buffer(self, timeout_ms: int) -> Delivery | None:
        try:
            buffer = self._stream.WaitForFinishedBuffer(self._sdk.Timeout(timeout_ms))
        except (self._sdk.TimeoutException, self._sdk.AbortedException):
            return None
        try:
            return self._copy_out(buffer)
        finally:
            self._stream.QueueBuffer(buffer)

    def _copy_out(self, buffer: Any) -> Delivery:
        if buffer.IsIncomplete() or buffer.PixelFormat() != self._format.code:
            return Delivery(None, buffer.FrameID(), 0, None, None)
        pixels = buffer.ToImageView().to_numpy_array()  # a copy
        if pixels.ndim == 1:
            pixels = self._unpack(pixels, buffer.Width(), buffer.Height())
        exposure_us, gain = self._read_chunks(buffer) if buffer.HasChunks() else (None, None)
        return Delivery(pixels, buffer.FrameID(), buffer.Timestamp_ns(), exposure_us, gain)

    def _read_chunks(self, buffer: Any) -> tuple[float | None, float | None]:
        """The exposure and the master gain. Chunk features may exist only once a frame has come."""
        nodes = self._nodes
        nodes.map.UpdateChunkNodes(buffer)
        exposure_us = nodes.read("ChunkExposureTime") if nodes.has("ChunkExposureTime") else None
        if offered := nodes.choices("ChunkGainSelector"):
            if self._master_gain is None or self._master_gain not in offered:
                return exposure_us, None
            nodes.write("ChunkGainSelector", self._master_gain)
        return exposure_us, nodes.read("ChunkGain") if nodes.has("ChunkGain") else None

    def _unpack(self, packed: np.ndarray, width_px: int, height_px: int) -> np.ndarray:
        ipl: Any = importlib.import_module("ids_peak_ipl.ids_peak_ipl")
        image = ipl.Image.CreateFromSizeAndPythonBuffer(
            self._format.code, packed, width_px, height_px
        )
        unpacked = image.ConvertTo(getattr(ipl, f"PixelFormatName_{self._format.unpacked_name}"))
        return unpacked.get_numpy_2D_16().copy()  # the array is a view that dies with its image
