"""Cameras and polarizer mounts, real and simulated, behind three small interfaces."""

from .ell14.mount import Ell14
from .flir.rig import FlirRig
from .ids.camera import IdsCamera
from .interfaces import Camera, CameraLimits, Rig, Rotator
from .simulated.bench import SimulatedBench
from .simulated.ell14_emulator import MountFault
from .simulated.rig import SimulatedRig

__all__ = [
    "Camera",
    "CameraLimits",
    "Ell14",
    "FlirRig",
    "IdsCamera",
    "MountFault",
    "Rig",
    "Rotator",
    "SimulatedBench",
    "SimulatedRig",
]
