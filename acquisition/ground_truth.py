"""A shot with ground truth: a sweep of the middle camera, then the shot without its polarizer."""

from pathlib import Path

from ..core.capture import SceneDescription
from ..core.errors import CancelledError, InputError
from ..core.settings import Settings
from ..reconstruction.rig.truth import register_truth
from ..storage.capture_layout import data_paths_beside, truth_path_for, truth_sweep_path_for
from ..storage.files import PathLike, remove_files, require_writable
from ..storage.maps_file import write_maps
from ..storage.shot_file import Shot
from .bench import Bench, open_rotator
from .hooks import Hooks, Prompt
from .rgb import confirm_removed
from .rig_bench import MiddleCamera, RigBench
from .shot import GLINT_SHARE, prepare_shots, take_shots
from .sweep import run_sweep


def take_ground_truth(
    bench: RigBench,
    path: PathLike,
    settings: Settings | None = None,
    *,
    angles: int = 4,
    scene: SceneDescription | None = None,
    hooks: Hooks | None = None,
    overwrite: bool = False,
) -> Shot:
    """Leaves the shot, its truth as NAME.truth.h5, and the raw sweep as NAME.truth-sweep.h5.

    The operator is asked to fit the mount's polarizer before the middle camera, and to remove it.
    """
    path, settings, hooks = Path(path), settings or Settings(), hooks or Hooks()
    if hooks.ask is None and bench.simulator is None:
        raise InputError(
            "Ground truth needs someone to move the polarizer.", "Give Hooks(ask=...)."
        )
    sweep_path = truth_sweep_path_for(path)
    for side in (truth_path_for(path), sweep_path):
        require_writable(side, overwrite)
    calibration = prepare_shots(bench, [path], settings, overwrite)
    region, rig = bench.rig.region, settings.rig
    black_dn = calibration.black_dn_for(bench.rig.sensor.white_dn) if calibration else None
    camera = dict(region) | {"serial": None, "black_dn": black_dn, "gain": rig.gain}
    plan = settings.changed(
        camera=camera | {"exposure_us": None, "max_exposure_us": rig.max_exposure_us},
        sweep={"angles": angles, "rgb": False, "clipped_share": GLINT_SHARE, "calibration": None},
    )
    with open_rotator(settings, bench.simulator, hooks.control) as rotator:
        if hooks.ask and not hooks.ask(Prompt("fit")):
            raise CancelledError
        middle = Bench(MiddleCamera(bench.rig), rotator, bench.simulator, bench.clock)
        swept = run_sweep(middle, sweep_path, plan, scene=scene, hooks=hooks, overwrite=overwrite)
        remove_files(swept.maps_path)  # the truth takes their place
        if not confirm_removed(middle, sweep_path, hooks):
            raise CancelledError(f"Stopped before the shot. The sweep is kept as {sweep_path}.")
    if overwrite:  # now, or replacing it would take the new sweep along
        remove_files(path, *(side for side in data_paths_beside(path) if side != sweep_path))
    (shot,) = take_shots(bench, path, settings, scene=scene, hooks=hooks, overwrite=overwrite)
    write_maps(
        truth_path_for(shot.path), register_truth(swept.maps, shot.read_views(), calibration), True
    )
    return shot
