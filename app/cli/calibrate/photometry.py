"""stokeslab calibrate dark, flat, colour and chart"""

from pathlib import Path
from typing import TYPE_CHECKING

from .. import options as opt
from ..terminal import print_result
from .report import REPORT

if TYPE_CHECKING:
    import numpy as np

    from ....core.calibration import RigCalibration
    from ....core.checks import Check
    from ....core.rig import Views


def dark(
    sources: list[Path] = opt.RIG_INPUTS,
    calibration: Path = opt.EXTENDED,
    output: Path = opt.RIG_PATH,
    bayer: str | None = opt.BAYER,
    black: float | None = opt.BLACK,
    white: float | None = opt.WHITE,
    report: Path | None = REPORT,
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Measure the dark level, from frames with all lenses capped.

    Shots at a short and a long exposure also show faint leaks of light.

    \b
    Example:
      stokeslab calibrate dark short.h5 long.h5 --calibration geometry.json -o dark.json
    """
    from ....calibration.steps.rig_photometry import (
        DarkEvidence,
        DarkStep,
        hot_pixels_of,
        sample_camera,
    )
    from .running import CAMERA_NAMES, StepRun

    run, step = StepRun(output, force, report), DarkStep()
    old, inputs = run.extend_rig(calibration, step, sources, (bayer, black, white))
    short, long = [], []
    for index in range(3):
        doses = [views.doses[index] for views in inputs]
        for samples, dose in ((short, min(doses)), (long, max(doses))):
            samples.append(sample_camera([v for v in inputs if v.doses[index] == dose], index))
    evidence = DarkEvidence(
        short=tuple(short), long=tuple(long), bad_pixels=hot_pixels_of(inputs), names=CAMERA_NAMES
    )
    run.take(step, evidence)
    run.checks += _order_warnings(step.name, old, inputs[0])
    run.finish(as_json)


def flat(
    sources: list[Path] = opt.RIG_INPUTS,
    calibration: Path = opt.EXTENDED,
    output: Path = opt.RIG_PATH,
    bayer: str | None = opt.BAYER,
    black: float | None = opt.BLACK,
    white: float | None = opt.WHITE,
    report: Path | None = REPORT,
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Measure how each lens darkens its corners, from an even field that fills the views.

    \b
    Example:
      stokeslab calibrate flat card.h5 --calibration dark.json -o flat.json
    """
    from ....calibration.steps.rig_photometry import FlatEvidence, FlatStep, sample_cameras
    from .running import CAMERA_NAMES, StepRun

    run, step = StepRun(output, force, report), FlatStep()
    old, inputs = run.extend_rig(calibration, step, sources, (bayer, black, white))
    run.take(step, FlatEvidence(samples=sample_cameras(inputs), names=CAMERA_NAMES))
    run.checks += _order_warnings(step.name, old, inputs[0])
    run.finish(as_json)


def colour(
    sources: list[Path] = opt.RIG_INPUTS,
    calibration: Path = opt.EXTENDED,
    output: Path = opt.RIG_PATH,
    corners: list[str] | None = opt.value(
        "ROLE:X,Y,X,Y,X,Y,X,Y",
        "One camera's centres of dark skin, bluish green, black and white. Repeatable.",
    ),
    bayer: str | None = opt.BAYER,
    black: float | None = opt.BLACK,
    white: float | None = opt.WHITE,
    report: Path | None = REPORT,
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Make each side camera read half the middle one, from views of a ColorChecker.

    Image files state no exposure, so all three must have been taken with the same one.

    \b
    Example:
      stokeslab calibrate colour chart.h5 --calibration flat.json -o colour.json
    """
    from ....calibration.steps.rig_photometry import ColourStep, measure_chart
    from ....core.rig import ROLES
    from .running import CAMERA_NAMES, StepRun

    given = dict(map(_parse_corners, corners or ()))
    run, step = StepRun(output, force, report), ColourStep()
    old, inputs = run.extend_rig(calibration, step, sources, (bayer, black, white))
    evidence = measure_chart(inputs, old, [given.get(role) for role in ROLES])
    run.take(step, evidence.model_copy(update={"names": CAMERA_NAMES}))
    run.checks += _order_warnings(step.name, old, inputs[0])
    run.finish(as_json)


def chart(
    image: Path = opt.argument("IMAGE", "A picture of a ColorChecker."),
    bayer: str | None = opt.BAYER,
    black: float | None = opt.BLACK,
    white: float | None = opt.WHITE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Find a ColorChecker in one image, and report its corners and the 24 patches' means.

    If its colours show that the Bayer pattern is another, that is named.

    \b
    Example:
      stokeslab calibrate chart chart.png --json
    """
    import numpy as np

    from ....calibration.photometry.channel_order import require_true_colours
    from ....calibration.photometry.chart import find_chart, patch_centres
    from ....calibration.photometry.chart_colours import PATCH_NAMES
    from ....calibration.photometry.patches import measure_patches
    from ....core.bayer import parse_bayer, split_cells
    from ....core.errors import InputError
    from ....core.frames import clip_level_dn
    from ....core.stack import Levels
    from ....storage.outside.sources import open_image

    Levels.checked({"black_dn": black or 0, "white_dn": white}, "The options")
    opened = open_image(image)
    pixels = stored = opened.read()
    pattern, step_px = parse_bayer(bayer) if bayer else opened.stated.bayer, 1
    black = float(np.mean(opened.stated.black_dn or 0)) if black is None else black
    white = white or opened.stated.white_dn
    white_dn = white or (np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else np.inf)
    if pixels.ndim == 2 and pattern:
        pixels, step_px = split_cells(pixels, pattern), 2
    elif pixels.shape[2:] != (3,) or bayer:
        raise InputError(
            f"{image} is {'not a raw mosaic' if bayer else 'not a colour image'}.",
            "Give a colour image, or a raw mosaic with --bayer.",
        )
    corners = find_chart(pixels)
    found = None if corners is None else (corners + 0.5) * step_px - 0.5
    require_true_colours(stored, pattern, found, str(image))
    if corners is None or found is None:
        remedy = "Show the whole chart, larger and well lit."
        raise InputError(f"No colour chart was found in {image}.", remedy)
    clipped = pixels.max(2) >= clip_level_dn(white_dn)
    patches = measure_patches(pixels - np.float32(black), clipped, corners)
    lines = ["Corners: " + ",".join(f"{value:.1f}" for value in found.ravel())]
    for name, means, reason in zip(PATCH_NAMES, patches.means, patches.rejected, strict=True):
        lines.append(f"{name:<14}{''.join(f'{m:>11.5g}' for m in means)}  {reason}".rstrip())
    result = {"kind": "chart", "names": PATCH_NAMES, "corners": found.tolist()}
    result["centres"] = patch_centres(found).tolist()
    print_result(result | patches.model_dump(), lines, as_json)


def _parse_corners(text: str) -> "tuple[str, np.ndarray]":
    import numpy as np

    from ....core.errors import InputError
    from ....core.rig import ROLES

    role, _, numbers = text.lower().partition(":")
    try:
        corners = np.array([float(number) for number in numbers.split(",")]).reshape(4, 2)
    except ValueError:
        corners = None
    if role not in ROLES or corners is None:
        raise InputError(
            f"'{text}' does not give a camera's four corners.",
            "Write left, middle or right, and eight numbers: left:80,60,240,60,240,160,80,160.",
        )
    return role, corners


def _order_warnings(step: str, old: "RigCalibration", views: "Views") -> "list[Check]":
    """Dark, flat and colour each build on the one before, but a command takes any of them."""
    from ....core.checks import Check

    camera, checks, is_earlier = old.cameras[0], [], True
    values = {"dark": camera.dark_dn, "flat": camera.flat, "colour": camera.colour_matrix}
    for other, value in values.items():
        if other == step:
            is_earlier = False
            continue
        if is_earlier and not (value or (other == "dark" and views.info.black_dn)):
            detail, when = "It has not been measured, and this step builds on it.", "first"
        elif not is_earlier and value:
            detail, when = "It is kept, but was measured before the step it builds on.", "again"
        else:
            continue
        remedy = f"Run stokeslab calibrate {other} {when}."
        checks.append(Check(name=f"{other} step", status="warn", detail=detail, remedy=remedy))
    return checks
