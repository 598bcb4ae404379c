"""Live checks of the sweep's stagings: the film, its tilt, and the fixed patch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.checks import Check
from ...core.errors import InputError
from ...core.maps import Maps
from ...core.stack import Levels
from ...core.zero import wrapped_deg
from ...reconstruction.display.layers import downscale
from ...reconstruction.sweep.fit import StreamingFit
from ..polarizers.zero import (
    MIN_FILM_DOLP,
    SEARCH_SIDE_PX,
    FilmReading,
    outline_around,
    read_film,
    solve_zero,
)
from .fields import judge_lit
from .glimpse import Glimpse, Readiness

FIT_SIDE_PX = 800
EDGE_SLACK_DEG = 3.0
"""How far the film's outline may seem turned. This catches a mistake; it levels nothing."""
RECTANGLE_SHARE = 0.9


@dataclass(frozen=True)
class _SeenFilm:
    reading: FilmReading
    outline: np.ndarray
    edge_deg: float | None
    """How far its edges are turned counter-clockwise, up to ±45°; None if it is no rectangle."""


def judge_level_film(glimpse: Glimpse) -> Readiness:
    def check_level(film: _SeenFilm) -> list[Check]:
        rows = film.outline[:, 1]
        if not rows.min() < len(glimpse.frames[0].pixels) / 2 < rows.max():
            # The step reads the largest film, which may be a fixed patch at any angle.
            detail, remedy = "it is not on the dashed line", "Stand the level film on that line."
            return [Check.judged("Its place", False, detail, remedy, only_warns=True)]
        if film.edge_deg is None or abs(film.edge_deg) <= EDGE_SLACK_DEG:
            return []
        detail = f"they lie {abs(film.edge_deg):.0f}° off the dashed line"
        remedy = "Turn the film until its axis lies along that line."
        return [Check.judged("Its edges", False, detail, remedy, only_warns=True)]

    return _judge_film(glimpse, check_level)


def judge_tilted_film(level: FilmReading, glimpse: Glimpse) -> Readiness:
    """The tilt by the step's own limits, and its direction, which only the outline can show."""

    def check_tilt(film: _SeenFilm) -> list[Check]:
        turn_deg = abs(wrapped_deg(film.reading.aolp_deg - level.aolp_deg))
        check = solve_zero(level, film.reading)[2]
        checks = [check.model_copy(update={"name": "Tilt", "detail": f"{turn_deg:.0f}°"})]
        if check.status == "ok" and (edge_deg := film.edge_deg) is not None:
            up, down = (abs((edge_deg - way * turn_deg + 45) % 90 - 45) for way in (1, -1))
            if abs(up - down) > 2 * EDGE_SLACK_DEG > min(up, down):
                detail = f"its right end has {'risen' if up < down else 'sunk'}"
                checks.append(
                    Check.judged("Direction", up < down, detail, "Tilt it the other way.")
                )
        return checks

    return _judge_film(glimpse, check_tilt)


def judge_patch(window_px: Sequence[int], glimpse: Glimpse) -> Readiness:
    """Film in the patch's known window, or anywhere if that is empty."""
    return _judge_film(glimpse, lambda _: [], window_px)


def _judge_film(
    glimpse: Glimpse, check: Callable[[_SeenFilm], list[Check]], window_px: Sequence[int] = ()
) -> Readiness:
    if not (lit := judge_lit(glimpse)).is_ready:
        return lit
    if not glimpse.turned:
        detail = "keep the scene still, while the polarizer turns to look for it"
        return Readiness((Check(name="Film", status="absent", detail=detail),))
    maps, step = _thinned_maps(glimpse)
    try:
        reading = read_film(maps, [at // step for at in window_px])
    except InputError as error:
        detail = "none where the patch was" if window_px else "none in view"
        missed = Check.judged("Film", False, detail, error.remedy)
        return Readiness((missed,), outline=outline_around(window_px) if window_px else None)
    outline, edge_deg = _outline(maps, reading)
    film = _SeenFilm(reading, outline * step, edge_deg)
    found = Check(name="Film", status="ok", detail=f"outlined, with DoLP {reading.dolp:.2f}")
    return Readiness((found, *check(film)), outline=film.outline)


def _thinned_maps(glimpse: Glimpse) -> tuple[Maps, int]:
    """The fit of every `step`-th Bayer cell, and that step."""
    shape = glimpse.turned[0][0].shape
    step = -(-max(shape) // FIT_SIDE_PX)
    rows, columns = ((np.arange(0, size - 1, 2 * step)[:, None] + (0, 1)).ravel() for size in shape)
    fit = StreamingFit((len(rows), len(columns)))
    for mosaic, angle_deg in glimpse.turned:
        fit.add(mosaic[np.ix_(rows, columns)][None], [angle_deg])
    return fit.maps(Levels(**dict(glimpse.sensor))), step


def _outline(maps: Maps, reading: FilmReading) -> tuple[np.ndarray, float | None]:
    """(n, 2) pixels around the film that was read, and the turn of its edges."""
    small = downscale(maps, SEARCH_SIDE_PX)
    scale = maps.dolp.shape[1] / small.dolp.shape[1]
    top, bottom, left, right = np.divide(reading.window_px, scale).tolist()
    # Half of the film's DoLP lies on its edge.
    alike = small.dolp * np.cos(2 * (small.aolp - np.radians(reading.aolp_deg))) > MIN_FILM_DOLP / 2
    contours = cv2.findContours(alike.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    centre = (left + right) / 2, (top + bottom) / 2
    contour = max(contours, key=lambda one: cv2.pointPolygonTest(one, centre, True))
    corners = cv2.boxPoints(box := cv2.minAreaRect(contour))
    is_inside = ((contour > 0) & (contour < np.subtract(alike.shape[::-1], 1))).all()
    if not is_inside or cv2.contourArea(contour) < RECTANGLE_SHARE * np.prod(box[1]):
        return (cv2.convexHull(contour).reshape(-1, 2) + 0.5) * scale - 0.5, None
    across, down = corners[1] - corners[0]
    return (corners + 0.5) * scale - 0.5, float(
        np.degrees(np.arctan2(-down, across)) + 45
    ) % 90 - 45
