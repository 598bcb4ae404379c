"""Whether frames change with the analyzer's angle, as they do only behind a polarizer."""

from collections.abc import Sequence

import cv2
import numpy as np

from ....core.frames import clip_level_dn, dark_level_dn
from ...polarization import design_matrix

CELLS_ALONG = 48
LEAST_USABLE_SHARE = 0.02
LEAST_DOLP = 0.004
EVEN_DOLP = 0.15
"""No working lamp flickers so much that it fakes this DoLP over the whole image."""
NOISE_SIGMAS = 6
MISFIT_SIGMAS = 6
LEAST_POLARIZED_SHARE = 0.001


def coarse_cells(frame: np.ndarray) -> np.ndarray:
    """Means over whole Bayer cells, so large that noise and a shaking camera average out."""
    side_px = max(2 * round(min(frame.shape) / CELLS_ALONG / 2), 2)
    rows, columns = (size // side_px for size in frame.shape)
    whole = frame[: rows * side_px, : columns * side_px].astype(np.float32)
    return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)


def is_unmodulated(
    cells_dn: np.ndarray,
    angles_deg: Sequence[float],
    levels_dn: tuple[float, float],
    least_dolp: float = LEAST_DOLP,
) -> bool:
    """Whether (T, h, w) cells of four or more frames show no trace of a turning polarizer.

    `levels_dn` are black and white. False also if too little is well exposed to tell. Flicker,
    drift and things that move count as no trace, since they do not follow a polarizer's curve.
    """
    black_dn, white_dn = levels_dn
    values = cells_dn.reshape(len(cells_dn), -1).astype(float) - black_dn
    level = values.mean(0)
    usable = level > dark_level_dn(black_dn, white_dn)
    usable &= level + black_dn < 0.95 * clip_level_dn(white_dn)
    if np.count_nonzero(usable) < max(LEAST_USABLE_SHARE * usable.size, 16):
        return False
    relative = values[:, usable] / level[usable]
    overall = np.median(relative, 1, keepdims=True)
    dolp, error = _fit(overall, angles_deg)
    if dolp[0] > min(EVEN_DOLP, max(least_dolp, 2 * MISFIT_SIGMAS * error[0])):
        return False
    # The lamp changes all cells alike, so what is left of each is the scene's own.
    dolp, error = _fit(relative / overall, angles_deg)
    shot_noise = 1 / np.sqrt(level[usable])
    noise = 1.5 * np.median(error / shot_noise) * shot_noise
    limit = np.maximum(np.maximum(NOISE_SIGMAS * noise, MISFIT_SIGMAS * error), least_dolp)
    return bool(np.count_nonzero(dolp > limit) <= max(LEAST_POLARIZED_SHARE * dolp.size, 1))


def _fit(relative: np.ndarray, angles_deg: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """The DoLP of each of (T, n) curves about 1, and the error that its misfit gives it."""
    design = design_matrix(np.asarray(angles_deg, float))
    terms = np.linalg.pinv(design) @ relative
    misfit = np.square(relative - design @ terms).sum(0) / (len(design) - 3)
    return np.hypot(terms[1], terms[2]) / terms[0], np.sqrt(2 * misfit / len(design))
