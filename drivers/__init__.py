"""Cameras and polarizer mounts, real and simulated, and what a plug-in needs to add its own."""

from typing import TYPE_CHECKING

from ..core.public_names import on_first_use

if TYPE_CHECKING:
    from ..core.control import NO_CONTROL
    from .basler.camera import BaslerCamera
    from .driver import (
        CameraDriver,
        MountDriver,
        OperatorDriver,
        RigDriver,
        SerialPort,
        TurntableDriver,
    )
    from .ell14.mount import Ell14
    from .flir.rig import FlirRig
    from .flir.single import FlirSweepCamera
    from .hand import HandMount
    from .ids.camera import IdsCamera
    from .interfaces import Camera, CameraLimits, Rig, Rotator
    from .simulated.bench import SimulatedBench
    from .simulated.ell14_emulator import MountFault
    from .simulated.rig import SimulatedRig
else:
    __getattr__, __dir__ = on_first_use(__name__)

__all__ = [
    "NO_CONTROL",
    "BaslerCamera",
    "Camera",
    "CameraDriver",
    "CameraLimits",
    "Ell14",
    "FlirRig",
    "FlirSweepCamera",
    "HandMount",
    "IdsCamera",
    "MountDriver",
    "MountFault",
    "OperatorDriver",
    "Rig",
    "RigDriver",
    "Rotator",
    "SerialPort",
    "SimulatedBench",
    "SimulatedRig",
    "TurntableDriver",
]
