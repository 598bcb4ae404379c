"""A Basler camera, colour or monochrome, as a `Camera`."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core import remedies
from ...core.control import NO_CONTROL, Clock, RunControl
from ...core.errors import DeviceError, DeviceLostError, DeviceNotFoundError, TransientDeviceError
from ...core.frames import Exposure, RawFrame, Region
from ..genicam import choose_camera, crop, gain_factor
from ..interfaces import Camera, CameraLimits
from . import library, setup
from .nodes import BaslerNodes
from .stream import LOST, RECONNECT, BaslerStream

REMOVAL_NOTICE_S = 3.5
"""pylon notes a removal only after the first error: on GigE, once the heartbeat has run out."""


class BaslerCamera(Camera):
    """An open Basler camera: the one with this serial number, or the only one if it is None.

    `pixel_format` names one, such as "Mono12"; by default it is the deepest raw one on offer.
    """

    def __init__(
        self, serial: str | None = None, pixel_format: str = "", *, clock: Clock | None = None
    ) -> None:
        self._sdk, self._clock = library.import_sdk(), clock or Clock()
        self._camera: Any = self._sdk.InstantCamera()
        self._release = contextlib.ExitStack()
        self._closed, self._frames = False, 0
        try:
            with self._translating_errors():
                self._open(serial)
                self._configure(pixel_format)
        except BaseException:
            self.close()
            raise

    def _open(self, serial: str | None) -> None:
        found = self._release.enter_context(library.discovered_devices(self._sdk))
        infos = [library.describe(device) for _, device in found]
        self.info = choose_camera(infos, serial, "Basler", library.how_to_connect())
        layer, device = found[infos.index(self.info)]
        self._release.callback(self._camera.DestroyDevice)  # before its layer is released
        try:
            self._camera.Attach(layer.CreateDevice(device))
            self._camera.Open()
        except self._sdk.GenericException as error:
            raise DeviceNotFoundError(
                f"The camera {self.info.serial} is in use, or does not open ({error}).",
                f"Close pylon Viewer and any other stokeslab. {library.how_to_connect()}",
            ) from error

    def _configure(self, pixel_format: str) -> None:
        nodes = self._nodes = BaslerNodes(self._sdk, self._camera.GetNodeMap())
        self.sensor = setup.configure_raw(nodes, pixel_format)
        self._stream = BaslerStream(self._sdk, self._camera, nodes, self._clock)
        self._exposure_time = nodes.current_name("ExposureTime")
        # An ace GigE has only GainRaw, whose scale differs by model, so its gain stays at 1.
        self._least_db, most_db = nodes.bounds("Gain") if nodes.has("Gain") else (0.0, 0.0)
        width_px, height_px = nodes.sensor_size_px()
        gains = 1.0, gain_factor(most_db - self._least_db)
        self.limits = CameraLimits(width_px, height_px, nodes.bounds(self._exposure_time), gains)
        self.exposure = Exposure(exposure_us=20_000)
        self.set_region(Region(left_px=0, top_px=0, width_px=width_px, height_px=height_px))

    def set_region(self, region: Region) -> None:
        self.limits.require_inside(region)
        with self._translating_errors():
            self._stream.stop()
            self._read_out = self._nodes.place_region(region)
        self.region = region
        self.set_exposure(self.exposure)  # the exposure's grid may move with the region

    def set_exposure(self, exposure: Exposure) -> Exposure:
        with self._translating_errors():
            time_us = self._nodes.write_nearest(self._exposure_time, exposure.exposure_us)
            gain, wanted_db = 1.0, self._least_db + 20 * math.log10(exposure.gain)
            if self.limits.gain[1] > 1:
                gain = gain_factor(self._nodes.write_nearest("Gain", wanted_db) - self._least_db)
        self.exposure = Exposure(exposure_us=round(time_us, 3), gain=gain)
        self._exposure_changed = True
        return self.exposure

    def grab(self, control: RunControl = NO_CONTROL) -> RawFrame:
        exposure_s = self.exposure.exposure_us / 1e6
        with self._translating_errors():
            if self._exposure_changed:  # the first frame after a change may have the old values
                self._stream.grab(exposure_s, control)
                self._exposure_changed = False
            frame = self._stream.grab(exposure_s, control)
        assert frame.pixels is not None
        if frame.pixels.shape != self._read_out.shape:
            raise TransientDeviceError("The camera sent a frame of another size than was set.")
        pixels = np.ascontiguousarray(crop(frame.pixels, self._read_out, self.region), np.uint16)
        self._frames += 1  # the camera's own ids, which the stream checks, start anew with it
        return RawFrame(pixels, self._frames, frame.time_ns, self.exposure)

    def count_untriggered_frames(self, duration_s: float, control: RunControl = NO_CONTROL) -> int:
        self.grab(control)
        with self._translating_errors():
            return len(self._stream.drain(duration_s, control))

    def readback(self) -> dict[str, str]:
        with self._translating_errors():
            names = filter(self._nodes.has, setup.RECORDED)
            facts = {name: str(self._nodes.read(name)) for name in names}
            return facts | {"pylon": self._sdk.GetPylonVersionString()}

    def close(self) -> None:
        self._closed = True
        with contextlib.suppress(self._sdk.GenericException):
            self._release.close()

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        if self._closed:
            raise DeviceLostError("The camera is closed.", RECONNECT)
        if self._camera.IsCameraDeviceRemoved():  # some features would still answer from a cache
            raise DeviceLostError(LOST, RECONNECT)
        try:
            yield
        except self._sdk.GenericException as error:
            if self._is_removed():
                raise DeviceLostError(LOST, RECONNECT) from error
            if isinstance(error, self._sdk.TimeoutException):
                raise TransientDeviceError("The camera was slow to answer.", RECONNECT) from error
            cause = f"The camera refused a request ({error})."
            raise DeviceError(cause, remedies.SELF_TEST) from error

    def _is_removed(self) -> bool:
        deadline_s = self._clock.now_s() + REMOVAL_NOTICE_S
        while self._camera.IsOpen() and not self._camera.IsCameraDeviceRemoved():
            if self._clock.now_s() > deadline_s:
                break
            self._clock.sleep(0.05)
        return self._camera.IsCameraDeviceRemoved()
