"""Correcting for the mount's error and the black level's drift, without reading a frame again.

Frames follow D′x + o, where D′ is the design at the true angles and o the drift. The plain fit
gives D⁺(D′x + o), so one affine map takes each pixel's plain solution to the true x.
"""

from typing import NamedTuple

import numpy as np

from ....core.angles import count_orientations
from ....core.compiling import kernel
from ....core.stack import Levels
from ....core.white_level import infer_white
from ...polarization import design_matrix
from ..quality.binned_stack import MIN_FRAMES, BinnedStack
from ..quality.curves import OFFSET, TURN, CellCurves
from ..quality.measurements import MIN_CELLS
from ..quality.whole_frame import WholeFrameFaults, find_whole_frame_faults


class Trim(NamedTuple):
    matrix: np.ndarray | None
    """(3, 4): the true Stokes vector from the plain one and a 1. None changes nothing."""
    record: dict[str, float]
    """For the maps' `corrections`."""


@kernel(fastmath={"contract"})
def trim_planes(planes: np.ndarray, matrix: np.ndarray) -> None:
    """Apply a `Trim.matrix` in place to the first three of (k, h, K) planes."""
    (a0, a1, a2, a3), (b0, b1, b2, b3), (c0, c1, c2, c3) = matrix[0], matrix[1], matrix[2]
    for y in range(planes.shape[1]):
        s0, s1, s2 = planes[0, y], planes[1, y], planes[2, y]
        for x in range(len(s0)):
            i, q, u = s0[x], s1[x], s2[x]
            s0[x] = a0 * i + a1 * q + a2 * u + a3
            s1[x] = b0 * i + b1 * q + b2 * u + b3
            s2[x] = c0 * i + c1 * q + c2 * u + c3


def whole_frame_faults(
    binned: BinnedStack, frames: list[int], levels: Levels
) -> WholeFrameFaults | None:
    """The models of these frames, before there are maps; None if too little can be seen."""
    angles_deg = [binned.angles_deg[index] for index in frames]
    if 0 in binned.shape or count_orientations(angles_deg) < MIN_FRAMES:
        return None
    if (white_dn := levels.white_dn) is None:
        peaks = np.max([binned.peaks[index] for index in frames], 0)
        white_dn, _ = infer_white(peaks, binned.whole_numbers)
    if white_dn <= levels.black_dn:
        return None  # the fit says what is wrong
    curves = CellCurves(binned, frames, levels.black_dn, white_dn)
    return find_whole_frame_faults(curves) if curves.level.size >= MIN_CELLS else None


def trim_for(whole: WholeFrameFaults | None) -> Trim:
    """Only what the frames show clearly, and what is within a healthy bench's tolerances."""
    if whole is None:
        return Trim(None, {})
    curves = whole.curves
    # A slip this small is only the part of the mount's error that a sinusoid misses.
    error_deg = np.degrees((whole.mount.amounts + whole.slip.amounts)[:, TURN])
    error_deg *= (whole.mount.significant or whole.slip.significant) and whole.has_sound_angles
    drift_dn = whole.black.amounts[:, OFFSET] * (whole.black.significant and whole.has_sound_black)
    amounts = {"angle_error_span_deg": np.ptp(error_deg), "black_drift_dn": np.ptp(drift_dn)}
    record = {name: round(float(amount), 5) for name, amount in amounts.items() if amount}
    if not record:
        return Trim(None, {})
    solver = np.linalg.pinv(design_matrix(curves.angles_deg))
    undoing = np.linalg.inv(solver @ design_matrix(curves.angles_deg + error_deg))
    matrix = np.column_stack([undoing, -2 * undoing @ solver @ drift_dn])
    return Trim(matrix.astype(np.float32), record)
