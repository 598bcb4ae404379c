"""What is installed and connected. Nothing here opens a device or sends a byte to a port."""

import importlib
import platform
import re
from collections.abc import Iterator
from importlib import metadata
from typing import Any

from ...core.checks import Check
from ...core.errors import StokeslabError
from ...core.rig import ROLES
from ...core.settings import Settings
from ...core.version import VERSION
from ...drivers import usb
from ...drivers.driver import Driver
from ...drivers.registry import CAMERAS, MOUNTS, OPERATORS, RIGS, TURNTABLES, Registry
from .selftest import failure
from .table_selftest import describe_table

_COMPILED_MODULES = ("numpy", "numba", "cv2", "h5py", "onnxruntime")


def diagnose(settings: Settings | None = None) -> list[Check]:
    """Check the installation, the plug-ins, and what each driver finds connected."""
    settings = settings or Settings()
    checks = [
        *diagnose_installation(),
        *_drivers(CAMERAS, settings.camera.driver),
        *_drivers(RIGS, settings.rig.driver),
    ]
    in_use: list[Driver[Any, Any] | None] = [CAMERAS.loaded(settings.camera.driver)]
    if has_rig(settings, checks):
        in_use.append(RIGS.loaded(settings.rig.driver))
    if neediest := max(filter(None, in_use), key=lambda one: one.usb_memory_mb, default=None):
        checks += usb_memory(neediest)
    return [
        *checks,
        *_drivers(MOUNTS, settings.mount.driver),
        *_drivers(TURNTABLES, settings.turntable.driver),
        *describe_table(settings),
        *_drivers(OPERATORS, settings.operator.driver),
    ]


def has_rig(settings: Settings, diagnosis: list[Check]) -> bool:
    """Whether the settings name a rig, or enough cameras for one are connected."""
    driver = RIGS.loaded(settings.rig.driver)
    found = [check for check in diagnosis if driver and check.name == driver.title]
    return settings.rig.is_named or sum(check.status == "ok" for check in found) >= len(ROLES)


def diagnose_installation() -> list[Check]:
    system = f"{VERSION}, Python {platform.python_version()}, {platform.platform()}"
    return [Check(name="stokeslab", status="ok", detail=system), _libraries(), _one_opencv()]


def _libraries() -> Check:
    # One with a condition belongs to an extra, or to another system.
    required = [line for line in metadata.requires("stokeslab") or () if ";" not in line]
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


def _drivers(registry: Registry[Any], chosen: str) -> Iterator[Check]:
    """Diagnose every driver of one kind. Only the `chosen` one fails by being unusable."""
    if (chosen or registry is not OPERATORS) and chosen not in registry.names():
        yield Check.failed(f"{registry.kind.capitalize()} driver", registry.unknown(chosen))
    for entry in registry.installed():
        name = f"Plug-in {entry.name}"
        if entry.problem:
            is_needed = entry.name == chosen and registry.loaded(chosen) is None
            report = Check.failed if is_needed else Check.unavailable
            yield report(name, entry.problem)
        elif entry.driver:
            if entry.package:
                article = "an" if registry is OPERATORS else "a"
                detail = f"{entry.title}, {article} {registry.kind} driver from {entry.package}"
                yield Check(name=name, status="ok", detail=detail)
            try:
                driver = entry.driver
                yield from driver.diagnose_chosen() if entry.name == chosen else driver.diagnose()
            except StokeslabError as error:
                yield Check.unavailable(entry.title, error)
            except Exception as error:
                if entry.package:
                    yield Check.unavailable(entry.title, registry.failure(entry.name, error))
                else:
                    yield failure(entry.title, error)


def usb_memory(driver: Driver[Any, Any]) -> Iterator[Check]:
    """Hold Linux's limit on the memory of USB transfers against what a driver needs."""
    if not (driver.usb_memory_mb and usb.USB_MEMORY_FILE.exists()):
        return
    limit_mb = usb.usb_memory_mb()
    if limit_mb == 0 or limit_mb >= driver.usb_memory_mb:
        detail = f"{limit_mb} MB" if limit_mb else "unlimited"
        yield Check(name="USB memory", status="ok", detail=detail)
    else:
        detail = f"usbfs_memory_mb is {limit_mb}; full-size frames need {driver.usb_memory_mb}."
        yield Check(
            name="USB memory", status="warn", detail=detail, remedy=driver.usb_memory_remedy
        )
