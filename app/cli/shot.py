"""stokeslab shot"""

import dataclasses
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer.core import TyperCommand

from . import options as opt
from .hooks import terminal_hooks
from .summaries import summarize_shot
from .terminal import ProgressLine, print_result, tell

if TYPE_CHECKING:
    from ...core.capture import SceneDescription
    from ...core.settings import Settings
    from ...drivers.simulated.rig import SimulatedRig
    from ...storage.shot_file import Shot


class ShotCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """A bare --ground-truth gets the usual count, since typer has no optional values."""
        words = list(args)
        if "--ground-truth" in words:
            after = words.index("--ground-truth") + 1
            if after == len(words) or re.match(r"-\D", words[after]):
                from ...acquisition.rig.ground_truth import TRUTH_ANGLES

                words.insert(after, str(TRUTH_ANGLES))
        return super().parse_args(ctx, words)


def shot(
    output: Path = opt.output("SHOT.h5", "The shot to write."),
    settings_file: Path | None = opt.SETTINGS_FILE,
    serials: str | None = opt.value("L,M,R", "The left, middle and right cameras."),
    calibration: Path | None = opt.value("RIG.json", "The calibration to store in the shot."),
    count: int = opt.value("N", "Take so many, named SHOT-0001.h5 and so on.", default=1),
    interval_s: float = opt.value("S", "Seconds from one to the next; 0 is a burst.", default=0),
    ground_truth: int | None = opt.value(
        "[ANGLES]", "First sweep the middle camera with the mount (default 16 angles)."
    ),
    port: str | None = opt.PORT,
    rig_make: str | None = opt.RIG_MAKE,
    mount: str | None = opt.MOUNT_MAKE,
    exposure_us: float | None = opt.EXPOSURE_US,
    gain: float | None = opt.GAIN,
    collection: str = opt.COLLECTION,
    object_name: str = opt.OBJECT_NAME,
    pose: str = opt.POSE,
    operator: str = opt.OPERATOR_NAME,
    notes: str = opt.NOTES,
    simulate: bool = opt.SIMULATE,
    realtime: bool = opt.REALTIME,
    seed: int | None = opt.SEED,
    size: int | None = opt.value("PX", "The simulated sensors' width (default 4096)."),
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Fire the rig's three cameras: once, in a burst, or in a timed series.

    \b
    Examples:
      stokeslab shot -o cup.h5 --settings rig.toml --object cup
      stokeslab shot -o melting.h5 --settings rig.toml --count 60 --interval-s 10
      stokeslab shot -o trial.h5 --simulate --size 800 --ground-truth
    """
    from ...acquisition.rig.shot import numbered_paths
    from ...core.capture import Simulation
    from ...core.errors import InputError
    from ...core.rig import ROLES
    from ...drivers.simulated.rig import FULL_WIDTH_PX, SimulatedRig

    if not simulate and (realtime or seed is not None or size is not None):
        raise InputError(
            "--realtime, --seed and --size apply to the simulated rig.", "Add --simulate."
        )
    if simulate and (rig_make or mount):
        raise InputError("--rig and --mount choose real devices.", "Leave out --simulate.")
    if count == 1 and interval_s:
        raise InputError("--interval-s needs more than one shot.", "Add --count.")
    if count > 1 and ground_truth is not None:
        raise InputError("Ground truth goes with a single shot.", "Leave out --count.")
    rig = {
        "driver": rig_make,
        "exposure_us": exposure_us,
        "gain": gain,
        "calibration": calibration and str(calibration.absolute()),
    }
    if serials is not None:
        if len(named := serials.replace(";", ",").replace(",", " ").split()) != 3:
            raise InputError(f"'{serials}' is not three serial numbers.", "Give LEFT,MIDDLE,RIGHT.")
        rig |= {f"{role}_serial": serial for role, serial in zip(ROLES, named, strict=True)}
    settings = opt.settings_from(settings_file, rig=rig, mount={"driver": mount, "port": port})
    opt.check_capture_path(output, "rig", settings)
    scene, simulator = opt.scene_from(collection, object_name, pose, operator, notes), None
    if simulate:
        wanted = {"seed": seed or 0, "size_px": FULL_WIDTH_PX if size is None else size}
        simulator = SimulatedRig(Simulation.checked(wanted, "The options"), realtime=realtime)
    paths = numbered_paths(output, count)
    shots = take_new_shots(paths, settings, scene, simulator, force, interval_s, ground_truth)
    result, lines = summarize_shot(shots[0])
    if count > 1:
        lines.append(f"And {count - 1} more, up to {paths[-1]}")
    print_result(result | {"shots": list(map(str, paths))}, lines, as_json)


def take_new_shots(
    paths: list[Path],
    settings: "Settings",
    scene: "SceneDescription",
    simulator: "SimulatedRig | None",
    force: bool,
    interval_s: float = 0,
    truth_angles: int | None = None,
) -> list["Shot"]:
    from ...acquisition.bench import open_rig
    from ...acquisition.rig.ground_truth import take_ground_truth
    from ...acquisition.rig.shot import take_shots
    from ...export.processing.maps_output import MapsOutput
    from ...storage.side_files import maps_path_for

    stored: list[Path] = []
    try:
        with ProgressLine() as line, open_rig(settings, simulator) as bench:
            hooks = dataclasses.replace(
                terminal_hooks(line, bool(simulator)), on_stored=stored.append
            )
            common = {"scene": scene, "hooks": hooks, "overwrite": force}
            if truth_angles is None:
                return take_shots(bench, paths, settings, interval_s=interval_s, **common)
            taken = take_ground_truth(bench, paths[0], settings, angles=truth_angles, **common)
    except BaseException:
        if stored:
            tell(f"{len(stored)} of {len(paths)} shots are kept, up to {stored[-1]}.")
        raise
    finally:
        for path in stored if force else ():
            MapsOutput(maps_path_for(path)).remove_extras()
    truth = taken.read_truth()
    for finding in truth.info.findings if truth else ():
        tell(f"Ground truth: {finding}")
    return [taken]
