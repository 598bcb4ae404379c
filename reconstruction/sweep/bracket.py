"""Merging the metered and the long frame of each angle into one, in the metered frame's counts.

Under shot noise, weighting two exposures by their inverse variances means adding their counts.
Whether a pixel's long sample is used depends on that sum alone. Given the sum, the metered sample
is as likely above its share as below, so leaving out samples that may clip causes no bias.
"""

from dataclasses import replace
from typing import TypeVar, cast

import numpy as np

from ...core.compiling import kernel
from ...core.frames import RawFrame, clip_level_dn
from ...core.stack import BracketedStack, Levels, Stack, StackInfo
from ...core.threads import map_row_blocks

StackT = TypeVar("StackT", bound=Stack)
FADE_START, FADE_END = 0.8, 0.99
"""Between these shares of the clipping level, in the sum of both, the long sample fades out."""
SAMPLED_PIXELS = 60_000
LEAST_PIXELS = 200
USUAL_BLACK_ERROR = 5e-4
"""How far a stated black level is usually off, as a share of the range."""
LAMP_SIGMAS = 4.0
OUTLIER_SIGMAS = 4.0


def unclipped_range_dn(levels: Levels) -> float:
    return clip_level_dn(levels.white_dn or 0) - levels.black_dn


def measure_pair(metered: np.ndarray, long: np.ndarray, levels: Levels) -> tuple[float, float]:
    """The black level's error in counts, and the metered frame's light over the long one's.

    Light grows with the exposure and black does not, so the two frames tell them apart. Where
    they show too little for that, the stated black level and ratio stand: 0 and 1.
    """
    ratio, range_dn = levels.bracket_ratio, unclipped_range_dn(levels)
    step = (metered.size // SAMPLED_PIXELS) | 1  # an odd step meets every colour
    short, other, short_beside, other_beside = (
        frame.ravel()[part][::step] - np.float64(levels.black_dn)
        for part in (np.s_[:-2], np.s_[2:])
        for frame in (metered, long)
    )
    # A neighbour of the same colour tells a pixel's level without sharing its noise.
    total, beside = short + other, short_beside + other_beside
    usable = np.maximum(total, beside) < FADE_START * range_dn
    if np.count_nonzero(usable) < LEAST_PIXELS:
        return 0.0, 1.0
    short, total, beside = short[usable], total[usable], beside[usable]
    plain_weights = 1 / (np.maximum(np.maximum(total, beside), 0) + 0.02 * range_dn)
    weights, stated = plain_weights, 1 / (1 + ratio)
    share, intercept_dn, variance = stated, 0.0, 0.0
    for _ in range(2):  # the second round is without what moved between the frames
        weights = weights / weights.sum()
        lever = weights * (beside - weights @ beside)
        excess = short - stated * total
        excess -= weights @ excess
        spread = total - weights @ total
        slope = lever @ excess / reach if (reach := lever @ spread) > 0 else 0.0
        is_clear = abs(slope) * reach > LAMP_SIGMAS * np.linalg.norm(
            lever * (excess - slope * spread)
        )
        share = stated + slope if is_clear and -stated / 2 < slope < stated / 2 else stated
        left = short - share * total
        intercept_dn = weights @ left
        variance = np.square(weights * (left - intercept_dn)).sum()
        misfit = np.abs(left - intercept_dn) * np.sqrt(plain_weights)
        weights = plain_weights * (misfit <= OUTLIER_SIGMAS * 1.48 * np.median(misfit))
    # The intercept is (1 − 2 share) times the black error, and is believed as far as it is sure.
    factor, prior = 1 - 2 * share, (USUAL_BLACK_ERROR * range_dn) ** 2
    error_dn = intercept_dn * factor * prior / max(factor**2 * prior + variance, 1e-30)
    return float(error_dn), float(ratio * share / (1 - share))


@kernel(fastmath={"contract"})
def _merge_rows(
    metered: np.ndarray, long: np.ndarray, terms: np.ndarray, merged: np.ndarray, top: int, end: int
) -> None:
    stated, black, clip, per_metered = terms[0], terms[1], terms[2], terms[3]
    per_total, fade_end, per_fade = terms[4], terms[5], terms[6]
    lit = black + np.float32(0.02) * (clip - black)
    for y in range(top, end):
        shorts, longs, out = metered[y], long[y], merged[y]
        for x in range(len(out)):
            short, other = np.float32(shorts[x]), np.float32(longs[x])
            total = (short - black) + (other - black)
            share = min(max((fade_end - total) * per_fade, np.float32(0)), np.float32(1))
            share = share if other < clip else np.float32(0)
            alone = (short - black) * per_metered
            value = stated + alone + share * (total * per_total - alone)
            is_stuck = (short == other) & (short > lit)
            out[x] = short if is_stuck | (short >= clip) else value


def merge_frames(metered: np.ndarray, long: np.ndarray, levels: Levels) -> np.ndarray:
    """One float32 mosaic from two (H, W) ones, with black at `levels.black_dn`.

    What clips in the metered frame, or is stuck, keeps its value, by which the fit knows it.
    """
    error_dn, light = measure_pair(metered, long, levels)
    range_dn, black_dn = unclipped_range_dn(levels), levels.black_dn
    counts = black_dn, black_dn + error_dn, black_dn + range_dn
    scales = 1 / light, 1 / (levels.bracket_ratio + light)
    fade = FADE_END * range_dn, 1 / max((FADE_END - FADE_START) * range_dn, 1e-9)
    merged = np.empty(metered.shape, np.float32)
    metered, long = (np.ascontiguousarray(frame, np.uint16) for frame in (metered, long))
    arguments = metered, long, np.array([*counts, *scales, *fade], np.float32), merged
    map_row_blocks(lambda top, end: _merge_rows(*arguments, top, end), len(merged), 640)
    return merged


def merge_windows(metered: np.ndarray, long: np.ndarray, levels: Levels) -> np.ndarray:
    """Like `merge_frames`, for the same (N, h, w) part of every frame."""
    return np.array([merge_frames(*pair, levels) for pair in zip(metered, long, strict=True)])


class MergedStack:
    """A bracketed sweep as a `Stack` of its merged frames."""

    def __init__(self, stack: BracketedStack) -> None:
        self._stack, self.frame_shape, self.read_rgb = stack, stack.frame_shape, stack.read_rgb
        self.info: StackInfo = stack.info.model_copy(update={"bracket_ratio": stack.bracket_ratio})

    def read_frame(self, index: int) -> np.ndarray:
        stack = self._stack
        return merge_frames(stack.read_frame(index), stack.read_frame(index, long=True), self.info)

    def fill_frame(self, index: int, out: np.ndarray) -> None:
        out[:] = self.read_frame(index)

    def read_window(self, rows: slice, columns: slice) -> np.ndarray:
        """(N, h, w): a small part of every merged frame."""
        metered, long = (
            self._stack.read_window(rows, columns, long=flag) for flag in (False, True)
        )
        return merge_windows(metered, long, self.info)

    def read_repeat(self) -> RawFrame | None:
        metered, long = self._stack.read_repeat(), self._stack.read_repeat(long=True)
        if metered is None or long is None:
            return None
        return replace(metered, pixels=merge_frames(metered.pixels, long.pixels, self.info))


def merged(stack: StackT) -> StackT | MergedStack:
    """The frames that a fit takes: a bracketed sweep's merged ones, or else the stack's own."""
    is_bracketed = getattr(stack, "bracket_ratio", 1) > 1
    return MergedStack(cast(BracketedStack, stack)) if is_bracketed else stack
