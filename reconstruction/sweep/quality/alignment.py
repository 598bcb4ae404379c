"""Frames that moved as a whole, as when a filter is turned by hand: where each of them lies.

Polarization changes how bright a surface is, and leaves its fine detail in place. So frames are
matched by their detail, and a movement counts only if undoing it makes them agree better.
"""

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from ....core.placement import Placement
from ...binning import binned
from ...polarization import design_matrix
from ...registration import warp

MAX_FRAMES = 72
MOST_PIXELS, MOST_PIXELS_IN_ALL = 700_000, 12_000_000
LEAST_SIDE, COARSE_SIDE = 32, 128
REACH_SHARE = 0.2
"""Frames are looked for this share of a side away. Any farther, they have too little in common."""
START_TURNS_DEG = (0, -2, 2, -4, 4)
STARTS = 4
LEAST_MATCH, SURE_MATCH, BETTER_BY = 0.3, 0.9, 0.02
DIM_SHARE = 0.25
LEAST_MOVEMENT_PX = 0.25
LEFT_SHARE = 0.6
"""Aligned frames must be left with less than this share of their disagreement."""
CANCELLED_SHARE = 0.15
"""Fringes of polarization seem to move too, but leave under this share of their detail in S0."""
UNRELATED_MATCH = 0.15


class SmallFrames:
    """Grey copies of a stack's frames, by index, averaged over squares of `cell_px`."""

    def __init__(self, frame_shape: Sequence[int], frame_count: int, is_mosaic: bool) -> None:
        self.frame_shape, step = tuple(frame_shape[:2]), 2 if is_mosaic else 1
        pixels = min(MOST_PIXELS, MOST_PIXELS_IN_ALL / frame_count)
        self.cell_px = step * math.ceil(math.sqrt(math.prod(self.frame_shape) / pixels) / step)
        self.images: dict[int, np.ndarray] = {}

    def shrunk(self, frame: np.ndarray) -> np.ndarray | None:
        """A frame's entry of `images`; None if it is too narrow."""
        if min(self.frame_shape) < LEAST_SIDE * self.cell_px:
            return None
        small = np.atleast_3d(binned(frame.astype(np.float32), self.cell_px)).mean(2)
        is_known = np.isfinite(small)
        return np.where(is_known, small, small[is_known].sum() / small.size)

    def above(self, black_dn: float, indices: Sequence[int]) -> dict[int, np.ndarray]:
        black = np.float32(black_dn)
        return {i: np.maximum(self.images[i] - black, 0) for i in indices if i in self.images}


def _blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def _logarithm(image: np.ndarray) -> np.ndarray:
    return np.log(image / (image.mean() + 1e-30) + 0.1)  # the floor keeps dark noise down


def _detail(image: np.ndarray, sigma: float = 1.0) -> np.ndarray:
    """Contrast at one scale, limited so that no few edges or glints decide."""
    logs = _logarithm(image)
    band = _blurred(logs, sigma) - _blurred(logs, 2.5 * sigma)
    return np.tanh(band / (np.quantile(np.abs(band[::3, ::3]), 0.95) + 1e-4))


def _correlations(details: Sequence[np.ndarray]) -> np.ndarray:
    """(T, T), of arrays that have no mean."""
    rows = np.reshape(details, (len(details), -1))
    rows = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-10)
    return rows @ rows.T


def _pyramid(image: np.ndarray) -> list[np.ndarray]:
    """The detail from coarse to fine, each level of twice the size."""
    levels = [image]
    while max(levels[-1].shape) > COARSE_SIDE and min(levels[-1].shape) >= 3 * LEAST_SIDE:
        levels.append(binned(levels[-1], 2))
    return [_detail(level) for level in reversed(levels)]


