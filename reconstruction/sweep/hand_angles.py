"""The angles at which a hand left the polarizer, as the polarized parts of the scene show them.

Their mean cannot be told from the zero, so it stays that of the angles that were asked for.
"""

import numpy as np

from ...core.stack import StackInfo
from ..polarization import design_matrix
from .correction.trim import Trim
from .quality.binned_stack import MIN_FRAMES, BinnedStack
from .quality.curves import TURN, CellCurves
from .quality.measurements import MIN_CELLS
from .quality.whole_frame import find_whole_frame_faults

HAND_TOLERANCE_DEG = 3.0
"""A frame that is further off was misread or forgotten, which is a fault for the verdict."""
ROUNDS = 3


class HandAngles:
    """Keeps the angles of `binned` true, so that no fault is blamed for a hand's imprecision."""

    def __init__(self, binned: BinnedStack, info: StackInfo) -> None:
        assert info.white_dn
        self._binned, self._levels_dn = binned, (info.black_dn, info.white_dn)
        self._asked_deg: dict[int, float] = {}
        self.refine(dict(binned.angles_deg))

    def refine(self, asked_deg: dict[int, float]) -> None:
        """Measure them anew. `asked_deg` holds, by index, the frames added or replaced since."""
        binned = self._binned
        self._asked_deg |= asked_deg
        binned.angles_deg.update(self._asked_deg)
        frames, asked = list(self._asked_deg), np.array(list(self._asked_deg.values()))
        if len(frames) <= 3 or 0 in binned.shape:
            return
        off_deg = np.zeros(len(frames))
        for _ in range(ROUNDS):
            curves = CellCurves(binned, frames, *self._levels_dn)
            if curves.level.size < MIN_CELLS:
                break
            whole = find_whole_frame_faults(curves)
            off_deg += np.degrees(
                (whole.mount.amounts + whole.slip.amounts + whole.scatter)[:, TURN]
            )
            off_deg -= off_deg.mean()
            if np.abs(off_deg).max() > HAND_TOLERANCE_DEG:
                binned.angles_deg.update(self._asked_deg)
                break
            binned.angles_deg.update(zip(frames, (asked + off_deg).tolist(), strict=True))

    def undone_before(self, trim: Trim) -> Trim:
        """The correction for a fit at the angles that were asked for, followed by `trim`."""
        asked = np.array(list(self._asked_deg.values()))
        true = np.array([self._binned.angles_deg[index] for index in self._asked_deg])
        if len(asked) < MIN_FRAMES or not (span_deg := float(np.ptp(true - asked))):
            return trim
        undoing = np.eye(4)
        undoing[:3, :3] = np.linalg.inv(np.linalg.pinv(design_matrix(asked)) @ design_matrix(true))
        matrix = (np.eye(3, 4) if trim.matrix is None else trim.matrix) @ undoing
        record = trim.record | {"angle_error_span_deg": round(span_deg, 5)}
        return Trim(matrix.astype(np.float32), record)
