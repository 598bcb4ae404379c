"""stokeslab demo"""

from pathlib import Path
from typing import Annotated

import typer

from .sweep import capture_new, report_sweep
from .terminal import AsJson, Force, reporting_failures

DEMO_SIDE_PX = 640


def demo(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the results go.")],
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Run a sweep on the simulated bench, through to maps and pictures.

    \b
    Example:
      stokeslab demo demo-output
    """
    with reporting_failures(as_json):
        from ...core.capture import SceneDescription, Simulation
        from ...core.settings import Settings
        from ...export.maps import MapsOutput
        from ...storage.capture_layout import maps_path_for

        settings = Settings().changed(camera={"width_px": DEMO_SIDE_PX, "height_px": DEMO_SIDE_PX})
        scene = SceneDescription(
            object="five balls",
            notes="Along the top: film at 0, 30, 60, 90 and 135°, then a grey card.",
        )
        simulation = Simulation(size_px=DEMO_SIDE_PX)
        path = folder / "sweep.h5"
        outputs = MapsOutput(maps_path_for(path))
        result = capture_new(path, outputs, settings, scene, simulation, False, force)
        report_sweep(result, outputs, force, as_json)
