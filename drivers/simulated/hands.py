"""The simulated hand: the operator who moves the polarizer and the targets of a simulated world."""

import cv2
import numpy as np

from ...core.control import NO_CONTROL, RunControl
from ...core.operator import Operator, PolarizerAction, StandIn, Target
from .bench import SimulatedBench, SimulatedWorld
from .rig import SimulatedRig
from .scene import FILM_DOLP, Scene
from .targets import Film, card_scene, even_scene

CHANGER = "simulated"
"""The `operator.driver` that gives a simulated bench a polarizer changer."""
INK, PAPER = 0.04, 0.8
MOUNTING_DEG = 0.9
"""How crookedly the hand tapes the film to the board."""
FILM_TURNS_DEG = (5, 50, 95, 140, 25, 70, 115)
# Where the board is held, as shares of the distance, and how it is tilted.
BOARD_POSES = (
    (0, 0, 0, 0), (-1, 1, 25, 20), (1, 1, 25, -20), (1, -1, -25, -20), (-1, -1, -25, 20),
    (0, 0, 38, 0), (0, 0, -38, 0), (-1, 0, 0, -38), (1, 0, 0, 38), (0, 1, -28, -25),
    (0, -1, 28, 25), (-1, 1, -20, -20), (1, -1, 20, 20), (1, 1, -20, 30), (-1, -1, 20, -30),
)  # fmt: skip


class SimulatedChanger(Operator):
    """Like a lab's own device, it moves the polarizer though a person is there."""

    moves_polarizer = True
    film_dolp = FILM_DOLP

    def __init__(self, world: SimulatedWorld) -> None:
        self._world = world
        self._usual: Scene | None = None

    def move_polarizer(
        self, action: PolarizerAction, complaint: str = "", control: RunControl = NO_CONTROL
    ) -> bool:
        self._world.polarizer_fitted = action != "remove"
        return True

    def begin_sweep(self, frames_done: int, frames_planned: int) -> None:
        if self._world.script:
            self._world.script.start(frames_done, frames_planned)

    def show(self, target: Target, control: RunControl = NO_CONTROL) -> None:
        world, scene = self._world, self._usual
        if isinstance(world, SimulatedRig):
            world.capped, stage = set(target.capped), world
            wanted = _rig_scene(target, max(world.whole.width_px // 8, 40))
        else:
            assert isinstance(world, SimulatedBench)
            world.capped, stage = target.kind == "caps", world.sensor
            wanted = _sweep_scene(target)
        if wanted:
            self._usual, stage.scene = scene or stage.scene, wanted
        elif scene:
            self._usual, stage.scene = None, scene


class SimulatedHand(SimulatedChanger, StandIn):
    """Leaves the polarizer to a person, if there is one."""


def _sweep_scene(target: Target) -> Scene | None:
    if target.kind == "film":
        paper, film = np.full((2, 2), PAPER), Film((0, 0), 0.2, 0)
        return card_scene(paper, (0.34, 0.24), turn_deg=(0, 0, target.tilt_deg), films=[film])
    return even_scene() if target.kind == "card" else None


def _rig_scene(target: Target, detail_px: int) -> Scene | None:
    if target.draw is None:
        return even_scene() if target.kind == "card" else None
    drawing, (width_m, height_m) = target.draw(detail_px), target.size_m
    if target.kind == "chart":
        return card_scene(drawing, target.size_m, (0, 0, 3 * width_m), (4, -5, 2))
    if target.kind == "board":
        across, up, *tilt_deg = BOARD_POSES[target.pose % len(BOARD_POSES)]
        random = np.random.default_rng(target.pose)
        distance_m = width_m * random.uniform(2.0, 2.5)
        centre_m = distance_m * np.array([0.13 * across, 0.1 * up, 1])
        turn_deg, films = (*tilt_deg, random.uniform(-20, 20)), []
    else:
        centre_m = np.array([0, 0, 2.6 * width_m])
        turn_deg = (3, -4, FILM_TURNS_DEG[target.pose % len(FILM_TURNS_DEG)])
        mounting_deg = -MOUNTING_DEG if target.flipped else MOUNTING_DEG
        films = [Film((0, -0.5 * height_m - 0.09 * width_m), 0.16 * width_m, mounting_deg)]
    sheet = np.pad(drawing / 255, round(0.18 * drawing.shape[1]), constant_values=1)
    picture = cv2.GaussianBlur(INK + (PAPER - INK) * sheet, (0, 0), 1)
    sheet_height_m, sheet_width_m = (size * width_m / drawing.shape[1] for size in sheet.shape)
    return card_scene(picture, (sheet_width_m, sheet_height_m), centre_m.tolist(), turn_deg, films)
