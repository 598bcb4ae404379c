"""The calls by which `pypylon` triggers a camera and delivers its frames."""

import logging
from typing import Any

from ...core.control import Clock, RunControl
from ...core.errors import DeviceLostError
from ..triggering import BUFFERS, WAIT_SLICE_MS, Delivery, TriggeredStream
from .nodes import BaslerNodes

log = logging.getLogger(__name__)

LOST = "The camera no longer answers."
RECONNECT = "Check the camera's cable, then connect again."
READY_SLICES = 20
ARMING_S = 0.2
SLOWEST_BYTES_PER_S = 30e6  # USB 2, or a busy gigabit link


class BaslerStream(TriggeredStream):
    check_cable = (
        "Give the camera a USB 3 port or a network adapter of its own, with a short cable, and "
        "close other camera programs."
    )

    def __init__(self, sdk: Any, camera: Any, nodes: BaslerNodes, clock: Clock) -> None:
        super().__init__(clock)
        self._sdk, self._camera, self._nodes = sdk, camera, nodes
        self._tells_readiness: bool = camera.CanWaitForFrameTriggerReady()  # a dart does not
        has_own_rate = nodes.has("GevTimestampTickFrequency")  # 125 MHz on an ace GigE
        self._ticks_per_s = nodes.read("GevTimestampTickFrequency") if has_own_rate else 10**9
        camera.MaxNumBuffer.SetValue(BUFFERS)

    def _start(self) -> None:
        transfer_s = self._nodes.read("PayloadSize") / SLOWEST_BYTES_PER_S
        self.readout_s = max(TriggeredStream.readout_s, transfer_s)
        self._camera.StartGrabbing(self._sdk.GrabStrategy_OneByOne)
        if not self._tells_readiness:
            self._clock.sleep(ARMING_S)  # a trigger that comes too early is lost

    def _halt(self) -> None:
        try:
            self._camera.StopGrabbing()
        except self._sdk.GenericException as error:
            log.info("Stopping the camera failed: %s", error)

    def _fire(self, control: RunControl) -> None:
        self._require_connected()
        if self._tells_readiness:
            self._tells_readiness = self._becomes_ready(control)  # some models never say so
        self._camera.ExecuteSoftwareTrigger()

    def _becomes_ready(self, control: RunControl) -> bool:
        returning = self._sdk.TimeoutHandling_Return
        for _ in range(READY_SLICES):
            control.check()
            if self._camera.WaitForFrameTriggerReady(WAIT_SLICE_MS, returning):
                return True
        return False

    def _take(self, timeout_ms: int) -> Delivery | None:
        result = self._camera.RetrieveResult(timeout_ms, self._sdk.TimeoutHandling_Return)
        if not result.IsValid():
            self._require_connected()
            return None
        with result:
            if not result.GrabSucceeded():
                log.info("A frame failed: %s", result.GetErrorDescription())
                return Delivery(None, result.GetBlockID())
            time_ns = result.GetTimeStamp() * 10**9 // max(self._ticks_per_s, 1) % 2**64
            return Delivery(result.GetArray(), result.GetBlockID(), time_ns)  # a copy

    def _require_connected(self) -> None:
        if self._camera.IsCameraDeviceRemoved():
            raise DeviceLostError(LOST, RECONNECT)
