"""stokeslab calibrate dark, flat, colour and chart"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..options import Bayer, Black, White
from ..terminal import AsJson, Force, print_result, reporting_failures
from .common import Extended, RigPath, Sources, extended, finish, open_calibration, read_inputs

if TYPE_CHECKING:
    import numpy as np

    from ....calibration.photometry.fields import FieldSample
    from ....calibration.photometry.patches import Patches
    from ....core.calibration import RigCalibration
    from ....core.checks import Check
    from ....core.rig import Views

SHOW_THE_CHART = "Show the whole chart, larger and well lit"


def dark(
    sources: Sources,
    calibration: Extended,
    output: RigPath,
    bayer: Bayer = None,
    black: Black = None,
    white: White = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Measure the dark level, from frames with all lenses capped.

    Shots at a short and a long exposure also show faint leaks of light.

    \b
    Example:
      stokeslab calibrate dark short.h5 long.h5 --calibration geometry.json -o dark.json
    """
    with reporting_failures(as_json):
        from ....calibration.photometry.fields import solve_dark
        from ....core.rig import ROLES

        old = open_calibration(calibration, output, force)
        inputs = read_inputs(sources, old, bayer, black, white)
        changes, checks = [], []
        for index, role in enumerate(ROLES):
            doses = [views.doses[index] for views in inputs]
            short, long = (
                _sample([views for views in inputs if views.doses[index] == dose], index)
                for dose in (min(doses), max(doses))
            )
            grid, check = solve_dark(short, long, f"{role} camera")
            changes.append({"dark_dn": grid})
            checks.append(check)
        new = extended(old, inputs, changes, white_dn=inputs[0].info.white_dn)
        finish(new, checks + _stale(old, "flat", "colour"), output, force, as_json)


def flat(
    sources: Sources,
    calibration: Extended,
    output: RigPath,
    bayer: Bayer = None,
    black: Black = None,
    white: White = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Measure how each lens darkens its corners, from an even field that fills the views.

    \b
    Example:
      stokeslab calibrate flat card.h5 --calibration dark.json -o flat.json
    """
    with reporting_failures(as_json):
        import numpy as np

        from ....calibration.photometry.fields import solve_flat
        from ....core.rig import ROLES

        old = open_calibration(calibration, output, force)
        inputs = read_inputs(sources, old, bayer, black, white)
        changes, checks = [], []
        for index, (role, camera) in enumerate(zip(ROLES, old.cameras, strict=True)):
            sample, dark_dn = _sample(inputs, index), camera.dark_dn
            if dark_dn:
                dark_dn = (np.array(dark_dn) * old.dark_scale(sample.sensor.white_dn)).tolist()
            grid, check = solve_flat(sample, dark_dn, f"{role} camera")
            changes.append({"flat": grid})
            checks.append(check)
        checks += _missing(old, inputs[0], "dark") + _stale(old, "colour")
        finish(extended(old, inputs, changes), checks, output, force, as_json)


def colour(
    sources: Sources,
    calibration: Extended,
    output: RigPath,
    corners: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE:X,Y,X,Y,X,Y,X,Y",
            help="One camera's centres of dark skin, bluish green, black and white. Repeatable.",
        ),
    ] = None,
    bayer: Bayer = None,
    black: Black = None,
    white: White = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Make each side camera read half the middle one, from views of a ColorChecker.

    Image files state no exposure, so all three must have been taken with the same one.

    \b
    Example:
      stokeslab calibrate colour chart.h5 --calibration flat.json -o colour.json
    """
    with reporting_failures(as_json):
        from ....calibration.photometry.colour import fit_colour
        from ....core.calibration import IDENTITY
        from ....core.rig import MIDDLE, ROLES, SIDES

        given = dict(map(_parse_corners, corners or ()))
        old = open_calibration(calibration, output, force)
        inputs = read_inputs(sources, old, bayer, black, white)
        patches = [_patches(inputs, at, old, given.get(role)) for at, role in enumerate(ROLES)]
        changes, checks = [{"colour_matrix": IDENTITY} for _ in ROLES], []
        for side in SIDES:
            matrix, check = fit_colour(patches[side], patches[MIDDLE], f"{ROLES[side]} camera")
            changes[side] = {"colour_matrix": matrix}
            checks.append(check)
        checks += _missing(old, inputs[0], "dark", "flat")
        finish(extended(old, inputs, changes), checks, output, force, as_json)


def chart(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="A picture of a ColorChecker.")],
    bayer: Bayer = None,
    black: Black = None,
    white: White = None,
    as_json: AsJson = False,
) -> None:
    """Find a ColorChecker in one image, and report its corners and the 24 patches' means.

    \b
    Example:
      stokeslab calibrate chart chart.png --json
    """
    with reporting_failures(as_json):
        import numpy as np

        from ....calibration.photometry.chart import find_chart, patch_centres
        from ....calibration.photometry.chart_colours import PATCH_NAMES
        from ....calibration.photometry.patches import measure_patches
        from ....core.bayer import parse_bayer, split_cells
        from ....core.errors import InputError
        from ....core.frames import clip_level_dn
        from ....core.stack import Levels
        from ....storage.outside.sources import read_image

        levels = {"black_dn": black or 0, "white_dn": white}
        Levels.checked(levels, "The options")
        pixels, step_px = read_image(image), 1
        white_dn = white or (np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else np.inf)
        if pixels.ndim == 2 and bayer:
            pixels, step_px = split_cells(pixels, parse_bayer(bayer)), 2
        elif pixels.shape[2:] != (3,) or bayer:
            raise InputError(
                f"{image} is {'not a raw mosaic' if bayer else 'not a colour image'}.",
                "Give a colour image, or a raw mosaic with --bayer.",
            )
        found = find_chart(pixels)
        if found is None:
            raise InputError(f"No colour chart was found in {image}.", f"{SHOW_THE_CHART}.")
        clipped = pixels.max(2) >= clip_level_dn(white_dn)
        patches = measure_patches(pixels - np.float32(black or 0), clipped, found)
        found = (found + 0.5) * step_px - 0.5
        lines = ["Corners: " + ",".join(f"{value:.1f}" for value in found.ravel())]
        for name, means, reason in zip(PATCH_NAMES, patches.means, patches.rejected, strict=True):
            lines.append(f"{name:<14}{''.join(f'{m:>11.5g}' for m in means)}  {reason}".rstrip())
        result = {"kind": "chart", "names": PATCH_NAMES, "corners": found.tolist()}
        result["centres"] = patch_centres(found).tolist()
        print_result(result | patches.model_dump(), lines, as_json)


