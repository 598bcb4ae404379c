"""Making sure, before a sweep, that the polarizer is before the lens and turns with the mount."""

import logging
from collections.abc import Sequence

import numpy as np

from ...core.errors import InputError
from ...core.operator import PolarizerAction
from ...reconstruction.sweep.quality.modulation import LEAST_DOLP, coarse_cells, is_unmodulated
from ..bench import MiddleCamera
from ..hooks import Progress
from .comparisons import REMOVED_RATIO, brightness_ratio
from .history import note_removal
from .stepper import Stepper
from .watch import PolarizerWatch

log = logging.getLogger(__name__)

FOUR_ANGLES_DEG = (0, 45, 90, 135)
CLEAR_DOLP = 0.1
"""From this DoLP up, four frames prove the polarizer; a fainter scene needs eight more."""
MISSING = "Nothing in the image changes as the mount turns, so the polarizer seems missing."
REMEDY = (
    "Fit the polarizer, tighten it in its mount, and start again. To sweep a wholly unpolarized "
    "scene unattended, set sweep.check_polarizer to false."
)


def require_polarizer(stepper: Stepper, metered: Sequence[np.ndarray] = ()) -> bool:
    """Ask for the polarizer if the image shows none. Return True if it was fitted only now.

    `metered` are coarse cells at the four angles, if metering took them. A wholly unpolarized
    scene looks the same without a polarizer, so there the operator shows it by taking it out.
    A hand's every turn is checked as it is made, so it is spared all this.
    """
    if hand := stepper.hand:
        if hand.fittings:
            note_removal(stepper.bench)
        return bool(hand.fittings)
    if not stepper.settings.sweep.check_polarizer or _shows_polarizer(stepper, metered):
        return False
    log.info(MISSING)
    fit = "fit" if isinstance(stepper.bench.camera, MiddleCamera) else "refit"
    before = stepper.take_at(0).frame.pixels

    def ratio() -> float:
        return brightness_ratio(stepper.take_at(0).frame.pixels, before, stepper.sensor)

    _ask(stepper, fit, f"{MISSING} If it is in place, just confirm.")
    if ratio() <= 1 / REMOVED_RATIO or _shows_polarizer(stepper):
        return True
    _ask(stepper, "remove", "Still nothing changes. If the scene is unpolarized, this will tell.")
    if ratio() < REMOVED_RATIO:
        raise InputError(MISSING, REMEDY)
    _ask(stepper, fit, "The polarizer was in place, and the scene is unpolarized.")
    if ratio() >= REMOVED_RATIO:
        raise InputError("The image is still bright, so the polarizer is missing.", REMEDY)
    return False


def _shows_polarizer(stepper: Stepper, metered: Sequence[np.ndarray] = ()) -> bool:
    levels_dn = stepper.sensor.black_dn, stepper.sensor.white_dn
    cells = np.stack(metered or _take_cells(stepper, FOUR_ANGLES_DEG))
    if not is_unmodulated(cells, FOUR_ANGLES_DEG, levels_dn, CLEAR_DOLP):
        return True
    angles_deg = (*FOUR_ANGLES_DEG[::-1], *FOUR_ANGLES_DEG)  # both ways, so drift cancels
    cells = np.stack(_take_cells(stepper, angles_deg))
    return not is_unmodulated(cells, angles_deg, levels_dn, LEAST_DOLP)


def _take_cells(stepper: Stepper, angles_deg: Sequence[float]) -> list[np.ndarray]:
    cells = []
    for angle_deg in angles_deg:
        stepper.hooks.on_progress(Progress("metering", angle_deg=angle_deg))
        cells.append(coarse_cells(stepper.take_at(angle_deg).frame.pixels))
    return cells


def _ask(stepper: Stepper, action: PolarizerAction, complaint: str) -> None:
    note_removal(stepper.bench)
    if not PolarizerWatch(stepper, action).ask(complaint):
        raise InputError(MISSING, REMEDY)
