"""stokeslab calibrate zero and recheck"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..options import Black
from ..terminal import AsJson, Force, reporting_failures
from .common import finish

if TYPE_CHECKING:
    from ....core.calibration import SweepCalibration
    from ....core.checks import Check
    from ....core.maps import Maps

SweepPath = Annotated[
    Path, typer.Option("--output", "-o", metavar="SWEEP.json", help="The calibration to write.")
]
DARK_FRAMES = 8


def zero(
    level: Annotated[
        Path, typer.Argument(metavar="LEVEL.h5", help="A sweep of film whose axis is level.")
    ],
    tilted: Annotated[
        Path, typer.Argument(metavar="TILTED.h5", help="The film with its right end raised 30°.")
    ],
    output: SweepPath,
    card: Annotated[
        Path | None, typer.Option(metavar="CARD.h5", help="A sweep of a matte card, for the floor.")
    ] = None,
    dark: Annotated[
        Path | None,
        typer.Option(metavar="DARK.h5", help="A sweep with the lens capped, in place of --black."),
    ] = None,
    black: Black = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Calibrate the sweep: its dark level, its polarizer's zero and sense, and its DoLP floor.

    \b
    Example:
      stokeslab calibrate zero level.h5 tilted.h5 --card card.h5 --dark dark.h5 -o sweep.json
    """
    with reporting_failures(as_json):
        import numpy as np

        from ....calibration.polarizers.zero import (
            judge_floor,
            measure_floor,
            read_film,
            solve_zero,
        )
        from ....core.calibration import SweepCalibration, new_identity
        from ....core.errors import InputError
        from ....storage.capture_reader import Capture
        from ....storage.files import require_writable

        require_writable(output, force)
        if dark and black is not None:
            raise InputError("The dark level is given twice.", "Give --dark or --black.")
        header, checks = Capture(level).header, []
        values = new_identity()
        values |= {"serials": header.serials, "region": header.region, "black_dn": black}
        # Only the dark level depends on the gain.
        gain = Capture(dark).header.exposure.gain if dark else header.exposure.gain
        values |= {"gain": gain if dark or black is not None else None}
        values |= {"simulated": header.simulated}
        start = SweepCalibration.checked(values, "The options")
        if dark:
            black_dn, check = _dark_level(dark, start)
            start, checks = start.model_copy(update={"black_dn": black_dn}), [check]
        readings = (read_film(_in_mount_angles(path, start)) for path in (level, tilted))
        zero_deg, clockwise, check = solve_zero(*readings)
        found = {"zero_deg": zero_deg, "clockwise": clockwise}
        checks.append(check)
        if card:
            checks.append(judge_floor(floor := measure_floor(_in_mount_angles(card, start))))
            found["dolp_floor"] = float(np.median(floor))
        finish(start.model_copy(update=found), checks, output, force, as_json, **found)


def recheck(
    then: Annotated[
        Path, typer.Argument(metavar="THEN.h5", help="The fixed patch, while the zero held.")
    ],
    now: Annotated[Path, typer.Argument(metavar="NOW.h5", help="The same patch today.")],
    calibration: Annotated[
        Path, typer.Option(metavar="SWEEP.json", help="The calibration that held for THEN.h5.")
    ],
    output: SweepPath,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Move the sweep's zero by as much as a fixed patch of film seems to have turned.

    \b
    Example:
      stokeslab calibrate recheck then.h5 now.h5 --calibration sweep.json -o today.json
    """
    with reporting_failures(as_json):
        from ....calibration.polarizers.zero import read_film, solve_recheck
        from ....core.calibration import SweepCalibration, new_identity
        from ....storage.calibration_file import load_calibration
        from ....storage.files import require_writable

        require_writable(output, force)
        old = load_calibration(calibration, SweepCalibration)
        first = read_film(_in_mount_angles(then, old))
        shift_deg, check = solve_recheck(
            first, read_film(_in_mount_angles(now, old), first.window_px)
        )
        new = old.model_copy(update=new_identity() | {"zero_deg": old.zero_deg + shift_deg})
        finish(new, [check], output, force, as_json, zero_deg=new.zero_deg)


def _in_mount_angles(path: Path, calibration: "SweepCalibration") -> "Maps":
    from ....core.calibration import GAIN_TOLERANCE
    from ....core.errors import InputError
    from ....reconstruction.sweep.stack_fit import fit_stack
    from ....storage.capture_reader import Capture
    from ....storage.stacks import open_stack

    unturned = calibration.model_copy(update={"zero_deg": 0, "clockwise": False})
    with suppress(InputError):
        gain = Capture(path).header.exposure.gain
        if calibration.gain and abs(gain / calibration.gain - 1) > GAIN_TOLERANCE:
            # Metering chose it. The camera's own black level serves, since an angle needs none.
            unturned = unturned.model_copy(update={"gain": None, "black_dn": None})
    stack = open_stack(path, calibration=unturned)
    return fit_stack(stack)


def _dark_level(path: Path, calibration: "SweepCalibration") -> "tuple[float, Check]":
    import numpy as np

    from ....calibration.photometry.fields import sample_field, solve_dark
    from ....core.errors import InputError
    from ....storage.capture_reader import Capture

    capture = Capture(path)
    header = capture.header
    calibration.require_fits(header.serials, header.region, header.exposure.gain)
    if not capture.frames_done:
        raise InputError(f"{path} holds no frame.", "Take it again, with --exposure-us.")
    frames = [capture.read_frame(index) for index in range(capture.frames_done)[:DARK_FRAMES]]
    sample = sample_field(frames, header.sensor)
    grid, check = solve_dark(sample, sample, "Camera")
    return round(float(np.mean(grid)), 2), check
