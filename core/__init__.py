"""The types that every part of stokeslab shares."""

from typing import TYPE_CHECKING

from .public_names import on_first_use

if TYPE_CHECKING:
    from .calibration import CameraCalibration, RigCalibration, SweepCalibration
    from .capture import (
        Faults,
        Imperfections,
        SceneDescription,
        ShotHeader,
        Simulation,
        SweepHeader,
    )
    from .checks import Check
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
    from .rig import FrameSet, Views
    from .settings import Settings
    from .stack import Stack, StackInfo
    from .version import VERSION
else:
    __getattr__, __dir__ = on_first_use(__name__)

__all__ = [
    "VERSION",
    "CameraCalibration",
    "CancelledError",
    "Check",
    "ConnectError",
    "DeviceError",
    "DeviceInfo",
    "DeviceLostError",
    "DeviceNotFoundError",
    "Exposure",
    "Faults",
    "Finding",
    "FrameSet",
    "Imperfections",
    "InputError",
    "Maps",
    "RawFrame",
    "Region",
    "RigCalibration",
    "RunControl",
    "SceneDescription",
    "SdkMissingError",
    "SensorFormat",
    "Settings",
    "ShotHeader",
    "Simulation",
    "Stack",
    "StackInfo",
    "StokeslabError",
    "StorageError",
    "SweepCalibration",
    "SweepHeader",
    "TransientDeviceError",
    "Views",
]
