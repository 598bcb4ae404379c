"""stokeslab demo"""

from contextlib import closing
from functools import partial
from pathlib import Path

from . import options as opt
from .reconstruct import save_reconstruction
from .shot import take_new_shots
from .sweep import finish_sweep, take_new_sweep
from .terminal import print_result

DEMO_SIDE_PX = 640
DEMO_RIG_WIDTH_PX = 800


def demo(
    folder: Path = opt.argument("DIR", "Where the results go."),
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Run a sweep and a shot on the simulated bench, through to maps and pictures.

    \b
    Example:
      stokeslab demo demo-output
    """
    from ..kernels import DEMO_USES, compile_ahead

    with closing(compile_ahead(*DEMO_USES)):
        _run_demo(folder, force, as_json)


def _run_demo(folder: Path, force: bool, as_json: bool) -> None:
    from ...core.capture import SceneDescription, Simulation
    from ...core.settings import Settings
    from ...drivers.simulated.rig import SimulatedRig
    from ...export.processing.maps_output import MapsOutput
    from ...export.processing.shots import reconstruct_shot
    from ...storage.owners import MAPS
    from ...storage.replacement import require_name
    from ...storage.side_files import beside

    settings = Settings().changed(camera={"width_px": DEMO_SIDE_PX, "height_px": DEMO_SIDE_PX})
    scene = SceneDescription(
        object="five balls",
        notes="Along the top: film at 0, 30, 60, 90 and 135°, then a grey card.",
    )
    simulation = Simulation(size_px=DEMO_SIDE_PX)
    sweep_path, shot_path = folder / "sweep.h5", folder / "shot.h5"
    sweep_maps, shot_maps = (MapsOutput(beside(path, MAPS)) for path in (sweep_path, shot_path))
    require_name(shot_path, force)
    shot_maps.require_room(force)
    swept = take_new_sweep(sweep_path, sweep_maps, settings, scene, simulation, False, force)
    result, lines = finish_sweep(swept, sweep_maps, force)
    rig = SimulatedRig(Simulation(size_px=DEMO_RIG_WIDTH_PX))
    (taken,) = take_new_shots([shot_path], settings, scene, rig, force)
    result["shot"], more = save_reconstruction(partial(reconstruct_shot, taken), shot_maps, force)
    print_result(result, [*lines, "", *more], as_json)
