"""Asking a person to turn the mount, and seeing from the image whether they have."""

from collections.abc import Callable, Sequence

import numpy as np

from ...calibration.polarizers.turn import frame_cells
from ...core.angles import count_orientations
from ...core.errors import CancelledError, InputError
from ...core.frames import AngleFrame, Exposure, SensorFormat
from ...reconstruction.polarization import design_matrix
from ..bench import Bench
from ..hooks import Hooks, Prompt
from .cells import coarser, gain_between, look_alike
from .comparisons import REMOVED_RATIO

MAX_ASKS = 5
RESETTING_DEG = 3.0
"""How far apart two settings of one angle may lie."""
REMEMBERED_ANGLES = 12
NOT_TURNED = "The image is as it was at {:g}°, so the polarizer has not turned."
MAYBE_NOT_TURNED = (
    "The image is as it was at {:g}°. Is the polarizer fitted, and was it turned? If so, the "
    "scene is hardly polarized: just confirm."
)


def require_someone_to_turn(bench: Bench, hooks: Hooks) -> None:
    rotator = bench.rotator
    if rotator.is_turned_by_hand and not (hooks.ask or rotator.info.simulated):
        raise InputError(
            "This mount needs someone to turn it.", "Attend the bench, or use a motor."
        )


class HandTurning:
    """One procedure's turns. Its first angle is always asked for, since nothing reads the scale."""

    def __init__(self, bench: Bench, sensor: SensorFormat) -> None:
        self._bench, self._sensor = bench, sensor
        self._standing_deg: float | None = None
        self._rates: dict[float, np.ndarray] = {}  # cells per µs at gain 1, by angle, oldest first
        self._may_be_unpolarized = False
        self.fittings = 0
        """How often a missing polarizer was fitted when the image was doubted."""

    def take_at(self, angle_deg: float, hooks: Hooks, take: Callable[[], AngleFrame]) -> AngleFrame:
        """Have the mount turned, `take` the frame, and ask again if that shows no turn."""
        complaint, from_deg = "", self._standing_deg
        for _ in range(MAX_ASKS):
            if angle_deg != from_deg:
                self._ask(Prompt("turn", complaint, angle_deg=angle_deg), hooks)
            taken = take()
            dose_us = _dose_us(taken.frame.exposure)
            cells = frame_cells(taken.frame.pixels, self._sensor)
            if from_deg in self._rates:
                complaint = self._doubt(cells, dose_us, from_deg, angle_deg, complaint)
            if not complaint:
                self._standing_deg = angle_deg
                self._rates.pop(angle_deg, None)
                older = list(self._rates.items())[1 - REMEMBERED_ANGLES :]
                self._rates = dict([*older, (angle_deg, cells / dose_us)])
                return taken
        raise InputError(complaint, "Fit the polarizer, tighten it in its mount, and go on.")

    def seen_at(self, angles_deg: Sequence[float]) -> np.ndarray | None:
        """(T, h, w) `frame_cells` at the present exposure, if all these angles have been seen."""
        if not all(angle_deg in self._rates for angle_deg in angles_deg):
            return None
        rates = np.stack([self._rates[angle_deg] for angle_deg in angles_deg])
        return rates * _dose_us(self._bench.camera.exposure)

    def forget(self) -> None:
        """The scene or the polarizer may have been touched, so earlier frames say nothing."""
        self._rates = {}

    def _ask(self, prompt: Prompt, hooks: Hooks) -> None:
        require_someone_to_turn(self._bench, hooks)
        self._standing_deg = None
        if hooks.ask and not hooks.ask(prompt):
            raise CancelledError

    def _doubt(
        self, cells: np.ndarray, dose_us: float, from_deg: float, to_deg: float, doubted: str
    ) -> str:
        """Why the frame does not seem to be of the new angle; empty if it may well be."""
        if count_orientations((from_deg, to_deg)) == 1:
            return ""
        shape = self._bench.camera.region.shape
        now, before = coarser(cells), coarser(self._rates[from_deg]) * dose_us
        change = self._expected_change(from_deg, to_deg)
        if not look_alike(now, before, shape):
            if doubted and change is None and gain_between(now, before) < 1 / REMOVED_RATIO:
                self.fittings += 1
                self.forget()
            return ""
        if change is not None:
            # Had the mount been turned, taking half of the change back would show even less.
            would_show = not look_alike(now - change * dose_us / 2, before, shape)
            return NOT_TURNED.format(from_deg) if would_show else ""
        self._may_be_unpolarized |= bool(doubted)
        return "" if self._may_be_unpolarized else MAYBE_NOT_TURNED.format(from_deg)

    def _expected_change(self, from_deg: float, to_deg: float) -> np.ndarray | None:
        """In the coarser cells' rates, by the curve through the angles so far; None before that."""
        if count_orientations(angles_deg := list(self._rates)) < 3:
            return None
        start, end = design_matrix(np.array([from_deg, to_deg]))
        weights = (end - start) @ np.linalg.pinv(design_matrix(np.array(angles_deg)))
        return coarser(np.tensordot(weights, np.stack(list(self._rates.values())), 1))


def _dose_us(exposure: Exposure) -> float:
    return exposure.exposure_us * exposure.gain
