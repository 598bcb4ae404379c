"""The registry's entries for FLIR cameras: three as the rig, or one as the sweep's."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from ...core.checks import Check
from ...core.control import Clock, RunControl
from ...core.errors import StokeslabError
from ...core.frames import DeviceInfo
from ...core.rig import by_role
from ...core.settings import CameraSettings, OptionValue, RigSettings
from ..driver import CameraDriver, Confirm, RigDriver
from ..interfaces import Camera, Rig
from . import library
from .rig import FlirRig, usb_memory_needed_mb
from .single import FULL_LINK_MB_PER_S, FlirSweepCamera

OLD_SDK = "Install release 4.2 or later: older ones lose large frames on Linux 6.8 and later."


class FlirDriver(RigDriver):
    title = "FLIR camera"
    sdk_modules = ("PySpin",)
    usb_memory_mb = usb_memory_needed_mb(4096, 3000)

    def open(self, settings: RigSettings, options: Mapping[str, Any], control: RunControl) -> Rig:
        return FlirRig(settings)

    def find(self) -> list[DeviceInfo]:
        spinnaker = library.Spinnaker()
        spinnaker.close()
        return spinnaker.cameras

    def diagnose(self) -> Iterator[Check]:
        try:
            spinnaker = library.Spinnaker()
        except StokeslabError as error:
            yield Check.unavailable("PySpin", error)
            return
        spinnaker.close()
        detail = f"Spinnaker {spinnaker.version}"
        if tuple(map(int, spinnaker.version.split(".")[:2])) >= (4, 2):
            yield Check(name="PySpin", status="ok", detail=detail)
        else:
            yield Check(name="PySpin", status="warn", detail=detail, remedy=OLD_SDK)
        yield from super().diagnose()

    def self_test(self, device: Rig, confirm: Confirm, clock: Clock) -> Iterator[Check]:
        speeds = device.link_speeds()
        yield Check.judged(
            "Link speed",
            set(speeds) == {"SuperSpeed"},
            f"{by_role(speeds)}.",
            "Give each camera that is not at SuperSpeed a USB 3 port, or another cable.",
        )


class FlirCameraDriver(CameraDriver):
    title, sdk_modules = FlirDriver.title, FlirDriver.sdk_modules
    default_options: ClassVar[Mapping[str, OptionValue]] = {
        "bandwidth_mb_per_s": FULL_LINK_MB_PER_S
    }
    usb_memory_mb = FlirDriver.usb_memory_mb // 3 + 1

    def open(
        self, settings: CameraSettings, options: Mapping[str, Any], control: RunControl
    ) -> Camera:
        return FlirSweepCamera(settings.serial, options["bandwidth_mb_per_s"])

    def find(self) -> list[DeviceInfo]:
        return FlirDriver().find()

    def diagnose(self) -> Iterator[Check]:
        """The rig's driver reports the SDK and the same cameras."""
        return iter(())

    def self_test(self, device: Camera, confirm: Confirm, clock: Clock) -> Iterator[Check]:
        assert isinstance(device, FlirSweepCamera)
        speed, remedy = device.link_speed(), "Give the camera a USB 3 port, or another cable."
        yield Check.judged("Camera's link", speed == "SuperSpeed", f"{speed}.", remedy)
