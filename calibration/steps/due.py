"""Whether a calibration is due for a check, as its record and the history of zeros show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from ...core.calibration import SweepCalibration
from ...core.calibration_record import CalibrationRecord
from ...core.zero import UNCERTAIN_DEG, ZeroEntry
from ..polarizers.zero import tells_zero
from .records import plan_of

DAY_BEGINS = timedelta(hours=4)
"""By the local clock, so that work which runs past midnight is not interrupted."""
ZERO_HOLDS_DAYS = 7


@dataclass(frozen=True)
class DueCheck:
    """A step of a wizard that should be taken before the next capture."""

    step: str
    """Its name in the wizard's plan."""
    text: str
    """Why it is due."""
    failed: bool = False
    """Whether captures are already known to be affected."""


def working_day(time: datetime) -> date:
    return (time.astimezone() - DAY_BEGINS).date()


def _days_since(time: datetime, now: datetime) -> int:
    return (working_day(now) - working_day(time)).days


def rig_check_due(records: Sequence[CalibrationRecord], now: datetime) -> DueCheck | None:
    """`records` are that of the calibration in force, and any draft that has its results."""
    if records[0].status("daily", plan_of(records[0])) == "failed":
        return DueCheck(
            "daily", "The rig failed its last daily check, so shots are in doubt.", True
        )
    passed = [
        datetime.fromisoformat(record.steps[name].taken_utc)
        for record in records
        for name in ("proof", "daily")
        if record.status(name, plan_of(record)) == "done"
    ]
    if not passed or (days := _days_since(max(passed), now)) <= 0:
        return None
    when = "yesterday" if days == 1 else f"{days} days ago"
    return DueCheck(
        "daily", f"The rig was last checked {when}. Take its daily check before the first shot."
    )


def zero_check_due(
    calibration: SweepCalibration, newest_first: Iterable[ZeroEntry], step: str, now: datetime
) -> DueCheck | None:
    """Sweeps follow the zero, so it is due only if lost, vague, or long not read from film."""
    try:
        read = datetime.fromisoformat(calibration.created_utc).astimezone()
    except ValueError:  # one that was written by hand may not say when
        read = None
    is_latest = True
    for entry in newest_first:
        time = datetime.fromisoformat(entry.time_utc)
        if read and time <= read:
            break
        if not tells_zero(entry):
            continue
        if is_latest and entry.zero_deg is None:
            text = "The polarizer's zero was lost in a refit, so the AoLP may be turned."
            return DueCheck(step, text, True)
        if is_latest and entry.error_deg > UNCERTAIN_DEG:
            text = (
                f"After many refits, the polarizer's zero is known only to {entry.error_deg:.1f}°."
            )
            return DueCheck(step, text)
        is_latest = False
        if entry.event == "measured" and entry.source in ("film", "level film"):
            read = time
            break
    if read is None or (days := _days_since(read, now)) <= ZERO_HOLDS_DAYS:
        return None
    return DueCheck(step, f"The polarizer's zero was last read from film {days} days ago.")
