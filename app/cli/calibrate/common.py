"""What the commands of stokeslab calibrate share."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..terminal import print_result, tell

if TYPE_CHECKING:
    from ....core.calibration import Calibration, RigCalibration
    from ....core.checks import Check
    from ....core.rig import Views

Sources = Annotated[
    list[Path],
    typer.Argument(
        metavar="SHOT.h5... | LEFT MIDDLE RIGHT", help="Shots, or three images or folders."
    ),
]
Extended = Annotated[
    Path, typer.Option("--calibration", metavar="RIG.json", help="The calibration to extend.")
]
RigPath = Annotated[
    Path, typer.Option("--output", "-o", metavar="RIG.json", help="The calibration to write.")
]
SHOT_SUFFIXES = (".h5", ".hdf5")


def open_calibration(path: Path, output: Path, force: bool) -> "RigCalibration":
    """The one to extend. An output that cannot be written is refused before any work."""
    from ....core.calibration import RigCalibration
    from ....storage.calibration_file import load_calibration
    from ....storage.files import require_writable

    require_writable(output, force)
    return load_calibration(path, RigCalibration)


def read_inputs(
    sources: Sequence[Path],
    calibration: "RigCalibration",
    bayer: str | None = None,
    black_dn: float | None = None,
    white_dn: float | None = None,
) -> "list[Views]":
    """One `Views` for each shot or triple of images. All fit the calibration and know white."""
    from ....core.errors import InputError
    from ....core.stack import StackInfo
    from ....storage.outside.views import read_views
    from ....storage.shot_file import Shot

    if all(source.suffix.lower() in SHOT_SUFFIXES for source in sources):
        if (bayer, black_dn) != (None, None):
            raise InputError("Shots state their own format.", "Leave out --bayer and --black.")
        inputs = [Shot(source).read_views() for source in sources]
    else:
        inputs = [
            read_views(*triple, bayer=bayer, black_dn=black_dn or 0, white_dn=white_dn)
            for triple in _image_triples(sources)
        ]
    for index, views in enumerate(inputs):
        calibration.require_fits(views.images[0].shape, views.serials, views.region, views.gain)
        # Dark frames do not show the white level, and a guess would hide clipping.
        level_dn = white_dn or views.info.white_dn or calibration.white_dn
        if level_dn is None or level_dn <= views.info.black_dn:
            raise InputError(
                "The images' white level is not known, or not above black.",
                "Give --white: 4095 for 12 bits, or 65520 for 12 bits shifted up to 16.",
            )
        info = StackInfo.checked(dict(views.info) | {"white_dn": level_dn}, "The options")
        inputs[index] = replace(views, info=info)
    if len({(v.info.bayer, v.info.black_dn, v.info.white_dn) for v in inputs}) > 1:
        raise InputError("The inputs differ in their format.", "Give those of one setting.")
    for finding in inputs[0].info.findings:
        tell(f"Warning: {finding.message} Calibrate from linear images.")
    return inputs


def _image_triples(sources: Sequence[Path]) -> list[tuple[Path, ...]]:
    from ....core.errors import InputError
    from ....storage.files import reporting_read_errors
    from ....storage.outside.sources import IMAGE_SUFFIXES

    def images_in(source: Path) -> list[Path]:
        if not source.is_dir():
            return [source]
        with reporting_read_errors(source):
            paths = [p for p in source.iterdir() if p.suffix.lower() in (*IMAGE_SUFFIXES, ".npy")]
        return sorted(
            (path for path in paths if not path.name.startswith(".")),
            key=lambda path: ([int(part) for part in re.findall(r"\d+", path.stem)], path.name),
        )

    if len(sources) != 3 or any(source.suffix.lower() in SHOT_SUFFIXES for source in sources):
        raise InputError(
            "The inputs are neither all shots nor three images or folders.",
            "Give shot files, or the left, middle and right images or folders.",
        )
    listed = [images_in(source) for source in sources]
    if len(set(map(len, listed))) > 1 or not listed[0]:
        counts = ", ".join(
            f"{s} has {len(paths)}" for s, paths in zip(sources, listed, strict=True)
        )
        raise InputError(
            f"Each camera needs the same number of images, at least one: {counts}.",
            "Give one image of each camera for every shot.",
        )
    return list(zip(*listed, strict=True))


def check_lines(checks: Sequence["Check"]) -> list[str]:
    lines = []
    for check in checks:
        lines.append(f"{check.status:<5} {check.name}: {check.detail}")
        if check.remedy:
            lines.append(f"      {check.remedy}")
    return lines


def extended(
    calibration: "RigCalibration",
    inputs: Sequence["Views"],
    changes: Sequence[dict[str, Any]],
    **whole: Any,
) -> "RigCalibration":
    """A new calibration, with `changes` to each camera's fields and `whole` to its own."""
    from ....core.calibration import new_identity

    views, values = inputs[0], calibration.model_dump()
    cameras = zip(values["cameras"], views.serials or ("",) * 3, changes, strict=True)
    values |= new_identity() | {
        "simulated": calibration.simulated or any(each.info.simulated for each in inputs),
        "region": calibration.region or views.region,
        "gain": calibration.gain or views.gain,
        "cameras": [
            old | {"serial": old["serial"] or serial} | new for old, serial, new in cameras
        ],
    }
    return calibration.checked(values | whole, "The new calibration")


def finish(
    calibration: "Calibration",
    checks: Sequence["Check"],
    output: Path,
    force: bool,
    as_json: bool,
    lines: Sequence[str] = (),
    **more: Any,
) -> None:
    """Print the verdicts, and save the calibration unless one failed. `more` joins the JSON."""
    from ....storage.calibration_file import save_calibration

    failed = [check for check in checks if check.status == "fail"]
    result = more | {"kind": "calibration", "simulated": calibration.simulated}
    result["checks"] = [check.model_dump() for check in checks]
    lines = [*lines, *check_lines(checks)]
    if failed:
        result |= {"output": None, "error": failed[0].detail, "remedy": failed[0].remedy}
        if as_json:
            print_result(result, [], as_json)
        tell("\n".join([*lines, f"Error: a check failed, so {output} is not saved."]))
        raise typer.Exit(1)
    save_calibration(output, calibration, force)
    for check in checks:
        if as_json and check.status == "warn":
            tell(f"Warning: {check.detail} {check.remedy}")
    result |= {"output": str(output), "calibration_id": calibration.calibration_id}
    print_result(result, [*lines, f"Saved {output}"], as_json)
