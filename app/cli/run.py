"""stokeslab run"""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import options as opt
from .hooks import terminal_hooks
from .terminal import ProgressLine, conclude, tell

if TYPE_CHECKING:
    from ...acquisition.campaign import CampaignResult
    from ...core.capture import Simulation
    from ...core.settings import Settings
    from ...export.upkeep.backup import Backup
    from ...export.upkeep.backup_status import BackupStatus
    from ...storage.project import Project
    from ...storage.shot_list import ShotList


def run(
    shot_list: Path = opt.argument("LIST.csv", "The shot list."),
    output: Path = opt.output("PROJECT", "The project's folder; it is made if need be."),
    backup: Path | None = opt.value("DIR", "Back the project up to this folder, from now on."),
    instrument: str | None = opt.value(
        "NAME", "sweep, or rig. The default is sweep, unless every row names the rig."
    ),
    settings_file: Path | None = opt.value(
        "FILE", "A TOML file of settings, in place of the project's.", name="--settings"
    ),
    port: str | None = opt.PORT,
    serial: str | None = opt.SERIAL,
    camera: str | None = opt.CAMERA_MAKE,
    mount: str | None = opt.MOUNT_MAKE,
    rig_make: str | None = opt.RIG_MAKE,
    angles: str | None = opt.value("COUNT", "A count spread over 180°, or a list A,B,C."),
    size: int | None = opt.value(
        "PX", "The side of the sweep's square region, or the simulated rig's width."
    ),
    rgb: bool | None = opt.flag("--rgb/--no-rgb", "Take each sweep's RGB frame.", default=None),
    retakes: int = opt.value(
        "N", "Unattended, retake a doubtful capture up to so many times.", default=2, min=0
    ),
    unattended: bool = opt.flag(
        "--unattended", "Ask nothing: the scene stands, and devices do the rest."
    ),
    simulate: bool = opt.SIMULATE,
    realtime: bool = opt.REALTIME,
    monochrome: bool = opt.MONOCHROME,
    seed: int | None = opt.value("N", "Which simulated scenes (default 0)."),
    force: bool = opt.flag("--force", "Replace a wholly different list that the project has."),
    as_json: bool = opt.AS_JSON,
) -> None:
    """Take a shot list's rows, one after another, into a project.

    Clean captures keep themselves. Run it again after a stop or a crash: it takes only what is
    missing. With --simulate it runs unattended.

    \b
    Examples:
      stokeslab run list.csv -o my-project --port COM3 --backup E:/backup/my-project
      stokeslab run list.csv -o rehearsal --simulate --size 200 --angles 12
    """
    from ...core.capture import Simulation
    from ...core.errors import InputError
    from ...drivers.simulated.rig import FULL_WIDTH_PX
    from ...export.upkeep.backup import Backup
    from ...storage.project import SETTINGS_NAME
    from ...storage.shot_list import read_shot_list

    if not simulate and (realtime or monochrome or seed is not None):
        raise InputError(
            "--realtime, --monochrome and --seed apply to the simulated bench.", "Add --simulate."
        )
    if simulate and (camera or opt.is_real_mount(mount) or rig_make):
        raise InputError(
            "--camera, --mount and --rig choose real devices.", "Leave out --simulate."
        )
    shots = read_shot_list(shot_list)
    instruments = _instruments_for(shots, instrument, simulate)
    if instruments == ["rig"] and size is not None and not simulate:
        raise InputError("--size applies to the sweep, or to a simulated rig.", "Leave it out.")
    own_settings = output / SETTINGS_NAME
    settings_file = settings_file or (own_settings if own_settings.exists() else None)
    settings = opt.settings_from(
        settings_file,
        camera={"driver": camera, "serial": serial, "width_px": size, "height_px": size},
        mount={"driver": mount, "port": port},
        rig={"driver": rig_make},
        sweep={"angles": angles, "rgb": rgb},
    )
    side_px = max(settings.camera.width_px, settings.camera.height_px)
    is_full = side_px == type(settings)().camera.width_px
    sizes_px = {"sweep": side_px, "rig": FULL_WIDTH_PX if is_full and not size else side_px}
    simulations = {
        name: Simulation.checked(
            {
                "seed": seed or 0,
                "size_px": sizes_px[name],
                "monochrome": monochrome and name == "sweep",
            },
            "The options",
        )
        for name in (instruments if simulate else ())
    }
    # Real captures in this folder must not inherit a rehearsal's small frames and few angles.
    lasting = opt.settings_from(settings_file) if simulate else settings
    project = _prepared(output, shots, lasting, backup, simulate, force)
    attended = not (simulate or unattended)
    with Backup(project.folder, _warning_of_problems()) as copying:
        try:
            results = {
                name: _take(
                    project, name, settings, simulations.get(name), realtime, attended, retakes
                )
                for name in instruments
            }
        except (Exception, KeyboardInterrupt):
            tell("What was taken is kept. To go on, run the same command again.")
            if status := _drained(copying):
                tell(status.summary)
            raise
        _conclude(project, results, _drained(copying), simulate, as_json)


