"""What a procedure may ask of a camera, a polarizer mount and the rig."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..core.control import NO_CONTROL, RunControl
from ..core.errors import DeviceError, InputError
from ..core.frames import DeviceInfo, Exposure, RawFrame, Region, SensorFormat
from ..core.rig import ROLES, FrameSet
from ..core.settings import CameraSettings, RigSettings

DeviceT = TypeVar("DeviceT", bound="Device")


class Device(ABC):
    """An open device, and a context manager that closes it.

    Every wait has a deadline, and ends early when its `control` is cancelled.
    """

    info: DeviceInfo
    """Its model and serial number, which captures record."""

    @abstractmethod
    def readback(self) -> dict[str, str]:
        """Read the device's settings by name, for captures and reports."""

    @abstractmethod
    def close(self) -> None:
        """Release the device. Never raises, and may be called again."""

    def __enter__(self: DeviceT) -> DeviceT:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(frozen=True)
class CameraLimits:
    """What a camera can be set to."""

    sensor_width_px: int
    """The width of the whole sensor."""
    sensor_height_px: int
    """The height of the whole sensor."""
    exposure_us: tuple[float, float]
    """The shortest and the longest exposure, in microseconds."""
    gain: tuple[float, float]
    """The least and the greatest gain, as factors."""

    def region_for(self, settings: CameraSettings) -> Region:
        """The region that the settings ask for, centred unless they place it.

        A centred side of the default length ends with the sensor, if that is smaller.
        """

        def span(start_px: int | None, length_px: int, sensor_px: int) -> tuple[int, int]:
            if length_px == CameraSettings().width_px and start_px is None:
                length_px = min(length_px, sensor_px // 2 * 2)
            spare_px = max(sensor_px - length_px, 0)
            return spare_px // 4 * 2 if start_px is None else start_px, length_px

        left_px, width_px = span(settings.left_px, settings.width_px, self.sensor_width_px)
        top_px, height_px = span(settings.top_px, settings.height_px, self.sensor_height_px)
        return Region(left_px=left_px, top_px=top_px, width_px=width_px, height_px=height_px)

    def rig_region_for(self, settings: RigSettings) -> Region:
        """The centred region that the rig's settings ask for; by default the whole sensor."""
        width_px = settings.width_px or self.sensor_width_px
        height_px = settings.height_px or self.sensor_height_px
        return self.region_for(CameraSettings(width_px=width_px, height_px=height_px))

    def require_inside(self, region: Region) -> None:
        """Raise `InputError` if the region does not fit on the sensor."""
        if (
            region.left_px + region.width_px > self.sensor_width_px
            or region.top_px + region.height_px > self.sensor_height_px
        ):
            raise InputError(
                f"A region of {region} does not fit on the camera's sensor of "
                f"{self.sensor_width_px} × {self.sensor_height_px} px.",
                "Make it smaller, or move it.",
            )


class _Imager(Device):
    limits: CameraLimits
    """The sensor's size, and the ranges of exposure and gain."""
    sensor: SensorFormat
    """The Bayer pattern, if any, and the black and white levels in counts, of recorded frames."""
    region: Region
    """The part of the sensor that frames show."""

    @abstractmethod
    def set_region(self, region: Region) -> None:
        """Make frames show exactly this region. Raises `InputError` if it is off the sensor."""


class Camera(_Imager):
    """A camera that gives one linear raw frame for each request, with every automatic off."""

    exposure: Exposure
    """The exposure and gains that are set, as read back."""

    @abstractmethod
    def set_exposure(self, exposure: Exposure) -> Exposure:
        """Set the nearest values that the camera allows, and return them as read back."""

    @abstractmethod
    def grab(self, control: RunControl = NO_CONTROL) -> RawFrame:
        """Take an (H, W) uint16 frame, exposed after this call began.

        Raises `TransientDeviceError` if it is missing or incomplete.
        """

    def run_automatics(self, control: RunControl = NO_CONTROL) -> bool:
        """Let the camera choose exposure, gain and white balance, then freeze them.

        False means that it has no automatics, or that they did not converge.
        """
        return False

    def count_untriggered_frames(self, duration_s: float, control: RunControl = NO_CONTROL) -> int:
        """Count the frames that arrive without a trigger in `duration_s`; there should be none."""
        return 0


def grab_checked(camera: Camera, control: RunControl = NO_CONTROL) -> RawFrame:
    """Grab a frame, and refuse one of a plug-in's that could not be stored as it is."""
    return checked_frame(camera, camera.grab(control))


def checked_frame(
    device: _Imager, frame: object, dtypes: tuple[str, ...] = ("uint16", "uint8")
) -> RawFrame:
    """What a driver gave, if it is a mosaic of the device's region and of one of these types."""
    if not isinstance(frame, RawFrame) or not isinstance(frame.pixels, np.ndarray):
        raise wrong_result(device, f"a {type(frame).__name__}", "a RawFrame with a NumPy array")
    shape, dtype = frame.pixels.shape, frame.pixels.dtype
    if shape != device.region.shape or dtype.name not in dtypes:
        due = f"a {dtypes[0]} mosaic of shape {device.region.shape}"
        raise wrong_result(device, f"a {dtype} frame of shape {shape}", due)
    return frame


def checked_set(rig: "Rig", taken: object, dtype: str = "uint16") -> FrameSet:
    """What a driver gave, if it is three mosaics of the rig's region and of this type."""
    if not isinstance(taken, FrameSet):
        raise wrong_result(rig, f"a {type(taken).__name__}", "a FrameSet")
    if len(taken.frames) != len(ROLES):
        raise wrong_result(rig, f"a set of {len(taken.frames)} frames", "a set of three")
    for frame in taken.frames:
        checked_frame(rig, frame, (dtype,))
    return taken


def wrong_result(device: Device, given: str, due: str) -> DeviceError:
    return DeviceError(
        f"The driver of the {device.info.model} gave {given}, where {due} is due.",
        "Report this to the driver's author.",
    )


class Rotator(Device):
    """A mount that turns the polarizer. Angles are its own, in degrees from its home position."""

    repeated_moves = 0
    """How many moves have had to be sent again."""
    is_turned_by_hand = False
    """If so, a sweep asks a person for each angle before `move_to`, and asks for few."""

    @property
    @abstractmethod
    def angle_deg(self) -> float | None:
        """The angle that the mount last reported; None until it is homed, or if zero is lost."""

    @abstractmethod
    def home(self, control: RunControl = NO_CONTROL) -> None:
        """Drive to the home position, which sets zero anew."""

    @abstractmethod
    def move_to(self, angle_deg: float, control: RunControl = NO_CONTROL) -> float:
        """Turn to an angle, homing first if need be, and return the one that the mount confirms."""

    @abstractmethod
    def confirm_angle(self, control: RunControl = NO_CONTROL) -> None:
        """Raise `TransientDeviceError` unless the mount has stood still since its last move."""


class Rig(_Imager):
    """Three cameras that fire together, with linear raw output. Tuples are left, middle, right."""

    cameras: tuple[DeviceInfo, ...]
    """Each camera's model and serial number."""
    exposures: tuple[Exposure, ...]
    """Each camera's exposure and gain, as read back."""
    refused_sets = 0
    """How many sets were refused because a frame was missing, incomplete or out of step."""

    @abstractmethod
    def set_exposures(self, exposures: Sequence[Exposure]) -> tuple[Exposure, ...]:
        """Set the nearest values that the cameras allow, and return them as read back.

        They change together: no later set has an old exposure beside a new one. Colour gains
        stay at 1.
        """

    @abstractmethod
    def shoot(self, control: RunControl = NO_CONTROL) -> FrameSet:
        """Fire once for three (H, W) uint16 frames, or raise `TransientDeviceError`."""

    @abstractmethod
    def preview(self, control: RunControl = NO_CONTROL) -> FrameSet:
        """The newest three (H, W) uint8 frames of a live stream, never the same ones twice.

        The stream starts if need be, and a shot ends it.
        Raises `TransientDeviceError` if no whole set arrives in time.
        """

    @abstractmethod
    def measure_start_offsets(self, control: RunControl = NO_CONTROL) -> tuple[float, ...]:
        """For the self-test: fire once, and give each exposure's start after the primary's in
        microseconds, however far apart they are. `TransientDeviceError` if a frame is missing.
        """

    def link_speeds(self) -> tuple[str, ...]:
        """Each camera's name for the speed of its link, such as "SuperSpeed" for USB 3."""
        return ("Unknown",) * len(self.cameras)
