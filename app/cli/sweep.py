"""stokeslab sweep"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import options as opt
from .hooks import terminal_hooks
from .summaries import Summary, announce_maps, summarize_capture, summarize_maps
from .terminal import ProgressLine, print_result, tell

if TYPE_CHECKING:
    from ...acquisition.bench import Bench
    from ...acquisition.hooks import Hooks
    from ...acquisition.sweep.run import SweepResult
    from ...core.capture import SceneDescription, Simulation
    from ...core.settings import Settings
    from ...export.processing.maps_output import MapsOutput


def sweep(
    output: Path = opt.output("CAPTURE.h5", "The capture to write."),
    settings_file: Path | None = opt.SETTINGS_FILE,
    port: str | None = opt.PORT,
    serial: str | None = opt.SERIAL,
    camera: str | None = opt.CAMERA_MAKE,
    mount: str | None = opt.MOUNT_MAKE,
    angles: str | None = opt.value(
        "COUNT",
        "A count spread over 180° (default 180, by hand 9), a list A,B,C, or START:STOP:STEP.",
    ),
    order: str | None = opt.value(
        "NAME",
        "sequential (default), or interleaved: a little slower, but drift fakes no "
        "polarization, and a sweep stopped early covers the half turn.",
    ),
    size: int | None = opt.value("PX", "The side of the square region (default 2500, if it fits)."),
    exposure_us: float | None = opt.EXPOSURE_US,
    gain: float | None = opt.GAIN,
    bracket: float | None = opt.value(
        "RATIO",
        "Add a frame of RATIO times the exposure at each angle, for dark surfaces: 2 to 64, or 1 "
        "for none.",
    ),
    metering_area: str | None = opt.value(
        "L,T,R,B",
        "Meter only between these edges, in shares of the frame, such as 0.2,0.2,0.8,0.8; or all.",
    ),
    calibration: Path | None = opt.value("FILE", "The calibration to store and apply."),
    rgb: bool | None = opt.flag(
        "--rgb/--no-rgb", "Take the polarizer-off RGB frame.", default=None
    ),
    correct: bool | None = opt.CORRECT,
    collection: str = opt.COLLECTION,
    object_name: str = opt.OBJECT_NAME,
    pose: str = opt.POSE,
    operator: str = opt.OPERATOR_NAME,
    notes: str = opt.NOTES,
    resume: bool = opt.flag("--resume", "Finish this capture by the plan in its file."),
    simulate: bool = opt.SIMULATE,
    realtime: bool = opt.REALTIME,
    monochrome: bool = opt.MONOCHROME,
    seed: int | None = opt.SEED,
    fault: list[str] | None = opt.value(
        "NAME=STRENGTH",
        "Give the simulated bench a fault, such as wander_px=1 or drift=0.05. Repeatable.",
    ),
    pictures: bool = opt.PICTURES,
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Capture a sweep, and leave its maps beside it.

    Ctrl+C keeps the frames taken so far, and --resume goes on from there. With --force, the old
    capture and its side files stay until the new one is complete.

    \b
    Examples:
      stokeslab sweep -o cup.h5 --port COM3 --object cup --pose upright
      stokeslab sweep -o cup.h5 --camera basler --mount hand
      stokeslab sweep -o trial.h5 --simulate --size 500
    """
    from ...core.capture import Simulation
    from ...core.errors import InputError
    from ...export.processing.maps_output import MapsOutput
    from ...storage.owners import MAPS
    from ...storage.replacement import attempts_at
    from ...storage.side_files import beside

    if not (simulate or resume) and (realtime or monochrome or seed is not None or fault):
        raise InputError(
            "--realtime, --monochrome, --seed and --fault apply to the simulated bench.",
            "Add --simulate.",
        )
    if simulate and (camera or opt.is_real_mount(mount)):
        raise InputError("--camera and --mount choose real devices.", "Leave out --simulate.")
    settings = opt.settings_from(
        settings_file,
        camera={"driver": camera, "serial": serial, "width_px": size, "height_px": size}
        | {"exposure_us": exposure_us, "gain": gain},
        mount={"driver": mount, "port": port},
        sweep={
            "angles": angles,
            "order": order,
            "rgb": rgb,
            "bracket": bracket,
            "metering_area": metering_area,
            "calibration": calibration and str(calibration.absolute()),
        },
    )
    if not resume:
        opt.check_capture_path(output, "sweep", settings)
    described = collection, object_name, pose, operator, notes
    outputs = MapsOutput(beside(output, MAPS), pictures)
    if resume:
        planned = angles, order, size, exposure_us, gain, rgb, seed, settings_file, calibration
        planned += bracket, metering_area
        if any(flag is not None for flag in planned) or any((*described, fault, camera, mount)):
            tell("Note: --resume follows the file's plan; only port and duty cycle can change.")
        duty_cycle = settings.mount.duty_cycle if settings_file else None
        changes = opt.given({"port": settings.mount.port, "duty_cycle": duty_cycle})
        force |= bool(attempts_at(output))  # it was given when the sweep began
        result = _resume(output, outputs, changes, simulate, realtime, force, correct)
    else:
        side_px = max(settings.camera.width_px, settings.camera.height_px)
        pairs = (text.replace(" ", "").lower().partition("=") for text in fault or ())
        faults = {name: strength for name, _, strength in pairs}
        planted = {"seed": seed or 0, "size_px": side_px, "faults": faults or None}
        simulation = Simulation.checked(planted | {"monochrome": monochrome}, "The simulated bench")
        scene, simulation = opt.scene_from(*described), simulation if simulate else None
        result = take_new_sweep(
            output, outputs, settings, scene, simulation, realtime, force, correct is not False
        )
    print_result(*finish_sweep(result, outputs, force), as_json)


