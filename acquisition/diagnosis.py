"""What is installed and connected. Nothing here opens a device or sends a byte to a port."""

import importlib
import os
import platform
import re
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from ..core.checks import Check
from ..core.errors import SdkMissingError
from ..core.version import VERSION
from ..drivers.ell14.ports import list_serial_ports
from ..drivers.ids.library import list_ids_cameras

USB_MEMORY_FILE = Path("/sys/module/usbcore/parameters/usbfs_memory_mb")
USB_MEMORY_NEEDED_MB = 200
_COMPILED_MODULES = ("numpy", "numba", "cv2", "h5py")


def diagnose() -> list[Check]:
    return [*diagnose_installation(), *_cameras(), *usb_memory(), *_ports()]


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
    except ImportError as error:  # includes PackageNotFoundError
        remedy = "Install stokeslab again, in a new virtual environment."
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


def _cameras() -> Iterator[Check]:
    try:
        cameras = list_ids_cameras()
    except SdkMissingError as error:
        yield Check(name="IDS camera", status="absent", detail=error.cause, remedy=error.remedy)
        return
    for camera in cameras:
        yield Check(
            name="IDS camera", status="ok", detail=f"{camera.model}, serial {camera.serial}"
        )
    if not cameras:
        detail, remedy = "The SDK works, but finds no camera.", "Plug it into a USB 3 port."
        yield Check(name="IDS camera", status="absent", detail=detail, remedy=remedy)


def usb_memory() -> Iterator[Check]:
    """Linux alone limits the memory of USB transfers, by default to less than two frames."""
    if not USB_MEMORY_FILE.exists():
        return
    limit_mb = int(USB_MEMORY_FILE.read_text())
    if limit_mb == 0 or limit_mb >= USB_MEMORY_NEEDED_MB:
        yield Check(name="USB memory", status="ok", detail=f"{limit_mb or 'unlimited'} MB")
    else:
        yield Check(
            name="USB memory",
            status="warn",
            detail=f"usbfs_memory_mb is {limit_mb}, too little for full-size frames.",
            remedy="Run the IDS SDK's ids_set_usb_mem_size.sh, which raises it to 1000.",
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
