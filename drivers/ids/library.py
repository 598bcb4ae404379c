"""Loading `ids_peak`, and finding cameras with it."""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from typing import Any

from ...core.errors import DeviceNotFoundError, SdkMissingError
from ...core.frames import DeviceInfo

INSTALL_SDK = (
    "Install the IDS peak SDK with its USB3 transport layer, then log in again so that "
    "GENICAM_GENTL64_PATH is set."
)
CONNECT = "Plug it into a USB 3 port; on Linux, also install the SDK's udev rules."


def import_sdk() -> Any:
    try:
        return importlib.import_module("ids_peak.ids_peak")
    except (ImportError, OSError) as error:
        remedy = (
            "IDS makes none for macOS: capture on Windows or Linux."
            if sys.platform == "darwin"
            else 'Run pip install ".[ids]" in the stokeslab folder.'
        )
        raise SdkMissingError(
            f"The camera's Python package ids-peak does not load ({error}).", remedy
        ) from error


@contextlib.contextmanager
def discovered_devices(sdk: Any) -> Iterator[list[Any]]:
    """The device descriptors, which are good until the library closes with this context."""
    sdk.Library.Initialize()
    try:
        manager = sdk.DeviceManager.Instance()
        try:
            manager.Update()
        except sdk.CTILoadingException as error:
            raise SdkMissingError(
                f"An IDS transport layer does not load ({error}).", INSTALL_SDK
            ) from error
        except sdk.NotFoundException:
            pass  # the variable is unset, which the next lines report
        if len(manager.Systems()) == 0:
            raise SdkMissingError("The IDS peak SDK's camera driver is not installed.", INSTALL_SDK)
        yield list(manager.Devices())
    finally:
        sdk.Library.Close()


def describe(descriptor: Any) -> DeviceInfo:
    return DeviceInfo(
        model=descriptor.ModelName(),
        serial=descriptor.SerialNumber(),
        firmware=descriptor.Version(),
    )


def open_device(sdk: Any, descriptor: Any) -> Any:
    with contextlib.suppress(sdk.BadAccessException):  # it may be taken after all
        if descriptor.IsOpenable(sdk.DeviceAccessType_Control):
            return descriptor.OpenDevice(sdk.DeviceAccessType_Control)
    raise DeviceNotFoundError(
        f"The camera {descriptor.SerialNumber()} is in use, or access to it is denied.",
        "Close IDS peak Cockpit and any other stokeslab; on Linux, check the udev rules.",
    )
