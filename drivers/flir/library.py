"""Loading `PySpin`, holding its system open, and putting its errors into words."""

import gc
import importlib
import importlib.util
import logging
import sys
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ...core import remedies
from ...core.errors import (
    DeviceError,
    DeviceLostError,
    DeviceNotFoundError,
    SdkMissingError,
    TransientDeviceError,
)
from ...core.frames import DeviceInfo
from .nodes import FlirNodes

log = logging.getLogger(__name__)
ResultT = TypeVar("ResultT")

RECONNECT = "Check its USB cable, then connect again."
INSTALL_SDK = (
    "Download the Spinnaker SDK (4.2 or later) and the PySpin wheel of the same release from "
    "Teledyne, install the SDK, then pip install the wheel."
)
_WRONG_PACKAGE = "The package 'pyspin' on PyPI is an unrelated spinner: run pip uninstall pyspin."


def import_sdk() -> Any:
    try:
        sdk = importlib.import_module("PySpin")
    # A build for another NumPy fails with any of the last three.
    except (ImportError, OSError, AttributeError, RuntimeError, ValueError) as error:
        raise SdkMissingError(
            f"The FLIR cameras' Python package PySpin does not load ({error}).",
            _install_advice(error),
        ) from error
    if not hasattr(sdk, "SpinnakerException"):
        raise SdkMissingError(
            "What loads as PySpin is not Teledyne's package.", f"{_WRONG_PACKAGE} {INSTALL_SDK}"
        )
    return sdk


def _install_advice(error: Exception) -> str:
    if "numpy" in str(error).lower() or "_ARRAY_API" in str(error):
        other = "numpy>=2" if np.__version__.startswith("1.") else "numpy<2"
        return (
            f"This PySpin was built for another NumPy than {np.__version__}: run pip install "
            f'"{other}" opencv-contrib-python-headless.'
        )
    advice = [INSTALL_SDK]
    if not (isinstance(error, ModuleNotFoundError) and error.name == "PySpin"):
        advice.append("On Linux and macOS it also needs libusb and the FFmpeg that its notes name.")
    elif importlib.util.find_spec("pyspin"):
        advice.insert(0, _WRONG_PACKAGE)
    if sys.version_info[:2] not in ((3, 10), (3, 12)):
        advice.append(f"Its wheels are for Python 3.10 and 3.12; this is 3.{sys.version_info[1]}.")
    return " ".join(advice)


def guarded(sdk: Any, subject: str, action: Callable[[], ResultT]) -> ResultT:
    """Run SDK calls so that no error that leaves them holds one of the SDK's objects.

    A camera that lives on in a traceback keeps the system from being released, so the SDK's
    exception is not chained, and other tracebacks lose their variables.
    """
    try:
        return action()
    except sdk.SpinnakerException as error:
        code, text = error.errorcode, str(error)
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)
        raise
    raise _translated(sdk, subject, code, text)


def _translated(sdk: Any, subject: str, code: int, text: str) -> DeviceError:
    if code in (
        sdk.SPINNAKER_ERR_NOT_INITIALIZED,
        sdk.SPINNAKER_ERR_INVALID_HANDLE,
        sdk.SPINNAKER_ERR_IO,
    ):
        return DeviceLostError(f"{subject} no longer answers ({text}).", RECONNECT)
    if code in (sdk.SPINNAKER_ERR_ACCESS_DENIED, sdk.SPINNAKER_ERR_RESOURCE_IN_USE):
        return DeviceNotFoundError(
            f"{subject} is in use, or access to it is denied ({text}).",
            "Close SpinView and any other stokeslab; on Linux, join the group flirimaging.",
        )
    if code in (sdk.SPINNAKER_ERR_TIMEOUT, sdk.SPINNAKER_ERR_ABORT):
        return TransientDeviceError(f"{subject} was slow to answer ({text}).", "Try again.")
    return DeviceError(f"{subject} refused a request ({text}).", remedies.SELF_TEST)


class Spinnaker:
    """The SDK's system and its list of cameras. Every camera must be dropped before `close`."""

    def __init__(self) -> None:
        self.sdk = import_sdk()
        self._system: Any = None
        self._list: Any = None
        self.cameras: list[DeviceInfo] = []
        self.version = ""
        try:
            guarded(self.sdk, "Spinnaker", self._open)
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        self._system = self.sdk.System.GetInstance()
        version = self._system.GetLibraryVersion()
        self.version = f"{version.major}.{version.minor}.{version.type}.{version.build}"
        self._list = self._system.GetCameras()
        self.cameras = [self._describe(index) for index in range(self._list.GetSize())]

    def _describe(self, index: int) -> DeviceInfo:
        camera = self._list.GetByIndex(index)
        nodes = FlirNodes(self.sdk, camera.GetTLDeviceNodeMap(), "A FLIR camera")
        model, serial, firmware = (
            nodes.text(name) if nodes.has(name) else ""
            for name in ("DeviceModelName", "DeviceSerialNumber", "DeviceVersion")
        )
        return DeviceInfo(model=model, serial=serial, firmware=firmware)

    def handle(self, info: DeviceInfo) -> Any:
        return self._list.GetByIndex(self.cameras.index(info))

    def close(self) -> None:
        """Release the SDK. Never raises, and may be called again."""
        try:
            guarded(self.sdk, "Spinnaker", self._release)
        except DeviceError as error:
            log.warning("%s Restart stokeslab if the cameras do not open again.", error.cause)
        self._system = self._list = None

    def _release(self) -> None:
        if self._list is not None:
            self._list.Clear()
            self._list = None
        if self._system is not None:
            if self._system.IsInUse():
                gc.collect()  # a camera may linger in a reference cycle
            self._system.ReleaseInstance()
