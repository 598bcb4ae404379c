"""Cameras and polarizer mounts, real and simulated, behind two small interfaces."""

from .ell14.mount import Ell14
from .ids.camera import IdsCamera
from .interfaces import Camera, CameraLimits, Rotator
from .simulated.bench import SimulatedBench
from .simulated.ell14_emulator import MountFault

__all__ = [
    "Camera",
    "CameraLimits",
    "Ell14",
    "IdsCamera",
    "MountFault",
    "Rotator",
    "SimulatedBench",
]
