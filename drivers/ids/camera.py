"""An IDS uEye+ camera, colour or monochrome, as a `Camera`."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core import remedies
from ...core.control import NO_CONTROL, Clock, RunControl
from ...core.errors import DeviceError, DeviceLostError, TransientDeviceError
from ...core.frames import Exposure, RawFrame, Region, SensorFormat
from ..genicam import AUTOMATICS, choose_camera, crop
from ..interfaces import Camera, CameraLimits
from . import library, setup
from .nodes import IdsNodes
from .stream import IdsStream

AUTOMATICS_FRAMES = 40
AUTOMATICS_TIMEOUT_S = 10.0
AUTOMATICS_LONGEST_US = 500_000
RECONNECT = "Check the camera's USB cable, then connect again."
_COLOUR_GAINS = (("DigitalRed", "DigitalGreen", "DigitalBlue"), ("Red", "Green", "Blue"))


class IdsCamera(Camera):
    """An open IDS uEye+ camera: the one with this serial number, or the only one if it is None."""

    def __init__(self, serial: str | None = None, *, clock: Clock | None = None) -> None:
        self._sdk = library.import_sdk()
        self._clock = clock or Clock()
        self._release = contextlib.ExitStack()
        self._closed = False
        try:
            with self._translating_errors():
                self._open(serial)
        except BaseException:
            self.close()
            raise

    def _open(self, serial: str | None) -> None:
        sdk = self._sdk
        descriptors = self._release.enter_context(library.discovered_devices(sdk))
        infos = [library.describe(descriptor) for descriptor in descriptors]
        self.info = choose_camera(infos, serial, "IDS", library.CONNECT)
        descriptor = descriptors[infos.index(self.info)]
        self._release.callback(self._drop_handles)
        self._device: Any = library.open_device(sdk, descriptor)
        nodes = self._nodes = IdsNodes(sdk, self._device.RemoteDevice().NodeMaps()[0])
        pixel_format = setup.configure_raw(nodes)
        stream = self._device.DataStreams()[0].OpenDataStream()
        self._stream = IdsStream(sdk, stream, nodes, pixel_format, self._clock)
        self._release.callback(self._stream.stop)

        selectors = nodes.choices("GainSelector")
        self._master_gain = nodes.first_choice("GainSelector", setup.MASTER_GAINS)
        self._has_second_stage = {"AnalogAll", "DigitalAll"} <= set(selectors)
        self._colour_gains = next(
            (names for names in _COLOUR_GAINS if set(names) <= set(selectors)), ()
        )
        self._select_gain(self._master_gain)
        setup.write_exposure_time(nodes, 60e6)  # shows the longest that any frame rate allows
        width_px, height_px = nodes.sensor_size_px()
        self.limits = CameraLimits(
            width_px, height_px, nodes.bounds("ExposureTime"), nodes.bounds("Gain")
        )
        self.sensor = SensorFormat(
            bayer=pixel_format.bayer,
            black_dn=nodes.read("BlackLevel") if nodes.has("BlackLevel") else 0.0,
            white_dn=2**pixel_format.bits - 1,
        )
        self.exposure = Exposure(exposure_us=20_000)
        self.set_region(Region(left_px=0, top_px=0, width_px=width_px, height_px=height_px))

    def set_region(self, region: Region) -> None:
        self.limits.require_inside(region)
        with self._translating_errors():
            self._stream.stop()
            self._read_out = self._nodes.place_region(region)
        self.region = region
        self.set_exposure(self.exposure)  # the exposure's grid and limits move with the region

    def set_exposure(self, exposure: Exposure) -> Exposure:
        with self._translating_errors():
            setup.write_exposure_time(self._nodes, exposure.exposure_us)
            gains = [*zip(self._colour_gains, exposure.white_balance, strict=False)]
            if self._has_second_stage:
                gains.append(("DigitalAll", 1.0))
            for selector, gain in (*gains, (self._master_gain, exposure.gain)):
                self._select_gain(selector)
                self._nodes.write_nearest("Gain", gain)
            return self._read_exposure()

    def grab(self, control: RunControl = NO_CONTROL) -> RawFrame:
        with self._translating_errors():
            # The SDK may reconnect to a camera that restarted, without a word.
            if self._nodes.read("TriggerMode") != "On":
                raise DeviceLostError("The camera restarted, and lost its settings.", RECONNECT)
            exposure_s = self.exposure.exposure_us / 1e6
            if self._exposure_changed:  # the first frame after a change may have the old values
                self._stream.grab(exposure_s, control)
                self._exposure_changed = False
            frame = self._stream.grab(exposure_s, control)
        assert frame.pixels is not None
        reported = self.exposure.model_copy(
            update={
                "exposure_us": frame.exposure_us or self.exposure.exposure_us,
                "gain": frame.gain or self.exposure.gain,
            }
        )
        pixels = np.ascontiguousarray(crop(frame.pixels, self._read_out, self.region), np.uint16)
        if pixels.shape != self.region.shape:
            raise TransientDeviceError("The camera sent a frame of another size than was set.")
        return RawFrame(pixels, frame.frame_id, frame.time_ns, reported)

    def run_automatics(self, control: RunControl = NO_CONTROL) -> bool:
        with self._translating_errors():
            if not all("Once" in self._nodes.choices(name) for name in AUTOMATICS):
                return False
            deadline_s = self._clock.now_s() + AUTOMATICS_TIMEOUT_S
            try:
                # They never lower the frame rate, and would raise the gain instead.
                longest_us = max(AUTOMATICS_LONGEST_US, self.exposure.exposure_us)
                setup.make_room_for_exposure(self._nodes, longest_us)
                for name in AUTOMATICS:
                    self._nodes.send(name, "Once")
                for _ in range(AUTOMATICS_FRAMES):  # they adapt only while frames are taken
                    with contextlib.suppress(TransientDeviceError):
                        self._stream.grab(self._nodes.read("ExposureTime") / 1e6, control)
                    if all(self._nodes.read(name) == "Off" for name in AUTOMATICS):
                        return True
                    if self._clock.now_s() > deadline_s:
                        break
                return False
            finally:
                for name in AUTOMATICS:
                    self._nodes.write(name, "Off")
                self.set_exposure(self._read_exposure())

    def count_untriggered_frames(self, duration_s: float, control: RunControl = NO_CONTROL) -> int:
        self.grab(control)
        with self._translating_errors():
            return len(self._stream.drain(duration_s, control))

    def readback(self) -> dict[str, str]:
        with self._translating_errors():
            return setup.describe_features(self._nodes) | {
                "Minimum buffers": str(self._stream.min_buffers),
                "Frames checked against the camera's clock": str(self._stream.clock_is_latched),
            }

    def close(self) -> None:
        self._closed = True
        with contextlib.suppress(self._sdk.Exception):
            self._release.close()

    def _drop_handles(self) -> None:
        """The SDK closes a device when its last handle goes, which must precede the library."""
        for name in ("_stream", "_nodes", "_device"):
            vars(self).pop(name, None)

    def _select_gain(self, selector: str | None) -> None:
        if selector:
            self._nodes.write("GainSelector", selector)

    def _read_gain(self, selector: str | None) -> float:
        self._select_gain(selector)
        return self._nodes.read("Gain")

    def _read_exposure(self) -> Exposure:
        gains = [self._read_gain(selector) for selector in self._colour_gains]
        second_stage = self._read_gain("DigitalAll") if self._has_second_stage else 1.0
        gains.append(second_stage * self._read_gain(self._master_gain))
        exposure_us = self._nodes.read("ExposureTime")
        if not math.isfinite(exposure_us) or min(exposure_us, *gains) <= 0:
            raise DeviceError(f"The camera reports an exposure of {exposure_us} µs, gains {gains}.")
        red, green, blue = gains[:-1] or (1.0, 1.0, 1.0)
        self.exposure = Exposure(
            exposure_us=exposure_us, gain=gains[-1], white_balance=(red, green, blue)
        )
        self._exposure_changed = True
        return self.exposure

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        if self._closed:
            raise DeviceLostError("The camera is closed.", RECONNECT)
        try:
            yield
        except self._sdk.IOException as error:
            raise DeviceLostError("The camera no longer answers.", RECONNECT) from error
        except self._sdk.TimeoutException as error:
            raise TransientDeviceError("The camera was slow to answer.", RECONNECT) from error
        except self._sdk.Exception as error:
            cause = f"The camera refused a request ({error})."
            raise DeviceError(cause, remedies.SELF_TEST) from error
