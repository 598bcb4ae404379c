"""The types that every part of stokeslab shares."""

from .capture import SceneDescription, Simulation, SweepHeader
from .control import RunControl
from .errors import (
    CancelledError,
    ConnectError,
    DeviceError,
    DeviceLostError,
    DeviceNotFoundError,
    InputError,
    SdkMissingError,
    StokeslabError,
    StorageError,
    TransientDeviceError,
)
from .findings import Finding
from .frames import DeviceInfo, Exposure, RawFrame, Region, SensorFormat
from .maps import Maps
from .settings import Settings
from .stack import Stack, StackInfo
from .version import VERSION

__all__ = [
    "VERSION",
    "CancelledError",
    "ConnectError",
    "DeviceError",
    "DeviceInfo",
    "DeviceLostError",
    "DeviceNotFoundError",
    "Exposure",
    "Finding",
    "InputError",
    "Maps",
    "RawFrame",
    "Region",
    "RunControl",
    "SceneDescription",
    "SdkMissingError",
    "SensorFormat",
    "Settings",
    "Simulation",
    "Stack",
    "StackInfo",
    "StokeslabError",
    "StorageError",
    "SweepHeader",
    "TransientDeviceError",
]
