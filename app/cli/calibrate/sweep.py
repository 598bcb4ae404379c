"""stokeslab calibrate zero and recheck"""

from pathlib import Path

from .. import options as opt
from .report import REPORT

SWEEP_PATH = opt.output("SWEEP.json", "The calibration to write.")


def zero(
    level: Path = opt.argument("LEVEL.h5", "A sweep of film whose axis is level."),
    tilted: Path = opt.argument("TILTED.h5", "The film with its right end raised 30°."),
    output: Path = SWEEP_PATH,
    card: Path | None = opt.value("CARD.h5", "A sweep of a matte card, for the floor."),
    dark: Path | None = opt.value("DARK.h5", "A sweep with the lens capped, in place of --black."),
    black: float | None = opt.BLACK,
    report: Path | None = REPORT,
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Calibrate the sweep: its dark level, its polarizer's zero and sense, and its DoLP floor.

    \b
    Example:
      stokeslab calibrate zero level.h5 tilted.h5 --card card.h5 --dark dark.h5 -o sweep.json
    """
    from ....calibration.polarizers.zero import measure_floor
    from ....calibration.steps import sweep as steps
    from ....core.calibration import SweepCalibration
    from ....core.calibration_record import CalibrationRecord
    from ....core.errors import InputError
    from ....storage.capture_reader import Capture
    from .inputs import fit_in_mount_angles, read_film_in, sample_dark_sweep
    from .running import StepRun

    run = StepRun(output, force, report)
    if dark and black is not None:
        raise InputError("The dark level is given twice.", "Give --dark or --black.")
    header = Capture(level).header
    values = {"calibration_id": "draft", "serials": header.serials, "region": header.region}
    values |= {"simulated": header.simulated, "black_dn": black}
    if dark or black is not None:  # only the dark level depends on the gain
        values |= {"gain": Capture(dark or level).header.exposure.gain}
    start = SweepCalibration.checked(values, "The options")
    run.record = CalibrationRecord.extending(start)
    if dark:
        sample = sample_dark_sweep(dark, start)
        capped = steps.DarkLevelEvidence(short=sample, long=sample)
        start = start.model_copy(update=dict(run.take(steps.DarkLevelStep(), capped)))
    first, second = (read_film_in(path, start) for path in (level, tilted))
    evidence = steps.ZeroEvidence(level=first, tilted=second)
    found = run.take(steps.ZeroStep(), evidence).model_dump(exclude={"seat"})
    if card:
        dolp = measure_floor(fit_in_mount_angles(card, start))
        found |= dict(run.take(steps.FloorStep(), steps.FloorEvidence(dolp=dolp)))
    run.finish(as_json, **found)


def recheck(
    then: Path = opt.argument("THEN.h5", "The fixed patch, while the zero held."),
    now: Path = opt.argument("NOW.h5", "The same patch today."),
    calibration: Path = opt.value(
        "SWEEP.json", "The calibration that held for THEN.h5.", default=...
    ),
    output: Path = SWEEP_PATH,
    report: Path | None = REPORT,
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Move the sweep's zero by as much as a fixed patch of film seems to have turned.

    \b
    Example:
      stokeslab calibrate recheck then.h5 now.h5 --calibration sweep.json -o today.json
    """
    from ....calibration.steps.sweep import PatchStep, RecheckStep
    from ....core.calibration import SweepCalibration
    from ....storage.calibration_file import load_calibration
    from .inputs import read_film_in
    from .running import StepRun

    run, step = StepRun(output, force, report), RecheckStep()
    old = load_calibration(calibration, SweepCalibration)
    run.extend(calibration, old, step)
    run.take(PatchStep(), first := read_film_in(then, old))
    run.checks.clear()  # where the patch lies is no verdict on the zero
    moved = run.take(step, read_film_in(now, old, first.window_px))
    run.finish(as_json, zero_deg=moved.zero_deg)