def _sample(inputs: Sequence["Views"], index: int) -> "FieldSample":
    from ....calibration.photometry.fields import sample_field
    from ....core.frames import SensorFormat

    info = inputs[0].info
    assert info.white_dn
    # Images that are no mosaics come out the same under any pattern.
    sensor = SensorFormat(
        bayer=info.bayer or "RGGB", black_dn=info.black_dn, white_dn=info.white_dn
    )
    return sample_field([views.images[index] for views in inputs], sensor)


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


def _patches(
    inputs: Sequence["Views"], index: int, old: "RigCalibration", corners: "np.ndarray | None"
) -> "Patches":
    """One camera's, averaged over the shots, at the middle camera's exposure."""
    import numpy as np

    from ....calibration.photometry.chart import find_chart
    from ....calibration.photometry.patches import Patches, measure_patches
    from ....core.errors import InputError
    from ....core.rig import MIDDLE, ROLES
    from ....reconstruction.rig.correction import correct_view

    cameras = tuple(camera.model_copy(update={"colour_matrix": None}) for camera in old.cameras)
    measured = []
    for views in inputs:
        view = correct_view(views, index, old.model_copy(update={"cameras": cameras}))
        found = find_chart(view.colour) if corners is None else corners
        if found is None:
            share = view.clipped.mean()
            raise InputError(
                f"No colour chart was found in the {ROLES[index]} view of {views.info.source}"
                + (f", of which {share:.0%} is clipped." if share > 0.02 else "."),
                f"{SHOW_THE_CHART} but not clipped, or give --corners.",
            )
        patches = measure_patches(view.colour, view.clipped, found)
        measured.append(patches.scaled(1 if index == MIDDLE else 0.5))  # sides come doubled
    reasons = zip(*(patches.rejected for patches in measured), strict=True)
    means = np.mean([patches.means for patches in measured], 0)
    return Patches.of(means, [next(filter(None, each), "") for each in reasons])


def _is_measured(calibration: "RigCalibration", step: str) -> bool:
    field = {"dark": "dark_dn", "flat": "flat", "colour": "colour_matrix"}[step]
    return getattr(calibration.cameras[0], field) is not None


def _stale(old: "RigCalibration", *steps: str) -> "list[Check]":
    detail = "It is kept, but was measured before the step that it builds on."
    return [_reminder(step, detail, "again") for step in steps if _is_measured(old, step)]


def _missing(old: "RigCalibration", views: "Views", *steps: str) -> "list[Check]":
    return [
        _reminder(step, "It has not been measured, and this step builds on it.", "first")
        for step in steps
        if not _is_measured(old, step) and not (step == "dark" and views.info.black_dn)
    ]


def _reminder(step: str, detail: str, when: str) -> "Check":
    from ....core.checks import Check

    remedy = f"Run stokeslab calibrate {step} {when}."
    return Check(name=f"{step} step", status="warn", detail=detail, remedy=remedy)
