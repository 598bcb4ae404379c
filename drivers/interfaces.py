"""What a procedure may ask of a camera, a polarizer mount and the rig."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from ..core.control import NO_CONTROL, RunControl
from ..core.errors import InputError
from ..core.frames import DeviceInfo, Exposure, RawFrame, Region, SensorFormat
from ..core.rig import FrameSet
from ..core.settings import CameraSettings, RigSettings

DeviceT = TypeVar("DeviceT", bound="Device")


class Device(ABC):
    """Open once it is built. Every wait has a deadline, and ends when its control is cancelled."""

    info: DeviceInfo

    @abstractmethod
    def readback(self) -> dict[str, str]:
        """The device's own account of its settings, for captures and reports."""

    @abstractmethod
    def close(self) -> None:
        """Release the device. Never raises, and may be called again."""

    def __enter__(self: DeviceT) -> DeviceT:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(frozen=True)
class CameraLimits:
    sensor_width_px: int
    sensor_height_px: int
    exposure_us: tuple[float, float]
    gain: tuple[float, float]

    def region_for(self, settings: CameraSettings) -> Region:
        """The region that the settings ask for, centred unless they place it."""
        spare_x = max(self.sensor_width_px - settings.width_px, 0)
        spare_y = max(self.sensor_height_px - settings.height_px, 0)
        return Region(
            left_px=spare_x // 4 * 2 if settings.left_px is None else settings.left_px,
            top_px=spare_y // 4 * 2 if settings.top_px is None else settings.top_px,
            width_px=settings.width_px,
            height_px=settings.height_px,
        )

    def rig_region_for(self, settings: RigSettings) -> Region:
        width_px = settings.width_px or self.sensor_width_px
        height_px = settings.height_px or self.sensor_height_px
        return self.region_for(CameraSettings(width_px=width_px, height_px=height_px))

    def require_inside(self, region: Region) -> None:
        if (
            region.left_px + region.width_px > self.sensor_width_px
            or region.top_px + region.height_px > self.sensor_height_px
        ):
            raise InputError(
                f"A region of {region.width_px} × {region.height_px} px at ({region.left_px}, "
                f"{region.top_px}) does not fit on the camera's sensor of {self.sensor_width_px} × "
                f"{self.sensor_height_px} px.",
                "Make it smaller, or move it.",
            )


class Camera(Device):
    """Delivers linear raw Bayer frames, one for each request, with every automatic off."""

    limits: CameraLimits
    sensor: SensorFormat
    region: Region
    exposure: Exposure

    @abstractmethod
    def set_region(self, region: Region) -> None:
        """Frames then show exactly this region. Raises `InputError` if it is off the sensor."""

    @abstractmethod
    def set_exposure(self, exposure: Exposure) -> Exposure:
        """Set the nearest values that the camera allows, and return them as read back."""

    @abstractmethod
    def grab(self, control: RunControl = NO_CONTROL) -> RawFrame:
        """A complete frame exposed after this call began, or `TransientDeviceError`."""

    def run_automatics(self, control: RunControl = NO_CONTROL) -> bool:
        """Let the camera choose exposure, gain and white balance, then freeze them.

        False means that it has no automatics, or that they did not converge.
        """
        return False

    def count_untriggered_frames(self, duration_s: float, control: RunControl = NO_CONTROL) -> int:
        """How many frames arrive unasked in this time; a sound camera sends none."""
        return 0


class Rotator(Device):
    """Turns the polarizer. Angles are the mount's own, in degrees from its home."""

    repeated_moves = 0
    """How many moves have had to be sent again."""

    @property
    @abstractmethod
    def angle_deg(self) -> float | None:
        """Where it last reported to be, without asking it; None unless that counts from home."""

    @abstractmethod
    def home(self, control: RunControl = NO_CONTROL) -> None:
        """Find zero afresh."""

    @abstractmethod
    def move_to(self, angle_deg: float, control: RunControl = NO_CONTROL) -> float:
        """Return the angle reached, once the mount has confirmed it, homing first if need be."""

    @abstractmethod
    def confirm_angle(self, control: RunControl = NO_CONTROL) -> None:
        """Raise `TransientDeviceError` unless the mount has stood still since its last move."""


class Rig(Device):
    """Three cameras that fire together, with linear raw output. Threes are left, middle, right."""

    cameras: tuple[DeviceInfo, ...]
    limits: CameraLimits
    sensor: SensorFormat
    """That of shots; every set also carries its own."""
    region: Region
    exposures: tuple[Exposure, ...]
    refused_sets = 0
    """How many sets were short, incomplete or spread too wide."""

    @abstractmethod
    def set_region(self, region: Region) -> None:
        """Frames then show exactly this region. Raises `InputError` if it is off the sensor."""

    @abstractmethod
    def set_exposures(self, exposures: Sequence[Exposure]) -> tuple[Exposure, ...]:
        """Set the nearest values that the cameras allow, and return them as read back.

        They change together: no later set has an old exposure beside a new one. Colour gains
        stay at 1.
        """

    @abstractmethod
    def shoot(self, control: RunControl = NO_CONTROL) -> FrameSet:
        """The 16-bit frames of one trigger after this call began, or `TransientDeviceError`."""

    @abstractmethod
    def preview(self, control: RunControl = NO_CONTROL) -> FrameSet:
        """The newest whole 8-bit set of a stream, which starts if need be and ends with a shot.

        No set comes twice. Raises `TransientDeviceError` if no whole one arrives in time.
        """

    @abstractmethod
    def measure_start_offsets(self, control: RunControl = NO_CONTROL) -> tuple[float, ...]:
        """For the self-test: fire once, and give each exposure's start after the primary's in
        microseconds, however far apart they are. `TransientDeviceError` if a frame is missing.
        """

    @abstractmethod
    def link_speeds(self) -> tuple[str, ...]:
        """As the cameras name them; a sound link is "SuperSpeed"."""
