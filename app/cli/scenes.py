"""stokeslab scenes"""

from functools import partial
from pathlib import Path

from ..details import SIMULATED
from . import options as opt
from .terminal import ProgressLine, print_result, tell

DEFAULT_COUNT = 200
STAGED = "The polarization is that of the sweeps; the rig and its parallax are simulated."


def scenes(
    output: Path = opt.output("DIR", "For the set."),
    task: str = opt.value(
        "NAME", "rig for shots, or rgb for the predictor's pairs.", default="rig"
    ),
    count: int | None = opt.value("N", "Of scenes: 200, or 2 to a sweep.", min=1, max=100_000),
    sweeps: list[Path] | None = opt.value(
        "PATH", "Stage a sweep, or a project's; may be repeated."
    ),
    seed: int = opt.value("N", "Of the first scene.", default=10_000, min=0, max=2**62),
    size: int | None = opt.value("PX", "The width: 320 to 480, or 448 for rgb.", min=64, max=1280),
    mitsuba: bool = opt.flag("--mitsuba", "Path-trace with Mitsuba 3: the extra 'render'."),
    rays: int = opt.value("N", "Mitsuba's rays to a pixel.", default=1024, min=1, max=65_536),
    variant: str = opt.value(
        "NAME",
        "Mitsuba's; cuda_ad_spectral_polarized on a GPU.",
        default="scalar_spectral_polarized",
    ),
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Render scenes with ground truth, as a set for stokeslab train.

    Rigs, materials, lamps, noise and calibration errors vary. Our own tracer takes seconds for a
    scene, and Mitsuba many minutes without a GPU. With --sweeps, your own sweeps are staged as
    the rig would see them. --task rgb renders pairs of a picture and its polarization, like
    exported sweeps. Ctrl+C keeps the scenes that are done.

    \b
    Examples:
      stokeslab scenes -o scenes --count 300
      stokeslab scenes -o real-scenes --sweeps my-project
      stokeslab scenes -o pairs --task rgb --count 1000
    """
    from ...core.errors import InputError
    from ...core.wording import about_file
    from ...training.plan import task_named
    from ...training.scenes.mitsuba_camera import MitsubaCamera
    from ...training.scenes.pairs import make_pair, split_of_pair
    from ...training.scenes.shots import make_scene
    from ...training.scenes.sweeps import SweepScenes
    from ...training.sets import write_scenes

    seeds, write = range(seed, seed + (count or DEFAULT_COUNT)), write_scenes
    make = partial(make_scene, width_px=size)
    if task_named(task) == "rgb":
        if sweeps:
            raise InputError("Sweeps are pairs already.", "Make their set with stokeslab export.")
        make, write = partial(make_pair, side_px=size), partial(write, split_of=split_of_pair)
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
        made = write(output, seeds, make, force, progress.titled("Rendering"))
    counts = {split: len(made.in_split(split)) for split in ("train", "validation", "test")}
    line = "{train} scenes to train on and {validation} to validate on".format(**counts)
    line += f"; {counts['test']} more are for the test" if counts["test"] else ""
    result = {"kind": "scenes", "folder": str(output), "simulated": True} | counts
    print_result(result, [STAGED if sweeps else SIMULATED, f"Saved in {output}: {line}."], as_json)