def _instruments_for(shots: "ShotList", chosen: str | None, simulate: bool) -> list[str]:
    """A rehearsal takes the rows of both instruments, since nobody has to change benches."""
    from ...core.errors import InputError

    named = {row.instrument for row in shots.rows}
    if chosen is None:
        needed = ["rig"] if named == {"rig"} else ["sweep", "rig"] if "rig" in named else ["sweep"]
        return needed if simulate else needed[:1]
    if (chosen := chosen.strip().lower()) not in ("sweep", "rig"):
        raise InputError(f"'{chosen}' is no instrument.", "Give sweep or rig.")
    if not named & {"", chosen}:
        raise InputError(f"No row of the list is for the {chosen}.", "Leave out --instrument.")
    return [chosen]


def _prepared(
    folder: Path,
    shots: "ShotList",
    settings: "Settings",
    backup: Path | None,
    simulate: bool,
    force: bool,
) -> "Project":
    """The project with its list and its backup. Nothing is changed in one that is refused."""
    from ...acquisition.campaign.rows import read_entries, require_no_real_captures
    from ...core.errors import InputError
    from ...core.wording import counted
    from ...export.upkeep.archive import require_apart
    from ...export.upkeep.backup_folder import choose_backup
    from ...storage.listing import Listing
    from ...storage.project import Project
    from ...storage.shot_list import import_shot_list, load_shot_list

    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file.", "Give -o a folder.")
    if simulate and folder.is_dir():
        require_no_real_captures(folder, read_entries(Listing(folder.absolute())))
    earlier = set(load_shot_list(folder).ids)
    if earlier and earlier.isdisjoint(shots.ids) and not force:
        raise InputError(
            f"{folder} has another list, of {counted(len(earlier), 'row')}.",
            "Add --force to replace that list. No capture is touched.",
        )
    if backup:
        require_apart(folder.resolve(), backup.resolve())
    is_new = not folder.is_dir() or not any(folder.iterdir())
    project = Project.open(folder, settings)
    if backup:
        choose_backup(project.folder, backup)
    if dropped := len(earlier - set(import_shot_list(project.folder, shots).ids)):
        tell(f"Note: {counted(dropped, 'row')} of the earlier list left it. No capture is touched.")
    if is_new:
        project.changed(goal=len(shots.rows)).save_changes(project)
    return project


def _take(
    project: "Project",
    instrument: str,
    settings: "Settings",
    simulation: "Simulation | None",
    realtime: bool,
    attended: bool,
    retakes: int,
) -> "CampaignResult":
    from ...acquisition.bench import Bench, RigBench, open_bench, open_rig, with_hand_defaults
    from ...acquisition.campaign import run_campaign
    from ...acquisition.sweep.history import continue_simulated
    from ...drivers.simulated.bench import SimulatedBench
    from ...drivers.simulated.rig import SimulatedRig
    from ...export.processing.shots import save_shot_maps
    from .attendant import TerminalAttendant

    world = rig_world = None
    if simulation and instrument == "rig":
        rig_world = SimulatedRig(simulation, realtime=realtime, take=None)
    elif simulation:
        world = SimulatedBench(simulation, realtime=realtime, take=None)
        continue_simulated(world, project.folder)
    opt.warn_of_unused_calibration(project.folder, instrument, settings)
    if instrument == "sweep":
        camera, sweep = settings.camera, with_hand_defaults(settings).sweep
        plan = f"{len(sweep.angles_deg)} angles of {camera.width_px} x {camera.height_px} px"
        if not world and camera.width_px == type(camera)().width_px:
            plan += " or all of a smaller sensor"
        tell(f"Each sweep has {plan}, and {'an' if sweep.rgb else 'no'} RGB frame.")

    def open_devices() -> Bench | RigBench:
        return open_rig(settings, rig_world) if instrument == "rig" else open_bench(settings, world)

    with ProgressLine() as line:
        room = _room_warning(project, instrument, settings, simulation)
        attendant = TerminalAttendant(line, attended, room)
        hooks = replace(terminal_hooks(line, bool(simulation)), on_verdict=attendant.show_verdict)
        return run_campaign(
            open_devices,
            project.folder,
            settings,
            hooks=hooks if attended else replace(hooks, ask=None),
            attendant=attendant,
            keep_clean=project.record.keep_clean != "never",
            retakes=retakes,
            seed=simulation.seed if simulation else 0,
            examine_shot=save_shot_maps,
        )


