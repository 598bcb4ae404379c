"""Finding patches of film in a scene, and knowing them again in the next."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.frames import Region
from ...core.zero import FixedFilm, Seat
from .turn import CellReading, cell_side_px
from .zero import MIN_FILM_DOLP

LEAST_CELLS = 4
MAX_FILMS = 8
EVEN = 0.98
"""The least length of a film's mean direction; the AoLP of a glossy ball varies more."""
EDGE = 0.45
"""The least step in (q, u) round most of a film. The glare on a table fades gradually."""
SAME_DOLP = 0.08


@dataclass(frozen=True)
class FilmInView:
    box_px: tuple[int, int, int, int]
    """Top, bottom, left and right, on the sensor."""
    cell_px: int
    cells: np.ndarray
    dolp: float
    aolp_deg: float
    error_deg: float

    def overlaps(self, film: FixedFilm) -> bool:
        (top, bottom, left, right), other = self.box_px, film.box_px
        return top < other[1] and other[0] < bottom and left < other[3] and other[2] < right

    def stands_as(self, film: "FixedFilm | FilmInView") -> bool:
        """Whether this is that film, unmoved. Its angle cannot tell, as the polarizer's is open."""
        outwards = np.subtract(self.box_px, film.box_px) * (-1, 1, -1, 1)
        if isinstance(film, FixedFilm) and not film.is_outline:
            outwards = np.minimum(outwards, 0)
        return np.abs(outwards).max() <= self.cell_px and abs(self.dolp - film.dolp) < SAME_DOLP

    def fixed(self, seat: Seat, seat_error_deg: float, capture_id: str) -> FixedFilm:
        return FixedFilm(
            box_px=self.box_px,
            dolp=self.dolp,
            aolp_deg=self.aolp_deg,
            seat=seat,
            error_deg=float(np.hypot(seat_error_deg, self.error_deg)),
            capture_id=capture_id,
        )


def find_films(reading: CellReading, region: Region) -> Sequence[FilmInView]:
    """The sharply bounded patches of strong, even polarization, the largest first."""
    dolp, side_px = np.abs(reading.polarization), cell_side_px(region.shape)
    strong = (reading.polarized & (dolp > MIN_FILM_DOLP)).view(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(strong, connectivity=4)
    films = []
    for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[: 2 * MAX_FILMS]:
        left, top, width, height, area = stats[label].tolist()
        if area < LEAST_CELLS or min(width, height) < 2:
            continue
        cells = labels == label
        # The rim mixes with a background that changes from scene to scene.
        inner = cv2.erode(cells.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
        if np.count_nonzero(inner) < LEAST_CELLS:
            inner = cells & (dolp > 0.9 * dolp[cells].max())
        weight = 1 / np.maximum(reading.variance[inner], 1e-12)
        mean = weight @ reading.polarization[inner] / weight.sum()
        if abs(mean) < EVEN * (weight @ dolp[inner]) / weight.sum():
            continue
        near, far = (cv2.dilate(cells.view(np.uint8), np.ones((n, n), np.uint8)) for n in (3, 5))
        around = reading.polarization[far > near]
        if not around.size or np.quantile(np.abs(around - mean), 0.25) < EDGE:
            continue
        error = np.sqrt(1 / weight.sum() + reading.lamp_error**2) / abs(mean)
        aolp_deg, error_deg = (np.degrees([np.angle(mean), error]) / 2).tolist()
        y, x = region.top_px + top * side_px, region.left_px + left * side_px
        box_px = y, y + height * side_px, x, x + width * side_px
        films.append(FilmInView(box_px, side_px, cells, float(abs(mean)), aolp_deg, error_deg))
    return films[:MAX_FILMS]
