"""The level at which images clip, read from each pixel's highest value."""

import numpy as np

from .findings import Finding

COMMON_WHITES_DN = (255, 1023, 4095, 16383, 65535)
SAMPLED_VALUES = 500_000
LEAST_PLATEAU_PIXELS = 12
STRAY_SHARE = 2e-4
"""This share of the pixels may lie above a plateau, as hot ones do."""
PLATEAU_WIDTH = 0.003
"""A share of its level: some sensors clip a few counts differently in each pixel."""
TIMES_DENSER = 5


def find_plateau(peak: np.ndarray) -> float | None:
    """The value at which one channel's (H, W) highest values pile up, or None.

    A plateau holds far more pixels than the levels just below it, and lacks the noise that the
    other pixels have. So an even, bright surface is none, nor is a patch of a noiseless drawing.
    """
    rows = peak[:: 1 + peak.size // SAMPLED_VALUES].astype(np.float32)
    rows[~np.isfinite(rows)] = np.nan
    values = np.sort(rows[~np.isnan(rows)])
    strays = max(LEAST_PLATEAU_PIXELS, int(STRAY_SHARE * values.size))
    if values.size < 4 * strays or (top := float(values[-strays])) <= 0:
        return None
    step = float(np.all(values % 1 == 0))
    width = max(PLATEAU_WIDTH * top, step)
    edges = np.searchsorted(values, top + width * np.array([-9, -2, -1, 1]), "right")
    lower_down, just_below, on_top = np.diff(edges)
    # Scaled or decoded values leave gaps between their levels, so one band may be empty.
    if on_top < TIMES_DENSER * max(lower_down / 7, just_below) + LEAST_PLATEAU_PIXELS:
        return None
    bends = np.abs(rows[:, :-2] - 2 * rows[:, 1:-1] + rows[:, 2:])
    flat, lower = rows > top - width, rows <= top - width
    inside, outside = (bends[m[:, :-2] & m[:, 1:-1] & m[:, 2:]] for m in (flat, lower))
    if not outside.size or np.mean(outside > max(step, 1e-3 * top)) < 0.1:
        return None
    if inside.size and np.median(inside) > np.median(outside) / 8:
        return None
    return float(np.median(values[edges[2] : edges[3]]))


def infer_white(peak: np.ndarray, whole_numbers: bool) -> tuple[float, Finding]:
    """The white level that each pixel's (H, W[, C]) highest value suggests, and a note of it."""
    highest = float(peak.max(initial=0, where=np.isfinite(peak)))
    channels = np.moveaxis(np.atleast_3d(peak), 2, 0)
    if plateaus := [level for channel in channels if (level := find_plateau(channel))]:
        white_dn, reason = min(plateaus), "the brightest values pile up there"
    elif whole_numbers and highest <= COMMON_WHITES_DN[-1]:
        white_dn = next(white for white in COMMON_WHITES_DN if white >= highest)
        used_bits = int(np.bitwise_or.reduce(peak.astype(np.int32), axis=None))
        lowest_bit = used_bits & -used_bits
        if lowest_bit in (4, 16, 64) and highest > 4095:  # 14, 12 or 10 bits, shifted up
            white_dn = 65536 - lowest_bit
        reason = f"the brightest value is {highest:g}"
    elif highest in (1, 65520, *COMMON_WHITES_DN):
        white_dn, reason = highest, "the values end exactly there"
    else:
        finite = peak[np.isfinite(peak)]
        usual = float(np.quantile(finite, 0.999, method="lower")) if highest else 0.0
        white_dn = 1.05 * (min(highest, 2 * usual) if usual > 0 else highest) or 1.0
        reason = "above all values but stray ones, since no clipping level shows"
    return float(white_dn), white_note(f"{white_dn:g}", reason)


def white_note(level: str, reason: str) -> Finding:
    message = f"The white level was taken as {level} ({reason})."
    remedy = "It sets only the validity mask; give the white level if it is another."
    return Finding(code="white-inferred", severity="note", message=message, remedy=remedy)
