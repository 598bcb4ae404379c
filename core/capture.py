"""What a capture file, of a sweep or of a shot, says about itself."""

import uuid
from typing import Literal

from pydantic import Field

from .calibration import RigCalibration, SweepCalibration
from .control import now_utc
from .findings import Finding
from .formats import Format, only_added
from .frames import DeviceInfo, Exposure, Region, SensorFormat
from .model import Model
from .settings import MAX_SIDE_PX, RecordedSettings
from .version import VERSION

Ending = Literal["unfinished", "completed", "cancelled", "failed"]
"""`unfinished` stands while the sweep runs, and stays if its process is killed."""


class SceneDescription(Model):
    """`object` identifies the physical thing, so that all its poses can share one data split."""

    collection: str = Field(default="", max_length=200)
    object: str = Field(default="", max_length=200)
    pose: str = Field(default="", max_length=200)
    operator: str = Field(default="", max_length=200)
    notes: str = Field(default="", max_length=20_000)


class Faults(Model):
    """What goes wrong in a simulated sweep, and how strongly."""

    wander_px: float = Field(default=0, ge=0, le=20)
    """The radius of the circle that a wedged polarizer moves the image round."""
    drift: float = Field(default=0, gt=-1, le=1)
    """The lamp's steady change from the first frame to the last."""
    flicker: float = Field(default=0, ge=0, le=0.25)
    """The standard deviation of the lamp from frame to frame."""
    moved_px: float = Field(default=0, ge=0, le=100)
    """How far one of the balls jumps during the sweep."""
    shadow: float = Field(default=0, ge=0, le=1)
    """The depth of a shadow that passes over part of the scene."""
    spoiled: float = Field(default=0, ge=0, le=1)
    """How much something in front of the lens darkens part of one frame."""
    repeated_frames: int = Field(default=0, ge=0)
    """How many times the camera sends its last frame again."""
    slip: float = Field(default=0, ge=0, le=1)
    """The share of the mount's turn that the polarizer loses; at 1 it stands still."""
    compression: float = Field(default=0, ge=-0.45, le=0.45)
    """How far the sensor's response falls short of linear at white."""
    rgb_shift_px: float = Field(default=0, ge=0, le=100)
    """How far removing the polarizer nudges the camera."""
    rgb_polarized: float = Field(default=0, ge=0, le=1)
    """The share of the lens that the removed polarizer still covers."""
    lens_blur_px: float = Field(default=1.0, ge=0.3, le=10)
    """The lens's Gaussian blur, without which a part of a pixel's movement would mean nothing."""


class Simulation(Model):
    """Which simulated scene: `seed` arranges it, and it spans `size_px` pixels."""

    seed: int = Field(default=0, ge=0, lt=2**63)
    size_px: int = Field(default=2500, ge=16, le=MAX_SIDE_PX)
    faults: Faults | None = None


class CaptureHeader(Model):
    capture_id: str = Field(default_factory=lambda: str(uuid.uuid4()))
    created_utc: str = Field(default_factory=now_utc)
    software_version: str = VERSION
    region: Region
    sensor: SensorFormat
    camera_readback: dict[str, str]
    settings: RecordedSettings
    scene: SceneDescription
    simulation: Simulation | None


class SweepHeader(CaptureHeader):
    """The part of a sweep that is known before its first frame."""

    camera: DeviceInfo
    mount: DeviceInfo
    exposure: Exposure
    calibration: SweepCalibration | None = None
    """Its zero, sense and dark level are also those of `settings` and `sensor`."""

    @property
    def serials(self) -> tuple[str, ...]:
        return self.camera.serial, self.mount.serial

    @property
    def simulated(self) -> bool:
        return self.camera.simulated or self.mount.simulated


class FailedCheck(Model):
    """A daily check that the rig's calibration failed, and has not passed since."""

    taken_utc: str
    detail: str

    @property
    def finding(self) -> Finding:
        return Finding(
            code="daily-check-failed",
            severity="check",
            message=f"The rig failed its daily check on {self.taken_utc[:10]}, so its calibration "
            f"may not hold. {self.detail}",
            remedy="Put that right and repeat the check. Or calibrate again and, if the rig was "
            "not touched in between, reprocess the shot with the new calibration.",
        )


class ShotHeader(CaptureHeader):
    FORMAT = Format(only_added)

    cameras: tuple[DeviceInfo, ...]
    calibration: RigCalibration | None
    failed_check: FailedCheck | None = None

    def findings_under(self, calibration: RigCalibration | None) -> tuple[Finding, ...]:
        """A failed check stands against all but another calibration that was made since."""
        if (failed := self.failed_check) is None:
            return ()
        if calibration and self.calibration and calibration.digest != self.calibration.digest:
            return (failed.finding,) * (calibration.created_utc < failed.taken_utc)
        return (failed.finding,)

    @property
    def simulated(self) -> bool:
        return any(camera.simulated for camera in self.cameras)

    @property
    def serials(self) -> tuple[str, ...]:
        return tuple(camera.serial for camera in self.cameras)
