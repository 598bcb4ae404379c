"""Coarse readings of a scene's polarization, from the camera or from a capture."""

from collections.abc import Sequence

import numpy as np

from ...calibration.polarizers.turn import CellReading, frame_cells, read_cells
from ...core.angles import count_orientations
from ...core.zero import MountError
from ...storage.capture_reader import Capture
from ..hooks import Progress
from .stepper import Stepper

FULL_TURN_DEG = tuple(range(0, 360, 45))
"""Over these angles the mount's own errors cancel, and can be measured."""
WAY_BACK_DEG = (135, 90, 45, 0)
"""From where metering ends to where a sweep begins."""
STORED_FRAMES = 18


def take_cells(stepper: Stepper, angles_deg: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """(T, h, w) cells, and the angles that the mount reached. A hand gets three at most."""
    angles_deg, hand = stepper.survey_angles(angles_deg), stepper.hand
    if hand is None:
        return _take_cells(stepper, angles_deg)
    while (cells := hand.seen_at(angles_deg)) is None:  # twice, if the polarizer was missing
        _take_cells(stepper, angles_deg)
    return cells, np.array(angles_deg)


def _take_cells(stepper: Stepper, angles_deg: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    cells, reached_deg = [], []
    for angle_deg in angles_deg:
        stepper.hooks.on_progress(Progress("zeroing", angle_deg=angle_deg))
        taken = stepper.take_at(angle_deg)
        cells.append(frame_cells(taken.frame.pixels, stepper.sensor))
        reached_deg.append(taken.reached_deg)
    return np.stack(cells), np.array(reached_deg)


def mean_error_deg(mount: MountError, angles_deg: Sequence[float]) -> float:
    """The part of the mount's error that a fit over these angles cannot tell from the zero."""
    return float(mount.at(angles_deg).mean())


def read_capture(capture: Capture, mount: MountError) -> CellReading | None:
    """A sweep's polarization, in the mount's angles; None if it has too few frames."""
    order = np.argsort(capture.reached_deg % 180)
    chosen = order[np.unique(np.arange(STORED_FRAMES) * len(order) // STORED_FRAMES)[: len(order)]]
    angles_deg = capture.reached_deg[chosen]
    if count_orientations(angles_deg.tolist()) < 3:
        return None
    cells = [frame_cells(capture.read_frame(int(at)), capture.header.sensor) for at in chosen]
    in_seat_deg = mean_error_deg(mount, capture.header.settings.sweep.angles_deg)
    return read_cells(np.stack(cells), angles_deg + mount.at(angles_deg) - in_seat_deg)