def take_new_sweep(
    path: Path,
    outputs: "MapsOutput",
    settings: "Settings",
    scene: "SceneDescription",
    simulation: "Simulation | None",
    realtime: bool,
    force: bool,
    correct: bool = True,
) -> "SweepResult":
    from ...acquisition.bench import open_bench
    from ...acquisition.sweep.history import continue_simulated
    from ...acquisition.sweep.run import require_room_for_sweep, run_sweep
    from ...drivers.simulated.bench import SimulatedBench

    require_room_for_sweep(path, settings, force)
    outputs.require_room_for_extras(force)
    simulator = simulation and continue_simulated(
        SimulatedBench(simulation, realtime=realtime), path.parent
    )
    had_capture = path.exists()
    try:
        with open_bench(settings, simulator) as bench, _sweep_hooks(path, bool(simulator)) as hooks:
            result = run_sweep(
                bench, path, settings, scene=scene, hooks=hooks, overwrite=force, correct=correct
            )
            return _with_refit(bench, result, hooks)
    finally:
        if force and path.exists() and not had_capture:  # an older scene's would bar a resume
            outputs.remove_extras()


def _resume(
    path: Path,
    outputs: "MapsOutput",
    mount: dict[str, Any],
    simulate: bool,
    realtime: bool,
    force: bool,
    correct: bool | None,
) -> "SweepResult":
    from ...acquisition.bench import open_bench
    from ...acquisition.sweep.history import continue_simulated
    from ...acquisition.sweep.run import capture_to_resume, resume_sweep
    from ...core.errors import InputError
    from ...drivers.simulated.bench import SimulatedBench

    capture = capture_to_resume(path)
    outputs.require_room_for_extras(force)
    header, simulator = capture.header, None
    if header.simulation:
        simulator = SimulatedBench(
            header.simulation, realtime=realtime, take=capture.frames_done + 1
        )
        continue_simulated(simulator, path.parent)
    elif simulate:
        raise InputError(f"{path} holds real frames.", "Resume it without --simulate.")
    # A port's name can change with a pulled cable, and a mount that overheated needs more rest.
    settings = header.settings.changed(camera={"serial": header.camera.serial}, mount=mount)
    with open_bench(settings, simulator) as bench, _sweep_hooks(path, bool(simulator)) as hooks:
        result = resume_sweep(bench, path, hooks=hooks, overwrite=force, correct=correct)
        return _with_refit(bench, result, hooks)


def _with_refit(bench: "Bench", result: "SweepResult", hooks: "Hooks") -> "SweepResult":
    """Have the polarizer back while the scene stands. Ctrl+C leaves that to the next sweep."""
    from ...acquisition.sweep.refit import refit_if_out

    if hooks.ask:
        with contextlib.suppress(KeyboardInterrupt):
            refit_if_out(bench, result.capture.path, hooks)
    return result


@contextlib.contextmanager
def _sweep_hooks(path: Path, simulated: bool) -> Iterator["Hooks"]:
    """The hooks of a sweep in a terminal. When it ends early, the user is told what is kept."""
    from ...acquisition.sweep.run import capture_to_resume
    from ...core.errors import InputError

    counts: list[int] = []
    try:
        with ProgressLine() as line:
            yield terminal_hooks(line, simulated, lambda now: counts.append(now.frames_done))
    except BaseException:
        if any(counts):
            with contextlib.suppress(InputError):
                capture = capture_to_resume(path)
                tell(
                    f"{capture.frames_done} of {capture.frames_planned} frames are kept. To go on: "
                    f'stokeslab sweep -o "{path}" --resume'
                )
        raise


def finish_sweep(result: "SweepResult", outputs: "MapsOutput", force: bool) -> Summary:
    capture, maps = result.capture, result.maps
    with ProgressLine() as progress:
        if outputs.pictures:
            progress.show("Drawing the pictures")
        outputs.save_extras(maps, capture, force)
    maps_result, maps_lines = summarize_maps(result.maps_path, maps.info, maps.stokes.shape[1:])
    capture_result, lines = summarize_capture(capture)
    lines += [line for line in maps_lines if line.startswith(("Maps", "Calibration"))]
    return announce_maps((maps_result | capture_result, lines), maps.info, outputs.folders)
