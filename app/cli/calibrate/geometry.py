"""stokeslab calibrate geometry, and stokeslab calibrate board"""

from pathlib import Path
from typing import TYPE_CHECKING

from .. import options as opt
from ..terminal import ProgressLine, print_result
from .report import REPORT

if TYPE_CHECKING:
    import numpy as np

SAMPLED_IMAGES = 8
"""At most so many images are held against the board's description."""
BOARD_HELP = (
    "chessboard:9x6:25 (inner corners, square in mm), or charuco:11x7:24:17:DICT_4X4_50 "
    "(squares, square and marker in mm, dictionary)."
)


def board(
    output: Path = opt.output("BOARD.pdf", "The PDF to write."),
    text: str | None = opt.value("BOARD", BOARD_HELP, name="--board"),
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Save a calibration board to print at true scale.

    \b
    Example:
      stokeslab calibrate board -o board.pdf
    """
    from ....calibration.geometry.board import DEFAULT_BOARD, board_pdf, paper_for, parse_board
    from ....core.errors import InputError
    from ....storage.files import write_file

    if output.suffix.lower() != ".pdf":
        raise InputError(f"{output} is not the name of a PDF.", "End the name with .pdf.")
    chosen = DEFAULT_BOARD if text is None else parse_board(text)
    write_file(output, board_pdf(chosen), force)
    paper = paper_for(chosen)[0]
    result = {"kind": "board", "output": str(output), "board": chosen.text, "paper": paper}
    advice = f"Print it on {paper} at 100 %, check its ruler, and glue it flat."
    print_result(result, [f"Saved {output}: {chosen.text}", advice], as_json)


def geometry(
    folders: list[Path] = opt.argument(
        "DIR [DIR DIR]", "Each camera's images, from left to right; or one folder with them all."
    ),
    text: str = opt.value("BOARD", BOARD_HELP, name="--board", default=...),
    output: Path = opt.RIG_PATH,
    bayer: str | None = opt.BAYER,
    in_a_row: bool = opt.flag("--in-a-row", "Refuse cameras that are not from left to right."),
    report: Path | None = REPORT,
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Find the lenses and places of two or three cameras from their images of a board.

    Images with the same number in their names show the same pose. In one folder the names
    also tell the cameras, as in left07.png and right07.png. If a check fails, nothing is saved.

    \b
    Example:
      stokeslab calibrate geometry left middle right --board chessboard:9x6:25 -o rig.json
    """
    from ....calibration.geometry.as_printed import board_as_printed
    from ....calibration.geometry.board import parse_board
    from ....calibration.geometry.sighting import even_out_mosaic, find_board
    from ....calibration.steps.rig_geometry import GeometryEvidence, GeometryStep, unmeasured_rig
    from ....core.bayer import parse_bayer
    from ....core.calibration_record import CalibrationRecord
    from ....storage.outside.board_views import BoardViews
    from .running import StepRun

    described, is_mosaic = parse_board(text), bayer is not None and bool(parse_bayer(bayer))
    run, source, views = StepRun(output, force, report), BoardViews(folders), []
    poses, cameras = range(len(source.labels)), range(len(source.names))

    def read(pose: int, camera: int) -> "np.ndarray | None":
        image = source.read(pose, camera)
        return even_out_mosaic(image) if image is not None and is_mosaic else image

    with ProgressLine() as progress:
        progress.show("Looking at the board")
        some = enumerate(poses[:: len(poses) // SAMPLED_IMAGES + 1])
        sampled = (read(pose, turn % len(cameras)) for turn, pose in some)
        chosen = board_as_printed(described, (image for image in sampled if image is not None))
        for pose in poses:
            progress.show("Finding the board", pose, len(poses))
            images = (read(pose, camera) for camera in cameras)
            views.append([None if image is None else find_board(image, chosen) for image in images])
        progress.show("Solving")
        # If no image could be read there is no size, and the step refuses the empty views.
        height, width = (max(size, 2) for size in source.shape)
        blank = unmeasured_rig((height, width), [""] * len(cameras))
        run.record = CalibrationRecord.extending(blank)
        evidence = GeometryEvidence(
            board=chosen.text,
            views=tuple(views),
            names=tuple(source.names),
            labels=tuple(source.labels),
            in_a_row=in_a_row,
        )
        solved = run.take(GeometryStep(), evidence)
    lines = [
        f"{name}: fx {one.fx:.1f}, fy {one.fy:.1f}, cx {one.cx:.1f}, cy {one.cy:.1f}, "
        f"error {one.rms_px:.2f} px, {one.distance_mm:.2f} mm from the first"
        for name, one in zip(source.names, solved.cameras, strict=True)
    ]
    if chosen != described:
        lines.insert(0, f"The board was read as {chosen.text}, as the images show it.")
    more = solved.model_dump(mode="json", exclude_none=True) | {"board": chosen.text}
    more |= {"width_px": width, "height_px": height, "files_left_out": source.left_out}
    run.finish(as_json, lines, camera_names=source.names, **more)
