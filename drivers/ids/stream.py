"""The calls by which `ids_peak` triggers a camera and delivers its frames."""

import importlib
import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.control import Clock, RunControl
from ...core.errors import TransientDeviceError
from ..triggering import BUFFERS, Delivery, TriggeredStream
from .nodes import IdsNodes
from .setup import MASTER_GAINS, PixelFormat

log = logging.getLogger(__name__)


class IdsStream(TriggeredStream):
    def __init__(
        self, sdk: Any, stream: Any, nodes: IdsNodes, pixel_format: PixelFormat, clock: Clock
    ) -> None:
        super().__init__(clock)
        self._sdk = sdk
        self._stream = stream
        self._nodes = nodes
        self._format = pixel_format
        self._master_gain = nodes.first_choice("GainSelector", MASTER_GAINS)
        self._started = False
        self.min_buffers: int = stream.NumBuffersAnnouncedMinRequired()

    def _halt(self) -> None:
        """An unplugged camera fails some steps, and the others must still run."""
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

    def _latch_ns(self) -> int:
        if not self._nodes.has("TimestampLatch"):
            return 0
        self._nodes.execute("TimestampLatch")
        return self._nodes.read("TimestampLatchValue")

    def _fire(self, control: RunControl) -> None:
        self._nodes.execute("TriggerSoftware")

    def _require_connected(self) -> None:
        self._nodes.read("PayloadSize")

    def _take(self, timeout_ms: int) -> Delivery | None:
        try:
            return self._take_buffer(timeout_ms)
        except self._sdk.Exception as error:  # such as "Buffer is currently not delivered"
            self._last_id = None  # a restart mends the queue of buffers
            self._require_connected()
            cause = f"A frame was lost on its way from the camera ({error})."
            raise TransientDeviceError(cause, self.check_cable) from error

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
            return Delivery(None, buffer.FrameID())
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
