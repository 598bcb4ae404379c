"""Drivers: what stokeslab knows about one make of device before any is open.

A lab's package subclasses the one for its kind of device; see docs/plug-ins.md.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from ..core.checks import Check
from ..core.control import Clock, RunControl
from ..core.frames import DeviceInfo
from ..core.operator import Operator
from ..core.settings import (
    CameraSettings,
    DeviceSettings,
    MountSettings,
    OperatorSettings,
    OptionValue,
    RigSettings,
    TurntableSettings,
)
from .interfaces import Camera, Device, Rig, Rotator
from .usb import RAISE_USB_MEMORY

DeviceT = TypeVar("DeviceT", bound=Device | Operator)
SettingsT = TypeVar("SettingsT", bound=DeviceSettings)

Confirm = Callable[[str], bool]
"""Asks for something to be done by hand; False leaves that part of a self-test out."""


@dataclass(frozen=True)
class SerialPort:
    """A port that a mount may be on."""

    name: str
    """As the setting `mount.port` takes it, such as COM3."""
    description: str
    """The operating system's words for it."""
    may_be_mount: bool
    """Whether its USB id is that of the mount's interface board, which other devices may share."""


class Driver(ABC, Generic[DeviceT, SettingsT]):
    """One make of device. A subclass needs only `title` and `open`."""

    device_type: ClassVar[type[Device | Operator]]
    title: ClassVar[str]
    """The make's name in the window and in reports, such as "IDS camera"."""
    default_options: ClassVar[Mapping[str, OptionValue]] = {}
    """The make's own settings, by lower-case name. Each must keep the type of its default."""
    sdk_modules: ClassVar[tuple[str, ...]] = ()
    """Modules to import before Qt on Windows, where they can fail after its older C++ runtime."""
    usb_memory_mb: ClassVar[int] = 0
    """How many megabytes Linux must allow for USB transfers of full-size frames."""
    usb_memory_remedy: ClassVar[str] = RAISE_USB_MEMORY
    """What to tell a user whose limit is lower."""

    @abstractmethod
    def open(self, settings: SettingsT, options: Mapping[str, Any], control: RunControl) -> DeviceT:
        """Open the device that this section of the settings names, or raise a `DeviceError`.

        `options` holds every key of `default_options`, with the settings' value if they give one.
        """

    def diagnose(self) -> Iterable[Check]:
        """Report what is installed and connected, without opening a device."""
        return ()

    def diagnose_chosen(self) -> Iterable[Check]:
        """In place of `diagnose`, if the settings choose this make. It may search a network."""
        return self.diagnose()

    def self_test(self, device: DeviceT, confirm: Confirm, clock: Clock) -> Iterable[Check]:
        """Test what is particular to this make, beside the checks that every device gets.

        `confirm(instruction)` asks for a hand at the bench, and returns whether it was given.
        """
        return ()


class _CameraMake(Driver[DeviceT, SettingsT]):
    def find(self) -> Sequence[DeviceInfo] | None:
        """List the connected cameras without opening one; None if this make cannot tell."""
        return None

    def diagnose(self) -> Iterable[Check]:
        """Report each camera that `find` gives."""
        return self.report(self.find(), "Check its cable and its port.")

    def report(self, cameras: Sequence[DeviceInfo] | None, remedy: str) -> Iterable[Check]:
        """A check for each of the cameras, or else one that says, with `remedy`, that none is."""
        for camera in cameras or ():
            detail = f"{camera.model}, serial {camera.serial}"
            yield Check(name=self.title, status="ok", detail=detail)
        if cameras is not None and not cameras:
            detail = "The SDK works, but finds no camera."
            yield Check(name=self.title, status="absent", detail=detail, remedy=remedy)


class CameraDriver(_CameraMake[Camera, CameraSettings]):
    """A make of sweep camera, for the entry point group `stokeslab.cameras`."""

    device_type = Camera


class RigDriver(_CameraMake[Rig, RigSettings]):
    """A make of three-camera rig, for the entry point group `stokeslab.rigs`."""

    device_type = Rig


class MountDriver(Driver[Rotator, MountSettings]):
    """A make of rotation mount, for the entry point group `stokeslab.mounts`."""

    device_type = Rotator

    def find(self) -> Sequence[SerialPort] | None:
        """List the ports that it could be on, sending nothing to any; None if it needs no port."""
        return None


class TurntableDriver(Driver[Rotator, TurntableSettings]):
    """A make of turntable, for the entry point group `stokeslab.turntables`."""

    device_type = Rotator


class OperatorDriver(Driver[Operator, OperatorSettings]):
    """A lamp or a polarizer changer, for the entry point group `stokeslab.operators`."""

    device_type = Operator
