"""stokeslab doctor"""

import itertools
import sys
import textwrap
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from . import options as opt
from .terminal import confirm, print_result, tell

if TYPE_CHECKING:
    from ...core.checks import Check
    from ...core.settings import Settings


def doctor(
    hardware: bool = opt.flag("--hardware", "Also test the devices, which turns the mount."),
    report: Path | None = opt.value("FILE", "Save the report here; --hardware always saves one."),
    settings_file: Path | None = opt.SETTINGS_FILE,
    port: str | None = opt.PORT,
    serial: str | None = opt.SERIAL,
    camera: str | None = opt.CAMERA_MAKE,
    mount: str | None = opt.MOUNT_MAKE,
    rig: str | None = opt.RIG_MAKE,
    simulate: bool = opt.SIMULATE,
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Say what is installed, connected and wrong, plug-ins included.

    Without --hardware no device is opened. With it, only a port that you name or confirm is,
    and the rig, the turntable and a plug-in operator if the settings name them.

    \b
    Example:
      stokeslab doctor --hardware --port COM3
      stokeslab doctor --hardware --settings rig.toml
    """
    from ...acquisition.diagnostics.diagnosis import diagnose, has_rig
    from ...storage.files import require_writable, write_file
    from ..log import log_path

    settings = opt.settings_from(
        settings_file,
        camera={"driver": camera, "serial": serial},
        mount={"driver": mount, "port": port},
        rig={"driver": rig},
    )
    if hardware and report is None:
        report = Path(f"stokeslab-selftest-{datetime.now():%Y%m%d-%H%M%S}.txt")
    if report:
        require_writable(report, force)
    checks = diagnose(settings)
    if hardware:
        checks += _test_hardware(settings, simulate, has_rig(settings, checks))
    lines = [*map(_as_text, checks), f"The log is {log_path()}"]
    if report:
        write_file(report, "\n".join(lines) + "\n", force)
        lines.append(f"The report is {report}")
    result = {
        "kind": "diagnosis",
        "simulated": simulate and hardware,
        "checks": [check.model_dump() for check in checks],
        "log": str(log_path()),
        "report": report and str(report),
    }
    print_result(result, lines, as_json)
    if any(check.status == "fail" for check in checks):
        raise typer.Exit(1)


def _test_hardware(settings: "Settings", simulate: bool, has_rig: bool) -> list["Check"]:
    from ...acquisition.diagnostics.rig_selftest import self_test_rig
    from ...acquisition.diagnostics.sweep_selftest import self_test
    from ...acquisition.diagnostics.table_selftest import self_test_accessories
    from ...core.capture import Simulation
    from ...core.checks import Check
    from ...core.settings import RigSettings, Settings
    from ...drivers.simulated.bench import SimulatedBench
    from ...drivers.simulated.rig import SimulatedRig

    at_keyboard = not simulate and sys.stdin.isatty()
    if at_keyboard and not settings.mount.port:
        settings = settings.changed(mount={"port": _confirmed_port(settings.mount.driver)})

    def ask(instruction: str) -> bool:
        return at_keyboard and confirm(instruction)

    mains_hz = settings.sweep.mains_hz
    tests: list[Iterable[Check]] = [
        self_test(settings, ask, optional=has_rig),
        self_test_accessories(settings, ask),
    ]
    if simulate:  # with our own drivers' checks, since a plug-in's would not suit these devices
        camera = settings.camera.model_dump(exclude={"driver"})
        settings = Settings().changed(camera=camera, sweep={"mains_hz": mains_hz})
        bench, rig = SimulatedBench(), SimulatedRig(Simulation(size_px=256))
        defaults = RigSettings()
        tests = [
            self_test(settings, ask, bench.open_camera, bench.open_mount, bench.clock),
            self_test_accessories(settings, ask, bench),
            self_test_rig(defaults, ask, lambda: rig.open_rig(defaults), mains_hz),
        ]
    elif settings.rig.is_named:
        tests.append(self_test_rig(settings.rig, ask, mains_hz=mains_hz))
    elif has_rig:
        detail = "Left out: the settings do not name its cameras."
        remedy = "Set rig.left_serial, rig.middle_serial and rig.right_serial, and use --settings."
        tests.append([Check(name="Rig", status="warn", detail=detail, remedy=remedy)])
    checks = []
    for check in itertools.chain(*tests):
        tell(f"{check.name}: {check.status}")
        checks.append(check)
    return checks


def _confirmed_port(driver_name: str) -> str | None:
    from ...drivers.registry import MOUNTS

    driver = MOUNTS.loaded(driver_name)
    for port in (driver and driver.find()) or ():
        if port.may_be_mount:
            tell(f"Is {port.name} ({port.description}) the rotation mount? Type y to test it.")
            if sys.stdin.readline().strip().lower() in ("y", "yes"):
                return port.name
    return None


def _as_text(check: "Check") -> str:
    indent = " " * 9
    paragraphs = [f"{check.name}: {check.detail}", *filter(None, [check.remedy])]
    lines = [
        line for text in paragraphs for line in textwrap.wrap(text, 90, break_on_hyphens=False)
    ]
    return f"[{check.status}]".ljust(len(indent)) + f"\n{indent}".join(lines)
