"""How alike pictures are: quick searches through all pairs, and a close look at one pair.

A lab's captures share a table and a backdrop, so any measure of the whole picture calls them all
alike. Such measures only propose pairs; what decides is whether any part of the two differs.
"""

from typing import NamedTuple

import cv2
import numpy as np

SIDE_PX = 192
"""Every picture here is (SIDE_PX, SIDE_PX, 3) uint8, whatever its shape was."""
MAX_SHIFT = 0.125
"""The largest shift between two pictures that is searched, as a share of the side."""
LEAST_CONTRAST = 2.0
"""A picture with less contrast is blank. This and the next two are in 8-bit levels."""
CLIPPED_LEVEL = 245
CHANGED_LEVELS = 12.0
MAX_CHANGED = 0.004
"""The share of the area that may differ: about an object of a twentieth of the side."""
MAX_HIDDEN = 0.05
"""The share of the area that parallax may cover and uncover."""
LEAST_TEXTURE_CORRELATION = 0.88
LEAST_CORRELATION = 0.5
"""Pictures whose `correlation_vectors` agree less than this are not compared closely."""

_COARSE_PX = 64
_REACH_PX = round(MAX_SHIFT * _COARSE_PX)
_SHIFT_STEPS = 2 * _REACH_PX + 1


class PictureMatch(NamedTuple):
    """How well one picture fits on another."""

    shift: float
    """How far the centre moved, as a share of the side."""
    changed: float
    """The share of the common area whose colour differs."""
    parallax: bool = False
    """Whether its parts had to move each on their own."""


def _blurred(image: np.ndarray, sigma_px: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma_px)


def _shrunk(picture: np.ndarray, side_px: int) -> np.ndarray:
    return cv2.resize(picture.astype(np.float32), (side_px,) * 2, interpolation=cv2.INTER_AREA)


def _grey(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def is_blank(picture: np.ndarray) -> bool:
    return bool(cv2.meanStdDev(_shrunk(picture, 32))[1].max() < LEAST_CONTRAST)


def perceptual_hash(picture: np.ndarray) -> np.ndarray:
    """64 bools: which of the lowest cosine coefficients lie above their median."""
    lowest = cv2.dct(_grey(_shrunk(picture, 32)))[:8, :8].ravel()
    return lowest > np.median(lowest)


def correlation_vectors(picture: np.ndarray, shifted: bool) -> np.ndarray:
    """Rows of length 1: the band-passed middle of the picture, if `shifted` under every shift."""
    coarse = _shrunk(picture, _COARSE_PX)
    coarse = _blurred(coarse, 1.2) - _blurred(coarse, 8)
    inner_px = _COARSE_PX - 2 * _REACH_PX
    planes = np.ascontiguousarray(np.moveaxis(coarse, -1, 0))
    windows = np.lib.stride_tricks.sliding_window_view(planes, (3, inner_px, inner_px))[0]
    windows = windows[..., ::2, ::2]
    rows = (windows if shifted else windows[_REACH_PX, _REACH_PX]).reshape(-1, windows[0, 0].size)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)


def same_scene(first: np.ndarray, second: np.ndarray) -> PictureMatch | None:
    """The match, if they agree once place, turn, size, exposure and white balance are undone."""
    best = int(np.argmax(correlation_vectors(second, True) @ correlation_vectors(first, False)[0]))
    down, right = (step - _REACH_PX for step in divmod(best, _SHIFT_STEPS))
    warp = np.array([[1, 0, 1.5 * right], [0, 1, 1.5 * down]], np.float32)
    fixed, moving = (_grey(_shrunk(picture, SIDE_PX // 2)) for picture in (first, second))
    try:
        criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-4
        _, warp = cv2.findTransformECC(fixed, moving, warp, cv2.MOTION_AFFINE, criteria)
    except cv2.error:
        return None
    warp[:, 2] = 2 * warp[:, 2] + (1 - warp[:, :2].sum(1)) / 2
    size, flags = (SIDE_PX, SIDE_PX), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(second, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(np.ones(size, np.uint8), warp, size, flags=flags)
    common = cv2.erode(covered, np.ones((9, 9), np.uint8), borderValue=(0,))
    if common.mean() < 0.5:
        return None
    centre = np.full(2, SIDE_PX / 2)
    shift = float(np.hypot(*(warp @ [*centre, 1] - centre))) / SIDE_PX
    if (changed := _changed_share(first, moved, common)) <= MAX_CHANGED:
        return PictureMatch(shift, changed)
    # A camera that moved sees near things shift further than far ones. Letting each part move
    # would also turn one ball into another, so the fine texture has to agree as well.
    if _texture_correlation(first, moved, common) < LEAST_TEXTURE_CORRELATION / 2:
        return None
    moved = _warped_by_flow(first, moved)
    left = _changed_share(first, moved, common)
    if (
        left <= min(changed / 2, MAX_HIDDEN)
        and _texture_correlation(first, moved, common) >= LEAST_TEXTURE_CORRELATION
    ):
        return PictureMatch(shift, left, parallax=True)
    return None


def _warped_by_flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = matcher.calc(_grey(first), _grey(second), np.zeros((SIDE_PX, SIDE_PX, 2), np.float32))
    rows, columns = np.indices((SIDE_PX, SIDE_PX), np.float32)
    across, down = columns + flow[..., 0], rows + flow[..., 1]
    return cv2.remap(second, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _changed_share(first: np.ndarray, second: np.ndarray, common: np.ndarray) -> float:
    inside = common[::2, ::2] > 0
    ours, theirs = (_blurred(_shrunk(image, SIDE_PX // 2), 1)[inside] for image in (first, second))
    if ours.std() < theirs.std():
        ours, theirs = theirs, ours  # a flat picture is fitted well by any other
    limit = float(np.clip(ours.std(0).max() / 2, LEAST_CONTRAST, CHANGED_LEVELS))
    changed = np.zeros(len(ours), bool)
    for wanted, given in zip(ours.T, theirs.T / 128 - 1, strict=True):
        # Brighter pixels are clipped, or bent by a tone curve, in ways of their own.
        usable = (wanted < CLIPPED_LEVEL) & (given < CLIPPED_LEVEL / 128 - 1)
        powers = np.stack([np.ones_like(given), given, given * given], 1)
        tone_curve = np.linalg.lstsq(powers[::4], wanted[::4], rcond=None)[0]
        changed |= np.abs(powers @ tone_curve - wanted) > limit * np.where(usable, 1, 2)
    return float(changed.mean())


def _texture_correlation(first: np.ndarray, second: np.ndarray, common: np.ndarray) -> float:
    """The correlation of fine texture that three quarters of the textured area reach."""
    greys = (_grey(image.astype(np.float32)) for image in (first, second))
    ours, theirs = ((_blurred(grey, 0.7) - _blurred(grey, 2)) * common for grey in greys)
    both, our_power, their_power, share = (
        _shrunk(product, 16) for product in (ours * theirs, ours**2, theirs**2, common)
    )
    textured = (share > 0.9) & (np.maximum(our_power, their_power) > 0.5)
    alike = both[textured] / np.sqrt(our_power * their_power + 1e-6)[textured]
    return float(np.quantile(alike, 0.25)) if len(alike) >= 16 else 0.0
