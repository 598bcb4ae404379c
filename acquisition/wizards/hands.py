"""Who places the targets: on real devices the operator does, and on simulated ones this."""

import cv2
import numpy as np

from ...calibration.geometry.board import Board, board_image
from ...calibration.photometry.chart import CHART_SIZE_M, chart_picture
from ...core.rig import Role
from ...drivers.simulated.bench import SimulatedBench
from ...drivers.simulated.rig import SimulatedRig
from ...drivers.simulated.scene import Scene
from ...drivers.simulated.targets import Film, card_scene, even_scene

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


class RigHand:
    """Without a simulated rig it does nothing."""

    def __init__(self, world: SimulatedRig | None) -> None:
        self.world = world
        self._usual: Scene | None = None

    def cap(self, *roles: Role) -> None:
        if self.world:
            self.world.capped = set(roles)

    def show(self, scene: Scene) -> None:
        if self.world:
            self._usual, self.world.scene = self._usual or self.world.scene, scene

    def clear(self) -> None:
        self.cap()
        if self.world and self._usual:
            self.world.scene, self._usual = self._usual, None

    def show_card(self) -> None:
        self.show(even_scene())

    def show_chart(self) -> None:
        if self.world:
            self.show(
                card_scene(chart_picture(), CHART_SIZE_M, (0, 0, 3 * CHART_SIZE_M[0]), (4, -5, 2))
            )

    def show_board(self, board: Board, number: int) -> None:
        across, up, *tilt_deg = BOARD_POSES[number % len(BOARD_POSES)]
        random = np.random.default_rng(number)
        distance_m = board.size_m[0] * random.uniform(2.0, 2.5)
        centre_m = distance_m * np.array([0.13 * across, 0.1 * up, 1])
        self._show_board(board, centre_m, (*tilt_deg, random.uniform(-20, 20)), [])

    def show_film(self, board: Board, number: int, flipped: bool) -> None:
        width_m, height_m = board.size_m
        film = Film(
            (0, -0.5 * height_m - 0.09 * width_m), 0.16 * width_m, MOUNTING_DEG * (1 - 2 * flipped)
        )
        turn_deg = (3, -4, FILM_TURNS_DEG[number % len(FILM_TURNS_DEG)])
        self._show_board(board, np.array([0, 0, 2.6 * width_m]), turn_deg, [film])

    def _show_board(
        self, board: Board, centre_m: np.ndarray, turn_deg: tuple[float, ...], films: list[Film]
    ) -> None:
        if self.world is None:
            return
        squares = board_image(board, max(self.world.whole.width_px // 8, 40))
        margin_px = round(0.18 * squares.shape[1])
        sheet = np.pad(squares / 255, margin_px, constant_values=1)
        picture = cv2.GaussianBlur(INK + (PAPER - INK) * sheet, (0, 0), 1)
        height_m, width_m = (size * board.size_m[0] / squares.shape[1] for size in sheet.shape)
        self.show(card_scene(picture, (width_m, height_m), centre_m.tolist(), turn_deg, films))


class SweepHand:
    """Without a simulated bench it does nothing."""

    def __init__(self, world: SimulatedBench | None) -> None:
        self.world = world
        self._usual: Scene | None = None

    def cap(self, capped: bool = True) -> None:
        if self.world:
            self.world.capped = capped

    def show(self, scene: Scene) -> None:
        if self.world:
            self._usual, self.world.sensor.scene = self._usual or self.world.sensor.scene, scene

    def clear(self) -> None:
        self.cap(False)
        if self.world and self._usual:
            self.world.sensor.scene, self._usual = self._usual, None

    def show_card(self) -> None:
        self.show(even_scene())

    def show_film(self, tilt_deg: float) -> None:
        paper, film = np.full((2, 2), PAPER), Film((0, 0), 0.2, 0)
        self.show(card_scene(paper, (0.34, 0.24), turn_deg=(0, 0, tilt_deg), films=[film]))
