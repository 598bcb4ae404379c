"""stokeslab scenes"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from .summaries import SIMULATED
from .terminal import AsJson, Force, ProgressLine, print_result, reporting_failures, tell

DEFAULT_COUNT = 200
STAGED = "The polarization is that of the sweeps; the rig and its parallax are simulated."


def scenes(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For the set.")],
    count: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, metavar="N", help="Of scenes: 200, or 2 to a sweep."),
    ] = None,
    sweeps: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Stage a sweep, or a project's; may be repeated."),
    ] = None,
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
    scene, and Mitsuba many minutes without a GPU. With --sweeps, your own sweeps are staged as
    the rig would see them. Ctrl+C keeps the scenes that are done.

    \b
    Examples:
      stokeslab scenes -o scenes --count 300
      stokeslab scenes -o real-scenes --sweeps my-project
    """
    with reporting_failures(as_json):
        from ...core.errors import InputError
        from ...core.wording import about_file
        from ...training.scenes.mitsuba_camera import MitsubaCamera
        from ...training.scenes.shots import make_scene
        from ...training.scenes.sweeps import SweepScenes
        from ...training.sets import write_scenes

        seeds, write = range(seed, seed + (count or DEFAULT_COUNT)), write_scenes
        make = partial(make_scene, width_px=size)
        if sweeps and mitsuba:
            raise InputError("Sweeps are not rendered.", "Leave out --sweeps or --mitsuba.")
        if sweeps:
            own = SweepScenes(sweeps, seed, count, size)
            seeds, make, write = own.seeds, own.shot, partial(write, split_of=own.split)
            for problem in own.problems.items():
                tell(f"Warning: Not staged: {about_file(*problem)}")
        elif mitsuba:
            make = partial(make, photographer=MitsubaCamera(variant.strip().lower(), rays))
        with ProgressLine() as progress:
            made = write(output, seeds, make, force, partial(progress.show, "Rendering"))
        counts = {split: len(made.in_split(split)) for split in ("train", "validation")}
        line = "{train} scenes to train on and {validation} to validate on".format(**counts)
        result = {"kind": "scenes", "folder": str(output), "simulated": True} | counts
        print_result(
            result, [STAGED if sweeps else SIMULATED, f"Saved in {output}: {line}."], as_json
        )
