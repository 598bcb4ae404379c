"""The simulated tabletop: where its objects stand, and what is known about them.

Positions are metres in the camera's frame: x to the right, y up, z away from the lens.
"""

import colorsys
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from ...core.capture import SceneLayout
from ...core.errors import InputError

FOCAL_PER_SIDE = 1.9
"""The focal length, in units of the scene's side in pixels."""

# What a flat card is made of.
GREY, FILM, PRINT, WOOD, WALL, CLOTH = range(6)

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
    light: np.ndarray | None = None
    """(3, h, w, 3): Jxx, Jyy and Jxy of an image that fills the view, in place of all else."""


FILMS = tuple(
    Patch(f"film at {angle}°", (0.125 + 0.15 * index, 0.125), 0.055, FILM_DOLP, angle)
    for index, angle in enumerate((0, 30, 60, 90, 135))
)
GREY_CARD = Patch("grey card", (0.875, 0.125), 0.055, 0.0, 0)
FIXED_FILM = FILMS[1]
"""The one piece of film that every layout has."""


def _on_table(right_m: float, back_m: float, up_m: float) -> np.ndarray:
    return _TABLE_CENTRE + right_m * _RIGHT + back_m * _BACK + up_m * UP


def arrange_scene(seed: int, layout: SceneLayout = "targets", fixed_film: bool = True) -> Scene:
    """The things of a layout, as `seed` places them, below its film and grey targets."""
    random = np.random.default_rng(seed)
    arrange = {"dark-cloth": _ball_on_cloth, "unpolarized": _matte_print}.get(layout, _tabletop)
    scene = arrange(random)
    row = (*FILMS, GREY_CARD) if layout == "targets" else (FIXED_FILM,)
    patches = tuple(patch for patch in row if fixed_film or not patch.dolp)
    cards = np.array([*scene.cards, *map(_target_card, patches)])
    return Scene(scene.spheres, cards, patches, scene.picture)


def turned_scene(scene: Scene, table_deg: float, slid_m: float) -> Scene:
    """The balls ride on the turntable, after sliding to the right on it. All else stays."""
    if not (table_deg or slid_m):
        return scene
    spheres, turn = scene.spheres.copy(), cv2.Rodrigues(UP * np.radians(table_deg))[0]
    spheres[:, :3] = (spheres[:, :3] - _TABLE_CENTRE + slid_m * _RIGHT) @ turn.T + _TABLE_CENTRE
    return replace(scene, spheres=spheres)


def stokes_scene(stokes: np.ndarray, size_px: int) -> Scene:
    """An image of (3, H, W) or (3, H, W, 3) Stokes values, with `size_px` on its shorter side."""
    stokes = np.asarray(stokes, np.float32)
    if stokes.ndim < 3 or len(stokes) != 3 or stokes.shape[3:] not in ((), (1,), (3,)):
        raise InputError(
            f"An array of shape {stokes.shape} is no Stokes image.",
            "Give (3, H, W) or (3, H, W, 3).",
        )
    if not (np.isfinite(stokes).all() and (stokes[0] > 0).any()):
        raise InputError("The Stokes image is dark, or not finite.", "Fill its gaps with zeros.")
    height, width = stokes.shape[1:3]
    size = tuple(round(side * size_px / min(height, width) / 2) * 2 for side in (width, height))
    total, s1, s2 = (
        np.atleast_3d(cv2.resize(s, size, interpolation=cv2.INTER_AREA)) for s in stokes
    )
    total = np.maximum(total, 0)
    possible = np.minimum(total / np.maximum(np.hypot(s1, s2), 1e-20), 1)  # noise passes DoLP 1
    light = np.stack([total + possible * s1, total - possible * s1, possible * s2])
    light = np.broadcast_to(0.5 * light / total.max(), (*light.shape[:3], 3))
    return Scene(np.zeros((0, 8)), np.zeros((0, 14)), (), light=np.ascontiguousarray(light))


def _target_card(patch: Patch) -> list[float]:
    depth_m = 1.05
    side_m = depth_m / FOCAL_PER_SIDE
    centre = [(patch.centre[0] - 0.5) * side_m, (0.5 - patch.centre[1]) * side_m, depth_m]
    half_m = patch.half_side * side_m
    material = [FILM if patch.dolp else GREY, 0.4, patch.dolp, np.radians(patch.aolp_deg)]
    return [*centre, half_m, 0, 0, 0, half_m, 0, *material, 0]


def _ball_on_cloth(random: np.random.Generator) -> Scene:
    """A pale, glossy ball that covers under a tenth of the image."""
    right_m, back_m = random.uniform(-0.08, 0.08, 2)
    radius_m = random.uniform(0.06, 0.075)
    colour = colorsys.hsv_to_rgb(random.random(), 0.15, 0.9)
    ball = [*_on_table(right_m, back_m, radius_m), radius_m, *colour, 0.3]
    cloth = [*_on_table(0, 0, 0), *3 * _RIGHT, *3 * _BACK, CLOTH, 0.04, 0, 0, 0.08]
    backdrop = [*_on_table(0, 0.36, 0), *3 * _RIGHT, *3 * UP, CLOTH, 0.04, 0, 0, 0.08]
    return Scene(np.array([ball]), np.array([cloth, backdrop]), ())


def _matte_print(random: np.random.Generator) -> Scene:
    blots = random.uniform(0.1, 0.5, (96, 96, 1)) * random.uniform(0.8, 1.2, (96, 96, 3))
    card = [0, 0, 1.2, 0.8, 0, 0, 0, 0.8, 0, PRINT, 0, 0, 0, 0]
    return Scene(np.zeros((0, 8)), np.array([card], float), (), blots)


def _tabletop(random: np.random.Generator) -> Scene:
    """Balls on a varnished table before a patterned wall."""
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
    return Scene(np.array(spheres), np.array(cards), ())