def _starts(reference: np.ndarray, moved: np.ndarray) -> list[np.ndarray]:
    """(2, 3) maps of the best whole-cell matches; in a repeating pattern, of the nearest."""
    down, across = (int(REACH_SHARE * side) for side in reference.shape)
    middle = reference[down:-down, across:-across]
    y, x = np.mgrid[-down : down + 1, -across : across + 1]
    turns = [Placement(turn_deg=turn_deg).matrix(reference.shape) for turn_deg in START_TURNS_DEG]
    matches = np.array([cv2.matchTemplate(warp(moved, m), middle, cv2.TM_CCORR) for m in turns])
    scores = matches.max(0) * (1 - np.hypot(x, y) / max(reference.shape))
    peaks = np.flatnonzero(scores == cv2.dilate(scores, np.ones((5, 5), np.uint8)))
    return [
        turns[matches.argmax(0).flat[at]] @ [[1, 0, x.flat[at]], [0, 1, y.flat[at]], [0, 0, 1]]
        for at in peaks[np.argsort(-scores.flat[peaks])[:STARTS]]
    ]


def _refined(
    reference: list[np.ndarray], moved: list[np.ndarray], start: np.ndarray
) -> tuple[float, np.ndarray]:
    """How well two pyramids match on average, and the rigid map between their finest levels."""
    matrix, matches = start.astype(np.float32), []
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-4
    for wanted, found in zip(reference, moved, strict=True):
        if matches:  # a cell's centre lies between those of the two that it covers
            matrix[:, 2] = 2 * matrix[:, 2] + 0.5 - matrix[:, :2].sum(1) / 2
        inner = np.pad(np.ones(np.subtract(found.shape, 6), np.uint8), 3)
        try:
            match, _ = cv2.findTransformECC(
                wanted, found, matrix, cv2.MOTION_EUCLIDEAN, until, inner, 1
            )
        except cv2.error:  # its way of saying that the images are not alike
            return 0.0, matrix
        matches.append(match)
    return float(np.mean(matches)), matrix


def _match(reference: list[np.ndarray], moved: list[np.ndarray]) -> np.ndarray | None:
    """The (3, 3) map from one pyramid's finest level to the other's; None if none fits."""
    best, matrix = LEAST_MATCH, None
    for start in _starts(reference[0], moved[0]):
        match, found = _refined(reference, moved, start)
        if match > best:
            best, matrix = match + BETTER_BY, np.vstack([found, [0, 0, 1]])
        if best > SURE_MATCH:
            break
    return matrix


def _placement(matrix: np.ndarray, small: SmallFrames) -> Placement:
    centre = np.array(small.frame_shape[::-1]) / (2 * small.cell_px) - 0.5
    right_px, down_px = (matrix[:2] @ [*centre, 1] - centre) * small.cell_px
    return Placement(right_px, down_px, matrix[0, 0] - 1, math.degrees(matrix[0, 1]))


def common_area(placements: Mapping[int, Placement], shape: Sequence[int]) -> np.ndarray:
    """(H, W) bool: where all frames saw the scene."""
    ones = np.full(shape[:2], 255, np.uint8)
    seen = ones.copy()
    for placement in placements.values():
        seen &= warp(ones, placement.matrix(shape), border=cv2.BORDER_CONSTANT)
    return seen > 239


def _edge_misfit(images: np.ndarray, design: np.ndarray, inside: np.ndarray) -> float:
    """How far the detail of (T, h, w) images is from a polarizer's curve."""
    level = _blurred(images.mean(0), 3) + 0.1 * images.mean()
    misfit = np.tensordot((np.eye(len(design)) - design @ np.linalg.pinv(design)), images, 1)
    bands = (_blurred(each, 1) - _blurred(each, 3) for each in misfit.astype(np.float32))
    return sum(float(np.abs(band / level)[inside].mean()) for band in bands) ** 2


def _disagreement(images: np.ndarray, sigma: float, inside: np.ndarray) -> float:
    details = [_detail(image, sigma)[inside] for image in images]
    return 1 - float(np.diagonal(_correlations(details), 1).mean())


