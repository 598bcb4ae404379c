"""Finding a ColorChecker: uniform blobs, the lattice that they form, then the known colours.

OpenCV's `mcc` misses or misplaces half of the small and slanted charts. In place of the lattice
search alone, it still misses some, and takes longer (benchmarks/versus_mcc).
"""

from collections.abc import Iterator

import cv2
import numpy as np

from ..geometry.corners import map_points
from .chart_colours import COLUMNS, CORNER_PATCHES, PLACES, ROWS, chart_correlation

SEARCH_SIDES_PX = (640, 1280, 320, 2048)
PRECISE_STEP_PX = 13
"""Patches that lie closer than this are sought again at a finer scale."""
EDGE_STEPS = (0.015, 0.03, 0.06, 0.12, 0.24)
"""Changes of log brightness per pixel below which a place counts as uniform; all are tried."""
MIN_BLOBS, MIN_CONFIRMED, MIN_SEEN, MAX_SEEDS = 9, 12, 16, 120
MIN_CORRELATION, MIN_LEAD = 0.85, 0.1


def chart_homography(corners: np.ndarray) -> np.ndarray:
    """The homography from a patch's column and row to pixels."""
    steps, pixels = (np.array(at, np.float32) for at in (PLACES[CORNER_PATCHES], corners))
    return cv2.getPerspectiveTransform(steps, pixels)


def patch_centres(corners: np.ndarray) -> np.ndarray:
    """The patches' (24, 2) x, y in pixels, row by row from dark skin to black."""
    return map_points(chart_homography(corners), PLACES)


