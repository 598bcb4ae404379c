"""What is installed and connected. Nothing here opens a device or sends a byte to a port."""

import importlib
import os
import platform
import re
from collections.abc import Callable, Iterator
from importlib import metadata

from ...core.checks import Check
from ...core.errors import DeviceError, SdkMissingError
from ...core.frames import DeviceInfo
from ...core.rig import ROLES
from ...core.settings import Settings
from ...core.version import VERSION
from ...drivers import usb
from ...drivers.ell14.ports import list_serial_ports
from ...drivers.flir import library as flir
from ...drivers.flir.rig import usb_memory_needed_mb
from ...drivers.ids.library import list_ids_cameras
from .sweep_selftest import failure

USB_MEMORY_NEEDED_MB = 200
RIG_USB_MEMORY_NEEDED_MB = usb_memory_needed_mb(4096, 3000)
FLIR_CAMERA = "FLIR camera"
_COMPILED_MODULES = ("numpy", "numba", "cv2", "h5py", "onnxruntime")


def diagnose(settings: Settings | None = None) -> list[Check]:
    pyspin = _pyspin()
    checks = [*diagnose_installation(), *_cameras("IDS camera", list_ids_cameras), pyspin]
    if pyspin.status != "absent":
        checks += _cameras(FLIR_CAMERA, flir.list_flir_cameras)
    return [*checks, *usb_memory(has_rig(settings or Settings(), checks)), *_ports()]


def has_rig(settings: Settings, diagnosis: list[Check]) -> bool:
    """Whether the settings name a camera of the rig, or enough for one are connected."""
    connected = sum(check.name == FLIR_CAMERA and check.status == "ok" for check in diagnosis)
    return any(settings.rig.serials) or connected >= len(ROLES)


def diagnose_installation() -> list[Check]:
    system = f"{VERSION}, Python {platform.python_version()}, {platform.platform()}"
    return [Check(name="stokeslab", status="ok", detail=system), _libraries(), _one_opencv()]


def _libraries() -> Check:
    required = [line for line in metadata.requires("stokeslab") or () if "extra ==" not in line]
    try:
        names = [re.split(r"[^\w.-]", line)[0] for line in required]
        versions = ", ".join(f"{name} {metadata.version(name)}" for name in names)
        for module in _COMPILED_MODULES:
            importlib.import_module(module)
    except (ImportError, OSError, ValueError) as error:  # the last is a build for another NumPy
        remedy = "Install stokeslab again, in a new virtual environment."
        if "DLL" in str(error):
            remedy = "Install Microsoft's Visual C++ Redistributable (x64), or update it."
        return Check(name="Libraries", status="fail", detail=str(error), remedy=remedy)
    return Check(name="Libraries", status="ok", detail=versions)


def _one_opencv() -> Check:
    builds = sorted(set(metadata.packages_distributions().get("cv2", ())))
    if len(builds) <= 1:
        return Check(name="OpenCV", status="ok", detail="one build is installed")
    return Check(
        name="OpenCV",
        status="warn",
        detail=f"{' and '.join(builds)} overwrite each other, and can break the window.",
        remedy="Uninstall them all, then install opencv-contrib-python-headless alone.",
    )


def _cameras(name: str, list_cameras: Callable[[], list[DeviceInfo]]) -> Iterator[Check]:
    try:
        cameras = list_cameras()
    except SdkMissingError as error:
        yield Check(name=name, status="absent", detail=error.cause, remedy=error.remedy)
        return
    except DeviceError as error:
        yield Check(name=name, status="warn", detail=error.cause, remedy=error.remedy)
        return
    except Exception as error:
        yield failure(name, error)
        return
    for camera in cameras:
        yield Check(name=name, status="ok", detail=f"{camera.model}, serial {camera.serial}")
    if not cameras:
        detail, remedy = "The SDK works, but finds no camera.", "Plug it into a USB 3 port."
        yield Check(name=name, status="absent", detail=detail, remedy=remedy)


def _pyspin() -> Check:
    try:
        spinnaker = flir.Spinnaker()
    except DeviceError as error:
        status = "absent" if isinstance(error, SdkMissingError) else "warn"
        return Check(name="PySpin", status=status, detail=error.cause, remedy=error.remedy)
    except Exception as error:
        return failure("PySpin", error)
    spinnaker.close()
    detail = f"Spinnaker {spinnaker.version}"
    if tuple(map(int, spinnaker.version.split(".")[:2])) >= (4, 2):
        return Check(name="PySpin", status="ok", detail=detail)
    remedy = "Install release 4.2 or later: older ones lose large frames on Linux 6.8 and later."
    return Check(name="PySpin", status="warn", detail=detail, remedy=remedy)


def usb_memory(for_rig: bool = False) -> Iterator[Check]:
    """Linux alone limits the memory of USB transfers, by default to less than two frames."""
    if not usb.USB_MEMORY_FILE.exists():
        return
    limit_mb = usb.usb_memory_mb()
    needed_mb = RIG_USB_MEMORY_NEEDED_MB if for_rig else USB_MEMORY_NEEDED_MB
    if limit_mb == 0 or limit_mb >= needed_mb:
        detail = f"{limit_mb} MB" if limit_mb else "unlimited"
        yield Check(name="USB memory", status="ok", detail=detail)
    else:
        ids_remedy = "Run the IDS SDK's ids_set_usb_mem_size.sh, which raises it to 1000."
        yield Check(
            name="USB memory",
            status="warn",
            detail=f"usbfs_memory_mb is {limit_mb}; full-size frames need {needed_mb}.",
            remedy=usb.RAISE_USB_MEMORY if for_rig else ids_remedy,
        )


def _ports() -> Iterator[Check]:
    ports = list_serial_ports()
    for port in ports:
        detail = f"{port.name} ({port.description})" + " could be the mount" * port.may_be_mount
        if os.name == "posix" and not os.access(port.name, os.R_OK | os.W_OK):
            remedy = "Add your user to the group that owns it (dialout), and log in again."
            detail += ", but you may not open it."
            yield Check(name="Serial port", status="warn", detail=detail, remedy=remedy)
        else:
            yield Check(name="Serial port", status="ok", detail=detail)
    if not any(port.may_be_mount for port in ports):
        yield Check(
            name="ELL14 mount",
            status="absent",
            detail="No serial port has the USB id of its interface board.",
            remedy="Check the board's USB cable and power supply.",
        )
