"""The registry's entry for Basler cameras."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from ...core.checks import Check
from ...core.control import RunControl
from ...core.frames import DeviceInfo
from ...core.settings import CameraSettings, OptionValue
from ..driver import CameraDriver
from . import library
from .camera import BaslerCamera


class BaslerDriver(CameraDriver):
    title = "Basler camera"
    default_options: ClassVar[Mapping[str, OptionValue]] = {"pixel_format": ""}
    sdk_modules = ("pypylon.pylon",)
    usb_memory_mb = 200

    def open(
        self, settings: CameraSettings, options: Mapping[str, Any], control: RunControl
    ) -> BaslerCamera:
        return BaslerCamera(settings.serial, options["pixel_format"])

    def find(self, layers: Sequence[str] = (library.USB, library.GIGE)) -> list[DeviceInfo]:
        with library.discovered_devices(library.import_sdk(), layers) as found:
            return [library.describe(device) for _, device in found]

    def diagnose(self) -> Iterator[Check]:
        """Looking for GigE cameras broadcasts on the network, so that waits until it is wanted."""
        remedy = 'For one on GigE, set camera.driver = "basler".'
        yield from self.report(self.find([library.USB]), f"{library.how_to_connect()} {remedy}")

    def diagnose_chosen(self) -> Iterator[Check]:
        yield from self.report(self.find(), library.how_to_connect())
