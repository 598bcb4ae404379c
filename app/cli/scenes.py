"""stokeslab scenes"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from .summaries import SIMULATED
from .terminal import AsJson, Force, ProgressLine, print_result, reporting_failures


def scenes(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For the set.")],
    count: Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="Of scenes.")] = 200,
    seed: Annotated[
        int, typer.Option(min=0, max=2**62, metavar="N", help="Of the first scene.")
    ] = 10_000,
    size: Annotated[
        int | None,
        typer.Option(min=64, max=1280, metavar="PX", help="The width; by default 320 to 480."),
    ] = None,
    mitsuba: Annotated[
        bool, typer.Option("--mitsuba", help="Path-trace with Mitsuba 3: the extra 'render'.")
    ] = False,
    rays: Annotated[
        int, typer.Option(min=1, max=65_536, metavar="N", help="Mitsuba's rays to a pixel.")
    ] = 1024,
    variant: Annotated[
        str, typer.Option(metavar="NAME", help="Mitsuba's; cuda_ad_spectral_polarized on a GPU.")
    ] = "scalar_spectral_polarized",
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Render scenes with ground truth, as a set for stokeslab train.

    Rigs, materials, lamps, noise and calibration errors vary. Our own tracer takes seconds for a
    scene, and Mitsuba many minutes without a GPU. Ctrl+C keeps the scenes that are done.

    \b
    Example:
      stokeslab scenes -o scenes --count 300
    """
    with reporting_failures(as_json):
        from ...training.mitsuba_camera import MitsubaCamera
        from ...training.scenes import make_scene
        from ...training.sets import write_scenes

        make = partial(make_scene, width_px=size)
        if mitsuba:
            make = partial(make, photographer=MitsubaCamera(variant.strip().lower(), rays))
        with ProgressLine() as progress:
            seeds, shown = range(seed, seed + count), partial(progress.show, "Rendering")
            made = write_scenes(output, seeds, make, force, shown)
        counts = {split: len(made.in_split(split)) for split in ("train", "validation")}
        line = "{train} scenes to train on and {validation} to validate on".format(**counts)
        result = {"kind": "scenes", "folder": str(output), "simulated": True} | counts
        print_result(result, [SIMULATED, f"Saved in {output}: {line}."], as_json)
