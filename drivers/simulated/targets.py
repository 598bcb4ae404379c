"""Calibration targets for the simulated instruments. Frames are the scene's: y up, z ahead."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from .scene import FILM, GREY, PRINT, Scene

_NO_BALLS = np.zeros((0, 8))
_BACKDROP = [0, 0, 3.0, 9, 0, 0, 0, 9, 0, GREY, 0.15, 0, 0, 0]


@dataclass(frozen=True)
class Film:
    """A square of polarizing film on a card. Places count from its centre, right and up."""

    centre_m: tuple[float, float]
    side_m: float
    axis_deg: float
    dolp: float = 0.95
    level: float = 0.4


def card_scene(
    picture: np.ndarray,
    size_m: tuple[float, float],
    centre_m: Sequence[float] = (0, 0, 1),
    turn_deg: Sequence[float] = (0, 0, 0),
    films: Sequence[Film] = (),
) -> Scene:
    """An evenly lit, matte card before a wall. `picture` is (h, w[, 3]) reflectances up to 1.

    `turn_deg` is a rotation vector; about z it turns the card counter-clockwise in the image.
    Blur a picture whose detail is finer than the camera's pixels, or it will show jagged.
    """
    right, up, back = cv2.Rodrigues(np.radians(np.array(turn_deg, float)))[0].T
    centre = np.array(centre_m, float)
    cards = [_BACKDROP, [*centre, *right * size_m[0] / 2, *up * size_m[1] / 2, PRINT, 0, 0, 0, 0]]
    for film in films:
        place = centre + film.centre_m[0] * right + film.centre_m[1] * up - 1e-4 * back
        edges = *right * film.side_m / 2, *up * film.side_m / 2
        cards.append([*place, *edges, FILM, film.level, film.dolp, np.radians(film.axis_deg), 0])
    colour = np.broadcast_to(np.atleast_3d(picture), (*picture.shape[:2], 3))
    return Scene(_NO_BALLS, np.array(cards, float), (), np.array(colour, float, order="C"))


def even_scene(level: float = 0.5) -> Scene:
    """A matte grey card that fills every view."""
    card = [0, 0, 1, 9, 0, 0, 0, 9, 0, GREY, level, 0, 0, 0]
    return Scene(_NO_BALLS, np.array([card], float), ())
