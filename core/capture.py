"""What a sweep's capture file says about itself."""

from typing import Literal

from pydantic import Field

from .frames import DeviceInfo, Exposure, Region, SensorFormat
from .model import Model
from .settings import MAX_SIDE_PX, Settings

Ending = Literal["unfinished", "completed", "cancelled", "failed"]
"""`unfinished` stands while the sweep runs, and stays if its process is killed."""


class SceneDescription(Model):
    """`object` identifies the physical thing, so that all its poses can share one data split."""

    collection: str = Field(default="", max_length=200)
    object: str = Field(default="", max_length=200)
    pose: str = Field(default="", max_length=200)
    operator: str = Field(default="", max_length=200)
    notes: str = Field(default="", max_length=20_000)


class Simulation(Model):
    """Which simulated scene: `seed` arranges it, and it spans `size_px` pixels."""

    seed: int = Field(default=0, ge=0, lt=2**63)
    size_px: int = Field(default=2500, ge=16, le=MAX_SIDE_PX)


class SweepHeader(Model):
    """The part of a capture that is known before its first frame."""

    capture_id: str
    created_utc: str
    software_version: str
    camera: DeviceInfo
    mount: DeviceInfo
    region: Region
    sensor: SensorFormat
    exposure: Exposure
    camera_readback: dict[str, str]
    settings: Settings
    scene: SceneDescription
    simulation: Simulation | None

    @property
    def simulated(self) -> bool:
        return self.camera.simulated or self.mount.simulated
