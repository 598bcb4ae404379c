"""The registry's entry for IDS cameras."""

from collections.abc import Mapping
from typing import Any

from ...core.control import RunControl
from ...core.frames import DeviceInfo
from ...core.settings import CameraSettings
from ..driver import CameraDriver
from . import library
from .camera import IdsCamera


class IdsDriver(CameraDriver):
    title = "IDS camera"
    sdk_modules = ("ids_peak.ids_peak",)
    usb_memory_mb = 200
    usb_memory_remedy = "Run the IDS SDK's ids_set_usb_mem_size.sh, which raises it to 1000."

    def open(
        self, settings: CameraSettings, options: Mapping[str, Any], control: RunControl
    ) -> IdsCamera:
        return IdsCamera(settings.serial)

    def find(self) -> list[DeviceInfo]:
        with library.discovered_devices(library.import_sdk()) as descriptors:
            return [library.describe(descriptor) for descriptor in descriptors]
