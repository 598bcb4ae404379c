"""The simulated tabletop: where its objects stand, and what is known about them.

Positions are metres in the camera's frame: x to the right, y up, z away from the lens.
"""

import colorsys
from dataclasses import dataclass, field

import numpy as np

FOCAL_PER_SIDE = 1.9
"""The focal length, in units of the scene's side in pixels."""

# What a flat card is made of.
GREY, FILM, PRINT, WOOD, WALL = range(5)

_PITCH_RAD = np.radians(30)
UP = np.array([0, np.cos(_PITCH_RAD), -np.sin(_PITCH_RAD)])
_BACK = np.array([0, np.sin(_PITCH_RAD), np.cos(_PITCH_RAD)])
_RIGHT = np.array([1.0, 0, 0])
_TABLE_CENTRE = np.array([0, -0.075, 1.0])
FILM_DOLP = 0.95


@dataclass(frozen=True)
class Patch:
    """A flat, even target. Its centre and half side are shares of the scene's side."""

    name: str
    centre: tuple[float, float]
    half_side: float
    dolp: float
    aolp_deg: float

    def window(self, size_px: int, width_px: int | None = None) -> tuple[slice, slice]:
        """Rows and columns well inside the patch, in a centred image as high as the scene."""
        reach, margins_px = 0.7 * self.half_side, (((width_px or size_px) - size_px) / 2, 0)
        columns, rows = (
            slice(round(margin + (at - reach) * size_px), round(margin + (at + reach) * size_px))
            for at, margin in zip(self.centre, margins_px, strict=True)
        )
        return rows, columns


@dataclass(frozen=True, eq=False)
class Scene:
    spheres: np.ndarray
    """(n, 8): centre, radius, colour, gloss."""
    cards: np.ndarray
    """(n, 14): centre, the two half edges, material, three values of the material, gloss."""
    patches: tuple[Patch, ...]
    """Polarizing film at known angles, and a grey card."""
    picture: np.ndarray = field(default_factory=lambda: np.zeros((2, 2, 3)))
    """(h, w, 3): what a printed card shows."""


def _on_table(right_m: float, back_m: float, up_m: float) -> np.ndarray:
    return _TABLE_CENTRE + right_m * _RIGHT + back_m * _BACK + up_m * UP


def arrange_scene(seed: int) -> Scene:
    """Balls on a varnished table before a patterned wall, below a row of film and grey targets."""
    random = np.random.default_rng(seed)
    first_hue = random.random()
    spheres = []
    places = ((-0.145, 0.06, 0.08), (0.02, 0.12, 0.07), (0.17, 0.03, 0.062), (-0.03, -0.14, 0.05),
              (0.115, -0.17, 0.034))  # fmt: skip
    for index, (right_m, back_m, radius_m) in enumerate(places):
        radius_m *= random.uniform(0.85, 1.05)
        right_m, back_m = np.array([right_m, back_m]) + random.uniform(-0.012, 0.012, 2)
        colour = colorsys.hsv_to_rgb((first_hue + 0.21 * index) % 1, 0.75, 0.62)
        gloss = 0.0 if index == 0 else 1.0  # the large matte ball shows pure diffuse polarization
        spheres.append([*_on_table(right_m, back_m, radius_m), radius_m, *colour, gloss])

    grain = random.uniform(0, 100)
    cards = [
        [*_on_table(0, 0, 0), *3 * _RIGHT, *3 * _BACK, WOOD, grain, 0, 0, 1],
        [*_on_table(0, 0.36, 0), *3 * _RIGHT, *3 * UP, WALL, grain, 0, 0, 0],
    ]
    targets = [(f"film at {angle}°", FILM_DOLP, angle) for angle in (0, 30, 60, 90, 135)]
    patches = []
    for index, (name, dolp, angle_deg) in enumerate([*targets, ("grey card", 0.0, 0)]):
        patch = Patch(name, (0.125 + 0.15 * index, 0.125), 0.055, dolp, angle_deg)
        patches.append(patch)
        depth_m = 1.05
        side_m = depth_m / FOCAL_PER_SIDE
        centre = [(patch.centre[0] - 0.5) * side_m, (0.5 - patch.centre[1]) * side_m, depth_m]
        half_m = patch.half_side * side_m
        material = [FILM, 0.4, dolp, np.radians(angle_deg)] if dolp else [GREY, 0.4, 0, 0]
        cards.append([*centre, half_m, 0, 0, 0, half_m, 0, *material, 0])
    return Scene(np.array(spheres), np.array(cards), tuple(patches))