def find_chart(colour: np.ndarray) -> np.ndarray | None:
    """The corners of a 24-patch ColorChecker in an (H, W, 3) RGB image of any level, or None.

    They are the (4, 2) x, y in pixels of the centres of dark skin, bluish green, black and white.
    Where the frame cuts the chart, some may lie outside the image.
    """
    height, width = colour.shape[:2]
    if min(height, width) < 16:
        return None
    image = np.ascontiguousarray(np.broadcast_to(np.atleast_3d(colour), (height, width, 3)))
    if image.dtype not in (np.uint8, np.uint16, np.float32):
        image = image.astype(np.float32)
    if (factor := max(height, width) // max(SEARCH_SIDES_PX)) > 1:
        whole = image[: height // factor * factor, : width // factor * factor]
        image = cv2.resize(whole, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    covered = np.array(image.shape[1::-1]) * max(factor, 1)
    longest = max(image.shape[:2])
    found, found_at_px = None, 0
    for side_px in dict.fromkeys(min(side, 2 * longest) for side in SEARCH_SIDES_PX):
        if side_px <= found_at_px:
            continue
        size = np.maximum(covered * side_px / covered.max(), 8).round().astype(int)
        corners = _search(_normalized(image, size))
        if corners is not None:
            found, found_at_px = (corners + 0.5) * covered / size - 0.5, side_px
            if _step_px(corners) >= PRECISE_STEP_PX:
                break
    return found


def _step_px(corners: np.ndarray) -> float:
    return (cv2.contourArea(corners.astype(np.float32)) / (ROWS - 1) / (COLUMNS - 1)) ** 0.5


def _normalized(image: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The image resized, with each channel from about 0 to about 1."""
    how = cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_LINEAR
    small = cv2.resize(image.astype(np.float32), size.tolist(), interpolation=how)
    small = cv2.GaussianBlur(np.nan_to_num(small, posinf=0, neginf=0), (0, 0), 0.8)
    low, high = np.percentile(small[::3, ::3], (0.05, 99.8), (0, 1)).astype(np.float32)
    return ((small - low) / np.maximum(high - low, 1e-20)).clip(0, 100)


def _search(image: np.ndarray) -> np.ndarray | None:
    centres, sides = _uniform_blobs(image)
    for steps, pixels in _lattices(centres, sides):
        corners = _match_colours(image, steps, pixels)
        refined = None if corners is None else _refine_to_blobs(corners, centres, sides)
        if refined is not None:
            return refined
    return None


def _refine_to_blobs(
    corners: np.ndarray, centres: np.ndarray, sides: np.ndarray
) -> np.ndarray | None:
    """The corners refitted to all blobs: a lattice may hold only part of the chart, or a stray."""
    homography = chart_homography(corners)
    step_px = _step_px(corners)
    centres = centres[(sides > 0.3 * step_px) & (sides < 1.3 * step_px)]
    if len(centres) < MIN_CONFIRMED:
        return None
    for tolerance in (0.35, 0.35, 0.2, 0.12):
        places = map_points(np.linalg.pinv(homography), centres)
        steps = places.round().clip(0, (COLUMNS - 1, ROWS - 1))
        members = np.abs(places - steps).max(1) < tolerance
        if len(np.unique(steps[members], axis=0)) < MIN_CONFIRMED:
            return None
        homography = _fit_homography(steps[members], centres[members])
        if homography is None:
            return None
    return map_points(homography, PLACES[CORNER_PATCHES])


def _uniform_blobs(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres and side lengths of compact areas of one colour."""
    logs = np.log(image + np.float32(0.03))
    slopes = cv2.magnitude(cv2.Sobel(logs, -1, 1, 0), cv2.Sobel(logs, -1, 0, 1))
    edges = cv2.transform(slopes, np.full((1, 3), 1 / 24))
    taken = np.zeros(edges.shape, np.uint8)
    found = []
    for step in EDGE_STEPS[::-1]:
        even = cv2.morphologyEx((edges < step).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
        for outline in cv2.findContours(even, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            area = -cv2.contourArea(outline, True)  # holes run the other way round
            if not 12 <= area <= edges.size / 16:
                continue
            moments = cv2.moments(outline)
            x, y = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
            # Any parallelogram has the area 12 √det of its covariance, however it is slanted.
            spread = (moments["mu20"] * moments["mu02"] - moments["mu11"] ** 2) ** 0.5 / area
            stretch = (moments["mu20"] + moments["mu02"]) / area / spread
            if 12 * spread < 1.12 * area and stretch < 4 and not taken[round(y), round(x)]:
                cv2.circle(taken, (round(x), round(y)), int(min(area**0.5 / 4, 6)), (1,), -1)
                found.append((x, y, area**0.5 + 3))  # the edges took some of it
    blobs = np.array(found).reshape(-1, 3)
    return blobs[:, :2], blobs[:, 2]


def _lattices(centres: np.ndarray, sides: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each set of blobs that lie on one grid: their integer nodes on it, and their pixels."""
    uses, seeds = np.zeros(len(centres), int), 0
    for seed in np.argsort(-sides)[:2000]:
        offsets = centres - centres[seed]
        distances = np.hypot(*offsets.T) / sides[seed]
        alike = (np.abs(np.log(sides / sides[seed])) < 0.55) & (distances < 12)
        near = np.flatnonzero(alike & (distances > 0.6) & (distances < 3))
        if uses[seed] > 1 or len(near) < 3 or alike.sum() < MIN_BLOBS:
            continue
        first, *others = offsets[near[np.argsort(distances[near])]]
        for other in others:
            basis = np.array([first, other]).T
            if abs(np.linalg.det(basis)) > 0.6 * np.hypot(*first) * np.hypot(*other):
                break
        else:
            continue
        if (seeds := seeds + 1) > MAX_SEEDS:
            return
        start = np.vstack([np.column_stack([basis, centres[seed]]), (0, 0, 1)])
        steps, members = _grow_lattice(start, centres[alike])
        if members.sum() >= MIN_BLOBS:
            uses[np.flatnonzero(alike)[members]] += 1
            yield _unsheared(steps[members]), centres[alike][members]


def _grow_lattice(homography: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every blob's nearest node, and whether it lies there. Each ring refines the grid."""
    steps, members = centres, np.zeros(len(centres), bool)
    for reach in (1, 2, 3, 4, 5, 5):
        places = map_points(np.linalg.pinv(homography), centres)
        steps = places.round()
        members = (np.abs(places - steps).max(1) < 0.2) & (np.abs(steps).max(1) <= reach)
        if members.sum() < 3 + reach:
            break
        fitted = _fit_homography(steps[members], centres[members])
        homography = homography if fitted is None else fitted
    return steps, members


def _fit_homography(steps: np.ndarray, pixels: np.ndarray) -> np.ndarray | None:
    """A homography; an affine one while the points are too few to show perspective."""
    terms = np.column_stack([steps, np.ones(len(steps))])
    affine, _, rank, _ = np.linalg.lstsq(terms, pixels, rcond=None)
    if rank < 3:
        return None
    if len(steps) >= 8 and np.ptp(steps, axis=0).min() >= 2:
        return cv2.findHomography(steps, pixels)[0]
    return np.vstack([affine.T, (0, 0, 1)])


def _unsheared(steps: np.ndarray) -> np.ndarray:
    """A seed's nearest neighbour may be a diagonal one; true rows give the tightest box."""
    shears = [np.eye(2) + way * np.eye(2, k=k) for way in (0, 1, -1) for k in (1, -1)]
    return min((steps @ shear for shear in shears), key=lambda s: (np.ptp(s, axis=0) + 1).prod())


def _placements(steps: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each way to lay the chart on the nodes: their places on it, and which of them it covers."""
    for turned in (steps, steps[:, ::-1]):
        low, high = turned.min(0).astype(int), turned.max(0).astype(int)
        for left in range(low[0] - 2, high[0] - 2):
            for top in range(low[1] - 1, high[1] - 1):
                places, last = turned - (left, top), np.array([COLUMNS - 1, ROWS - 1])
                covered = np.minimum(places, last - places).min(1) >= 0
                if covered.sum() >= MIN_BLOBS:
                    yield places, covered


def _match_colours(image: np.ndarray, steps: np.ndarray, pixels: np.ndarray) -> np.ndarray | None:
    """The corners, if one placement has the chart's colours and no other comes close."""
    order = np.arange(24).reshape(ROWS, COLUMNS)
    flips = [each.ravel() for each in (order, order[::-1], order[:, ::-1], order[::-1, ::-1])]
    within = np.array([(x, y) for x in (-0.15, 0, 0.15) for y in (-0.15, 0, 0.15)])
    readings = []
    for places, covered in _placements(steps):
        homography = _fit_homography(places[covered], pixels[covered])
        if homography is None:
            continue
        points = map_points(homography, PLACES[:, None] + within).clip(-1, 1e6).round().astype(int)
        seen = ((points >= 0) & (points < image.shape[1::-1])).all((1, 2))
        if seen.sum() < MIN_SEEN:
            continue
        points[~seen] = 0
        values = image[points[..., 1], points[..., 0]].mean(1)
        centres = map_points(homography, PLACES)
        readings += [
            (chart_correlation(values[f], seen[f]), centres[f][CORNER_PATCHES]) for f in flips
        ]
    readings.sort(key=lambda reading: -reading[0])
    if not readings or readings[0][0] < max(MIN_CORRELATION, readings[1][0] + MIN_LEAD):
        return None
    return readings[0][1]
