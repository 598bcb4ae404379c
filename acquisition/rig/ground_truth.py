"""A shot with ground truth: a sweep of the middle camera, then the shot without its polarizer."""

from dataclasses import replace
from pathlib import Path

from ...core.awake import staying_awake
from ...core.calibration import RigCalibration
from ...core.capture import SceneDescription
from ...core.errors import CancelledError
from ...core.settings import Settings
from ...reconstruction.rig.truth import register_truth
from ...storage.capture_writer import sole_writer
from ...storage.files import PathLike, remove_files, require_writable
from ...storage.maps_file import write_maps
from ...storage.owners import TRUTH, TRUTH_SWEEP
from ...storage.replacement import announce_replacement, replacing
from ...storage.shot_file import Shot
from ...storage.side_files import beside, truth_path_for
from ..bench import RigBench
from ..hooks import Hooks
from ..operators import Operators
from ..sweep.moves import confirm_polarizer_move
from ..sweep.run import run_sweep
from ..sweep.stepper import Stepper
from ..sweep.watch import PolarizerWatch
from .shot import GLINT_SHARE, prepare_shots, take_shots

TRUTH_ANGLES = 16
"""The verdict's checks are complete from 15 angles, and an even count has crossed pairs."""


@staying_awake()
def take_ground_truth(
    bench: RigBench,
    path: PathLike,
    settings: Settings | None = None,
    *,
    angles: int = TRUTH_ANGLES,
    scene: SceneDescription | None = None,
    hooks: Hooks | None = None,
    overwrite: bool = False,
) -> Shot:
    """Sweep the middle camera over a count of `angles`, then take a shot of the same scene.

    The sweep is kept as NAME.truth-sweep.h5, and its maps, aligned to the shot, as NAME.truth.h5.
    The operator is asked to fit the mount's polarizer before the middle camera, and to remove it.
    It may sit at any angle, since the rig's own AoLP gives the truth its zero and sense.
    With `overwrite`, the old shot and its truth stay until the new ones are complete.
    """
    path, settings, hooks = Path(path), settings or Settings(), hooks or Hooks()
    operators = Operators(bench.operator, hooks)
    operators.require_polarizer_mover("Ground truth")
    calibration = prepare_shots(bench, [path], settings, overwrite)
    for suffix in (TRUTH, TRUTH_SWEEP):
        require_writable(beside(path, suffix), overwrite)
    if overwrite:
        announce_replacement(path)
    with sole_writer(path), replacing(path, overwrite) as new:
        # A replacement is reported as stored only once it has its final name.
        inner_hooks = hooks if new == path else replace(hooks, on_stored=lambda _: None)
        sweep_path = beside(new, TRUTH_SWEEP)
        sweep_settings = _sweep_settings(bench, settings, calibration, angles)
        with bench.open_middle_bench(settings, hooks.control) as middle:
            if not PolarizerWatch(Stepper(middle, sweep_settings, hooks), "fit").ask():
                raise CancelledError
            swept = run_sweep(middle, sweep_path, sweep_settings, scene=scene, hooks=inner_hooks)
            remove_files(swept.maps_path)  # the truth takes their place
            if not confirm_polarizer_move(middle, swept.capture, inner_hooks, "remove"):
                raise CancelledError(f"Stopped before the shot. The sweep is kept as {sweep_path}.")
        (shot,) = take_shots(bench, new, settings, scene=scene, hooks=inner_hooks)
        truth = register_truth(swept.maps, shot.read_views(), calibration)
        write_maps(truth_path_for(shot.path), truth, overwrite=True)
    if new != path:
        hooks.on_stored(path)
    return Shot(path)


def _sweep_settings(
    bench: RigBench, settings: Settings, calibration: RigCalibration | None, angles: int
) -> Settings:
    region, rig = bench.rig.region, settings.rig
    black_dn = calibration.black_dn_for(bench.rig.sensor.white_dn) if calibration else None
    camera = dict(region) | {"serial": None, "black_dn": black_dn, "gain": rig.gain}
    return settings.changed(
        mount={"zero_deg": 0.0},  # the rig gives the zero, and corrects the sense if it can
        camera=camera | {"exposure_us": None, "max_exposure_us": rig.max_exposure_us},
        sweep={"angles": angles, "rgb": False, "clipped_share": GLINT_SHARE, "calibration": None}
        | {"metering_area": None},  # it was drawn on the other camera's image
    )
