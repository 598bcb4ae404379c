"""Telling a dark frame, taken with the lens covered, from a dim picture of the scene."""

import numpy as np

DARKEST_SHARE = 0.02
MOST_CONTRAST = 0.03
"""A dark frame's contrast, as a share of how far the lit frames lie above it."""
MOST_LIKENESS = 0.5


def is_dark_frame(cells: np.ndarray, lit: np.ndarray) -> bool:
    """Whether (h, w) averaged cells are even, lie below a `lit` frame's, and do not show it."""
    known = np.isfinite(cells) & np.isfinite(lit)
    if np.count_nonzero(known) < 16:
        return False
    cells, lit = cells[known].astype(float), lit[known].astype(float)
    low, level, high = np.quantile(cells, [0.02, 0.5, 0.98])
    darkest, brightest = np.quantile(lit, [DARKEST_SHARE, 0.98])
    allowed = MOST_CONTRAST * (brightest - level)
    if high - low >= 2 * allowed or level > darkest + allowed:
        return False
    shared = np.mean((cells - cells.mean()) * (lit - lit.mean()))
    return bool(shared <= MOST_LIKENESS * cells.std() * lit.std())
