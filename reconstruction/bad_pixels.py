"""Hot, stuck and dead pixels of a raw mosaic: finding them, and filling them in.

A lens spreads even a pinpoint of light over the adjacent photosites, whatever their colour. So a
value that stands out from its own colour's neighbours, while the adjacent ones show nothing, comes
from the sensor and not from the scene.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..core.frames import SensorFormat, clip_level_dn
from ..core.threads import map_row_blocks

MIN_SIDE_PX = 8
LEAST_SHARE_OF_LEVEL = 0.06
LEAST_SHARE_OF_RANGE = 0.002
NOISE_SIGMAS = 6.0
SPILL = 0.06
"""Light raises two adjacent photosites by more than this share of what it raises the brightest."""
TEXTURE = 0.3

"""A hot pixel is believed only where adjacent ones are predictable to this share of its excess."""
DEAD_SHARE = 0.05
LISTED_SHARE_OF_RANGE = 0.01
MAX_LISTED = 5000
STUCK_FRAMES = 8
STUCK_SWING = 0.004
"""Beside pixels that swing by this share of the range, none stays constant by chance."""

_ADJACENT = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])
# The eight neighbours of the same colour. Entries k and k + 4 lie opposite each other.
_RING = np.array([(0, 2), (2, 0), (2, 2), (2, -2), (0, -2), (-2, 0), (-2, -2), (-2, 2)])


@dataclass(frozen=True)
class BadPixels:
    """A mosaic's bad pixels, each with two neighbours of its colour that stand in for it."""

    rows: np.ndarray
    """(n,)"""
    columns: np.ndarray
    """(n,)"""
    stand_ins: tuple[np.ndarray, np.ndarray]
    """(n, 2) rows and (n, 2) columns."""

    def __len__(self) -> int:
        return len(self.rows)

    def fill_in(self, values: np.ndarray) -> None:
        """Overwrite them in (H, W, …) `values` with the mean of their stand-ins."""
        values[self.rows, self.columns] = values[self.stand_ins].mean(1, float)

    def filled(self, mosaic: np.ndarray) -> np.ndarray:
        """The (H, W) mosaic with them filled in. It is copied only if there are any."""
        if len(self):
            self.fill_in(mosaic := mosaic.copy())
        return mosaic


_NO_PAIRS = np.zeros((0, 2), int)
NO_BAD_PIXELS = BadPixels(_NO_PAIRS[:, 0], _NO_PAIRS[:, 0], (_NO_PAIRS, _NO_PAIRS))


def without_bad_pixels(mosaic: np.ndarray, sensor: SensorFormat) -> np.ndarray:
    """An (H, W) raw frame, with the bad pixels that it shows filled in from their neighbours."""
    return find_bad_pixels(mosaic, sensor.black_dn, sensor.white_dn).filled(mosaic)


def find_bad_pixels(
    mosaic: np.ndarray,
    black_dn: float,
    white_dn: float,
    peak: np.ndarray | None = None,
    frames: int = 1,
    known_px: Sequence[tuple[int, int]] = (),
) -> BadPixels:
    """The bad pixels of an (H, W) mosaic in counts: one frame, or the mean of so many `frames`.

    `peak` holds each pixel's highest value among those. It reveals pixels that never change, even
    at a level that their neighbours have too. `known_px` are the x and y of any found earlier.
    """
    if min(mosaic.shape) < MIN_SIDE_PX:
        return NO_BAD_PIXELS
    with np.errstate(invalid="ignore", over="ignore"):  # a NaN or an infinity is never a bad pixel
        found = _outliers(mosaic, black_dn, white_dn, peak)
        if peak is not None and frames >= STUCK_FRAMES:
            stuck = _unchanging(mosaic, peak, white_dn - black_dn, clip_level_dn(white_dn))
            found = np.union1d(found, stuck)
        height, width = mosaic.shape
        if known := [y * width + x for x, y in known_px if x < width and y < height]:
            found = np.union1d(found, known)
        rows, columns = np.divmod(found, width)
        ring = _around(mosaic.shape, rows, columns, _RING)
        pair = _smoothest_pair(mosaic[ring].astype(np.float32))
    ring_rows, ring_columns = (np.take_along_axis(each, pair, -1) for each in ring)
    return BadPixels(rows, columns, (ring_rows, ring_columns))


