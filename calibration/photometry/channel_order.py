"""Telling from a ColorChecker whether an image's colours are read in the right order."""

import numpy as np

from ...core.bayer import BAYER_PATTERNS, BayerPattern, split_cells
from ...core.errors import InputError
from .chart import find_chart
from .chart_colours import REFLECTANCES, chart_correlation
from .patches import MIN_CORRELATION, OUTSIDE, measure_patches

MIN_SEPARATION = 0.15
"""Of red from blue, as a share of the chart's own."""
_DEMOSAIC_AGAIN = "Give the raw mosaic instead, or demosaic it again."


def require_true_colours(
    image: np.ndarray, bayer: BayerPattern | None, corners_px: np.ndarray | None, subject: str
) -> None:
    """Refuse an (H, W) mosaic or (H, W, 3) image whose chart shows that its colours are mixed up.

    Without `corners_px` the chart is sought in the other orders. If it is in none, that passes.
    """
    orders = sorted(BAYER_PATTERNS, key=lambda one: one != bayer) if bayer else ("RGB", "BGR")

    def read(order: str) -> np.ndarray:
        if order in BAYER_PATTERNS:
            return split_cells(image, order)
        return image if order == "RGB" else image[..., ::-1]

    if corners_px is None:
        searches = (find_chart(read(order)) for order in orders[1:])
        if (corners := next((found for found in searches if found is not None), None)) is None:
            return
    else:
        corners = (corners_px + 0.5) / (2 if bayer else 1) - 0.5
    unclipped, greens = np.broadcast_to(False, image.shape[:2]), []
    for order in orders:
        patches = measure_patches(read(order), unclipped, corners)
        means, seen = np.array(patches.means), np.array(patches.rejected) != OUTSIDE
        if seen.sum() < 10 or chart_correlation(means, seen) < MIN_CORRELATION:
            continue
        found, true = _standardized(means[seen]), _standardized(REFLECTANCES[seen])
        red_to_blue = true @ (1, 0, -1)
        if found @ (1, 0, -1) @ red_to_blue > MIN_SEPARATION * red_to_blue @ red_to_blue:
            if order != orders[0]:
                raise _mixed_up(subject, bayer, order)
            return
        magenta = true @ (1, -2, 1)
        greens.append(found @ (1, -2, 1) @ magenta / (magenta @ magenta))
    if not bayer and greens and max(greens) < -MIN_SEPARATION:
        raise InputError(
            f"Green and magenta are swapped in {subject}: it was demosaiced with a Bayer pattern "
            "whose greens lie on the wrong diagonal, such as GRBG for RGGB.",
            _DEMOSAIC_AGAIN,
        )


def _standardized(colours: np.ndarray) -> np.ndarray:
    """(n, 3) values, without each channel's black level and gain."""
    return (colours - colours.mean(0)) / np.maximum(colours.std(0), 1e-30)


def _mixed_up(subject: str, stated: BayerPattern | None, right: str) -> InputError:
    if stated:
        return InputError(
            f"The chart's colours show that the Bayer pattern of {subject} is {right}, "
            f"not {stated}.",
            f"State it as {right}: the top left 2 × 2 pixels, row by row. OpenCV has other names.",
        )
    return InputError(
        f"Red and blue are swapped in {subject}: it was saved as B, G, R, or demosaiced with the "
        "wrong Bayer pattern, such as BGGR for RGGB.",
        _DEMOSAIC_AGAIN,
    )