def _room_warning(
    project: "Project", instrument: str, settings: "Settings", simulation: "Simulation | None"
) -> Callable[[int], str]:
    from ...acquisition.campaign.rows import read_entries
    from ...acquisition.rig.shot import shot_bytes
    from ...acquisition.sweep.run import MAPS_BYTES_PER_PIXEL, SPARE_BYTES, sweep_bytes
    from ...drivers.simulated.rig import FULL_HEIGHT_PX, FULL_WIDTH_PX
    from ...export.upkeep.room import room_warning
    from ...storage.listing import Listing
    from ...storage.shot_list import list_progress, load_shot_list

    entries, shots = read_entries(Listing(project.folder)), load_shot_list(project.folder)
    left = len(list_progress(shots, entries, bool(simulation)).missing(instrument))
    each_bytes = sweep_bytes(settings) - SPARE_BYTES
    if instrument == "rig":
        width_px = simulation.size_px if simulation else FULL_WIDTH_PX
        pixels = width_px**2 * FULL_HEIGHT_PX // FULL_WIDTH_PX
        each_bytes = shot_bytes(pixels) + MAPS_BYTES_PER_PIXEL * pixels
    return lambda kept: room_warning(project.folder, max(left - kept, 0), each_bytes)


def _warning_of_problems() -> "Callable[[BackupStatus], None]":
    """A campaign lasts for hours, so a backup that has stopped is told of at once."""
    told = ""

    def warn(status: "BackupStatus") -> None:
        nonlocal told
        if status.problem not in ("", told):
            tell(f"Warning: {status.problem}")
        told = status.problem

    return warn


def _drained(copying: "Backup") -> "BackupStatus | None":
    """The backup's state once it has caught up; None without one. Ctrl+C ends only the wait."""
    if not (copying.status.folder or copying.status.problem):
        return None
    tell("Finishing the backup.")
    with contextlib.suppress(KeyboardInterrupt):
        copying.finish()
    return copying.status


def _conclude(
    project: "Project",
    results: "dict[str, CampaignResult]",
    backup: "BackupStatus | None",
    simulate: bool,
    as_json: bool,
) -> None:
    from ..details import SIMULATED

    *_, (instrument, last) = results.items()
    progress, kept = last.progress, [path for one in results.values() for path in one.kept]
    waiting = [
        (state, state.taken[-1])
        for state in progress.states
        if state.taken and all(entry.status == "unreviewed" for entry in state.taken)
    ]
    findings = {doubt.path: doubt.findings for one in results.values() for doubt in one.doubtful}
    lines = [SIMULATED] if simulate else []
    lines += [f"Kept {len(kept):,} in {project.folder}.", progress.line(instrument)]
    doubtful: list[dict[str, Any]] = []
    for state, entry in waiting:
        found = findings.get(entry.path) or entry.findings or ()
        said = " ".join(one.message for one in found if one.severity != "note")
        lines.append(f"To review: {entry.path.name} ({state.title}). {said}".strip())
        about = {"path": str(entry.path), "row": state.title}
        doubtful.append(about | {"findings": [one.model_dump() for one in found]})
    if progress.missing() and not progress.missing(instrument):
        lines.append(f"For the rest, add --instrument {progress.missing()[0].row.instrument}.")
    result = {
        "kind": "campaign",
        "project": str(project.folder),
        "simulated": simulate,
        "rows": len(progress.states),
        "taken": progress.taken_count,
        "skipped": sum(state.status == "skipped" for state in progress.states),
        "missing": [state.title for state in progress.missing()],
        "kept": list(map(str, kept)),
        "doubtful": doubtful,
        "stopped": last.stopped,
        "backup": backup
        and {"folder": backup.folder and str(backup.folder), "safe": backup.is_safe}
        | {"unsafe": sorted(backup.unsafe), "problem": backup.problem},
    }
    if backup and backup.is_safe:
        lines.append(backup.summary)
    elif backup:
        tell(f'Warning: {backup.summary} To catch up: stokeslab backup "{project.folder}"')
    failed = [f"{title}: {why}" for one in results.values() for title, why in one.problems.items()]
    conclude(result, lines, {project.folder: "\n".join(failed)} if failed else {}, as_json)