def list_hot_pixels(
    dark_frames: Sequence[np.ndarray], black_dn: float, white_dn: float
) -> tuple[tuple[int, int], ...]:
    """The x and y of the brightest bad pixels of (H, W) mosaics with the lens capped.

    No scene hides them there, so this finds fainter ones than a frame of a scene can show.
    """
    mean = np.zeros(dark_frames[0].shape, np.float32)
    for frame in dark_frames:
        mean += frame / np.float32(len(dark_frames))
    bad = find_bad_pixels(mean, black_dn, white_dn)
    excess_dn = mean[bad.rows, bad.columns] - mean[bad.stand_ins].mean(1)
    worst = np.argsort(-excess_dn)[:MAX_LISTED]
    worst = worst[excess_dn[worst] > LISTED_SHARE_OF_RANGE * (white_dn - black_dn)]
    return tuple(sorted(zip(bad.columns[worst].tolist(), bad.rows[worst].tolist(), strict=True)))


def _around(
    shape: tuple[int, ...], rows: np.ndarray, columns: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(…, k) rows and columns at (k, 2) offsets. One that leaves the image goes the other way."""

    def along(places: np.ndarray, steps: np.ndarray, size: int) -> np.ndarray:
        ahead = places[..., None] + steps
        return np.where((ahead >= 0) & (ahead < size), ahead, ahead - 2 * steps)

    return along(rows, offsets[:, 0], shape[0]), along(columns, offsets[:, 1], shape[1])


def _smoothest_pair(ring_dn: np.ndarray) -> np.ndarray:
    """(…, 2) indices of the opposite neighbours that agree best, which lie along any edge."""
    first = np.abs(ring_dn[..., :4] - ring_dn[..., 4:]).argmin(-1)
    return np.stack([first, first + 4], -1)


def _outliers(
    mosaic: np.ndarray, black_dn: float, white_dn: float, peak: np.ndarray | None
) -> np.ndarray:
    """Flat indices of pixels that stand out from their own colour, and alone."""
    rows, columns, least_dn = _suspects(mosaic, black_dn, white_dn)
    values = mosaic[rows, columns].astype(np.float32)
    around, clip_dn = _around(mosaic.shape, rows, columns, _RING), clip_level_dn(white_dn)
    ring = np.sort(mosaic[around].astype(np.float32))
    is_dead = values - black_dn < DEAD_SHARE * (ring[:, 1] - black_dn)
    is_extreme = is_dead | (values >= clip_dn)
    # One neighbour is passed over if either of the two is stuck at an end of the range.
    low = np.where(is_extreme, ring[:, 1], ring[:, 0])
    high = np.where(is_extreme | (ring[:, -1] >= clip_dn), ring[:, -2], ring[:, -1])
    excess = values - np.clip(values, low, high)
    kept = (np.abs(excess) > least_dn) & np.isfinite(excess)
    if peak is not None:  # a defect is the same in every frame, and a glint comes and goes
        usual_swing = (peak[around] - mosaic[around]).max(1, initial=0)
        kept &= peak[rows, columns] - values - usual_swing < np.abs(excess) / 2
    rows, columns, excess = rows[kept], columns[kept], excess[kept]

    adjacent = _around(mosaic.shape, rows, columns, _ADJACENT)
    rings = mosaic[_around(mosaic.shape, *adjacent, _RING)].astype(np.float32)
    expected = np.take_along_axis(rings, _smoothest_pair(rings), -1).mean(-1)
    shares = (mosaic[adjacent] - expected) / excess[:, None]
    is_alone = np.sort(shares[:, :4])[:, -2] < np.where(is_dead[kept], TEXTURE, SPILL)
    is_clear = is_extreme[kept] | (np.abs(shares).max(-1, initial=0) < TEXTURE)
    return (rows * mosaic.shape[1] + columns)[is_alone & is_clear]


def _suspects(mosaic: np.ndarray, black_dn: float, white_dn: float) -> tuple[np.ndarray, ...]:
    """Rows and columns of values far from their colour's median, and how far counts as far."""
    range_dn, height = white_dn - black_dn, len(mosaic)
    noise = _noise_scale(mosaic, black_dn, white_dn)

    def search(top: int, end: int) -> list[tuple[np.ndarray, ...]]:
        first, found = max(top - 2, 0), []
        for y, x in np.ndindex(2, 2):
            plane = mosaic[first + y : min(end + 2, height) : 2, x::2].astype(np.float32)
            median = cv2.medianBlur(plane, 3)
            level_dn = np.maximum(median - np.float32(black_dn), 0)
            least_dn = np.maximum(
                np.float32(NOISE_SIGMAS * noise) * _shot_noise(level_dn, range_dn),
                LEAST_SHARE_OF_LEVEL * level_dn + np.float32(LEAST_SHARE_OF_RANGE * range_dn),
            )
            far = np.flatnonzero(cv2.absdiff(plane, median) > least_dn)
            rows, columns = np.divmod(far, plane.shape[1])
            rows = first + y + 2 * rows
            own = (rows >= top) & (rows < end)
            found.append((rows[own], 2 * columns[own] + x, least_dn.ravel()[far[own]]))
        return found

    found = itertools.chain.from_iterable(map_row_blocks(search, height, 320))
    return tuple(np.concatenate(parts) for parts in zip(*found, strict=True))


def _shot_noise(level_dn: np.ndarray, range_dn: float) -> np.ndarray:
    """How noise grows with the level, up to a factor that depends on the camera and its gain."""
    return np.sqrt(level_dn + np.float32(0.005 * range_dn))


def _noise_scale(mosaic: np.ndarray, black_dn: float, white_dn: float) -> float:
    """That factor, from some pixels and their neighbours to the left and right."""
    step = (len(mosaic) // 128) | 1  # odd, so that every colour takes part
    rows = mosaic[::step].astype(np.float32)
    left, own, right = rows[:, :-4:step], rows[:, 2:-2:step], rows[:, 4::step]
    shot = _shot_noise(np.maximum(own - np.float32(black_dn), 0), white_dn - black_dn)
    scaled = np.abs(own - (left + right) / 2) / shot
    scaled = scaled[np.isfinite(scaled) & (own < clip_level_dn(white_dn))]
    return float(np.median(scaled)) / (0.6745 * 1.5**0.5) if scaled.size else 0.0


def _unchanging(mean: np.ndarray, peak: np.ndarray, range_dn: float, clip_dn: float) -> np.ndarray:
    """Flat indices of unclipped pixels that never changed, among neighbours that did."""

    def search(top: int, end: int) -> np.ndarray:
        highest = peak[top:end]
        with np.errstate(invalid="ignore"):  # each thread has its own
            constant = (highest - mean[top:end] <= 1e-6 * range_dn) & (highest < clip_dn)
        return top * mean.shape[1] + np.flatnonzero(constant)

    found = np.concatenate(map_row_blocks(search, len(mean), 320))
    if len(found) > 0.05 * mean.size:  # an image without noise
        return np.zeros(0, int)
    around = _around(mean.shape, *np.divmod(found, mean.shape[1]), _RING)
    ring = peak[around] - mean[around]
    least_dn = max(STUCK_SWING * range_dn, 2 if range_dn > 200 else 0)  # 8-bit counts are coarse
    return found[np.median(ring, 1) > least_dn]