def _is_confirmed(
    before: np.ndarray, after: np.ndarray, angles_deg: Sequence[float], inside: np.ndarray
) -> bool:
    """Whether (T, h, w) frames agree better `after` they were moved."""
    design = design_matrix(np.asarray(angles_deg))
    if len(design) > 3:
        was, now = (_edge_misfit(images, design, inside) for images in (before, after))
        if not LEFT_SHARE * was <= now <= was:
            return now < was
    # The fit takes the rest of a movement, and with three frames all of it, for polarization.
    s0 = np.tensordot(np.linalg.pinv(design)[0], before, 1).astype(np.float32)
    kept, *own = (np.var(_blurred(each, 1) - _blurred(each, 2.5)) for each in (s0, *before))
    (was_fine, fine), (was_broad, broad) = (
        [_disagreement(images, sigma, inside) for images in (before, after)] for sigma in (0.6, 1.5)
    )
    is_better = fine < was_fine and min(fine / was_fine, broad / (was_broad + 1e-9)) < LEFT_SHARE
    return bool(is_better and kept > CANCELLED_SHARE * np.mean(own))


def find_placements(
    small: SmallFrames, angles_deg: Mapping[int, float], black_dn: float
) -> dict[int, Placement]:
    """Where each of these frames lies from the first; empty unless they clearly moved."""
    images = small.above(black_dn, list(angles_deg))
    if len(images) < 3:
        return {}
    brightest = max(images, key=lambda index: images[index].mean())
    reference = _pyramid(images[brightest])
    found = {
        index: np.eye(3) if index == brightest else _match(reference, _pyramid(image))
        for index, image in images.items()
    }
    lost = [images[index].mean() for index, matrix in found.items() if matrix is None]
    if sum(level > DIM_SHARE * images[brightest].mean() for level in lost) > len(images) // 8:
        return {}
    # A frame without a match, as near extinction, is taken to lie where the one before did.
    last = first = next(matrix for matrix in found.values() if matrix is not None)
    placements = {}
    for index, matrix in found.items():
        last = last if matrix is None else matrix
        placements[index] = _placement(last @ np.linalg.inv(first), small)
    reach_px = max(placement.reach_px(small.frame_shape) for placement in placements.values())
    if reach_px < LEAST_MOVEMENT_PX * math.sqrt(small.cell_px):
        return {}
    before = np.stack(list(images.values()))
    matrices = [each.matrix(small.frame_shape, small.cell_px) for each in placements.values()]
    after = np.stack([warp(*pair, cv2.INTER_CUBIC) for pair in zip(before, matrices, strict=True)])
    seen = common_area(placements, small.frame_shape).view(np.uint8)
    inside = cv2.erode(binned(seen, small.cell_px), np.ones((9, 9), np.uint8)) > 0
    if inside.mean() < 0.4:
        return {}
    angles = [angles_deg[index] for index in images]
    return placements if _is_confirmed(before, np.maximum(after, 0), angles, inside) else {}


def find_unrelated(small: SmallFrames, indices: Sequence[int], black_dn: float) -> list[int]:
    """Those frames that have detail of their own, and share none of it with any other.

    Detail that is polarization is shared too: with the opposite sign, or in where its edges lie.
    """
    images = small.above(black_dn, indices)
    if len(images) < 3:
        return []
    factor = max(min(next(iter(images.values())).shape) // COARSE_SIDE, 1)
    coarse = [binned(image, factor) for image in images.values()]
    fine, broad = ([_detail(image, sigma) for image in coarse] for sigma in (1, 2.5))
    slopes = (np.hypot(*np.gradient(_blurred(_logarithm(image), 1))) for image in coarse)
    edges = [slope - _blurred(slope, 4) for slope in slopes]
    fine, broad, edges = (_correlations(each) for each in (fine, broad, edges))
    chance = 10 / math.sqrt(coarse[0].size)
    is_shared = np.maximum(np.abs(fine), edges) > UNRELATED_MATCH + chance
    is_shared |= np.abs(broad) > UNRELATED_MATCH + 3 * chance
    if fine.min() < -UNRELATED_MATCH - chance:
        return []
    return [
        index
        for index, image, shared in zip(images, coarse, is_shared.sum(1), strict=True)
        if shared == 1 and _has_detail(image)
    ]


def _has_detail(image: np.ndarray) -> bool:
    """Blurring leaves of white noise 0.035 of its Laplacian, and much more of a picture."""
    logs = _logarithm(image)
    band = float((_blurred(logs, 1.5) - _blurred(logs, 4)).std())
    return band > max(0.01, 0.08 * float(cv2.Laplacian(logs, -1).std()))
