"""Watching the live image for the polarizer's removal or return, so that no key is needed.

The mount stands still meanwhile, since a hand may be on it.
"""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from ...core.angles import count_orientations
from ...core.errors import DeviceError
from ...core.operator import PolarizerAction
from ...reconstruction.polarization import design_matrix
from ...storage.capture_reader import Capture
from ..bench import MiddleCamera
from ..exposure import whole_mains_periods
from ..hooks import Prompt
from ..operators import Operators
from .cells import FLOOR, gain_between, look_alike, watched_cells
from .stepper import Stepper

LOOK_INTERVAL_S = 0.1
LEAST_LOOKS = 3
STEADY_OUT_S = 1.0
STEADY_IN_S = 2.0
"""Longer than the pause between two turns of the fingers."""
STEADY_BLIND_S = 4.0
"""Where nothing is polarized, the image cannot show that the polarizer is still turning."""
OUT_GAINS = 1.85, 5.0
"""A polarizer passes at most half of the light, on average over its angles."""
IN_GAINS = 0.85, 1.1
MISFIT_SHARE = 0.01
LEFT_POLARIZED = 0.05
REFERENCE_FRAMES = 6


def edge_heights(level: np.ndarray) -> np.ndarray:
    """How much the level varies around each cell, and so what a slight shift may change."""
    return cv2.morphologyEx(np.nan_to_num(level, nan=1), cv2.MORPH_GRADIENT, np.ones((3, 3)))


def _mean_level(cells: np.ndarray) -> float:
    return float(np.nan_to_num(cells, nan=1).mean())


class SweptScene:
    """A sweep's scene in cells, and what it looks like without the polarizer or behind it."""

    def __init__(self, capture: Capture) -> None:
        order = np.argsort(capture.reached_deg % 180)
        chosen = order[np.unique(np.arange(REFERENCE_FRAMES) * len(order) // REFERENCE_FRAMES)]
        sensor = capture.header.sensor
        cells = np.stack([watched_cells(capture.read_frame(int(at)), sensor) for at in chosen])
        inverse = np.linalg.pinv(design_matrix(capture.reached_deg[chosen]))
        self._level, *self._waves = np.einsum("kt,thw->khw", inverse, cells)
        self._allowed = 0.12 * self._level + 0.2 * edge_heights(self._level) + FLOOR
        self._polarized = np.hypot(*self._waves) > 0.15 * self._level + FLOOR

    @property
    def shows_turning(self) -> bool:
        return bool(np.count_nonzero(self._polarized) >= 3)

    def is_bare_in(self, cells: np.ndarray) -> bool:
        """Whether all of the scene is seen, and none of it through the polarizer."""
        gain = gain_between(cells, self._level)
        if not OUT_GAINS[0] <= gain <= OUT_GAINS[1]:
            return False
        is_whole = self._misfit_share(cells / gain, self._level) <= MISFIT_SHARE
        return is_whole and not self._is_still_polarized(cells / gain)

    def is_filtered_in(self, cells: np.ndarray) -> bool:
        """Whether all of the scene is seen through the polarizer, at any angle."""
        cosine, sine = self._waves
        for double in np.radians(np.arange(0, 360, 6)):
            expected = self._level + cosine * np.cos(double) + sine * np.sin(double)
            gain = gain_between(cells, expected)
            is_as_bright = IN_GAINS[0] <= gain <= IN_GAINS[1]
            if is_as_bright and self._misfit_share(cells / gain, expected) <= MISFIT_SHARE:
                return True
        return False

    def brightness_of(self, cells: np.ndarray) -> float:
        """How many times as bright the image is as the sweep, wherever the polarizer stands."""
        if self.is_filtered_in(cells):
            return 1.0
        gain = gain_between(np.nan_to_num(cells, nan=2), self._level)  # what clips is bright
        return gain if math.isfinite(gain) else 1.0

    def _misfit_share(self, cells: np.ndarray, expected: np.ndarray) -> float:
        # A cell that clips where the scene is dim holds something else, such as a lit hand.
        is_glaring = np.isnan(cells) & (expected + 5 * self._allowed < 0.4)
        misfit = (np.abs(cells - expected) > self._allowed) | is_glaring
        return np.count_nonzero(misfit) / max(np.count_nonzero(np.isfinite(expected)), 1)

    def _is_still_polarized(self, cells: np.ndarray) -> bool:
        """Near the lens a polarizer is so blurred that one half out dims the image evenly."""
        usable = self._polarized & np.isfinite(cells)
        if np.count_nonzero(usable) < 4:
            return False
        rows = np.stack([(wave / self._allowed)[usable] for wave in self._waves], 1)
        gap = ((cells - self._level) / self._allowed)[usable]
        explained = rows @ np.linalg.lstsq(rows, gap, rcond=0.05)[0]
        size = np.linalg.norm(explained)
        least = LEFT_POLARIZED * np.linalg.norm(rows) / math.sqrt(2)
        return bool(size > max(least, 4 * np.std(gap - explained)))


class PolarizerWatch:
    """Asks for one move of the polarizer, with prompts that can `look` whether it has been made.

    The image is judged against `capture`, or else against how it was without the polarizer.
    """

    def __init__(
        self, stepper: Stepper, action: PolarizerAction, capture: Capture | None = None
    ) -> None:
        self._stepper, self._capture = stepper, capture
        self._action: PolarizerAction = action
        self._locked = stepper.bench.camera.exposure
        self._bare: np.ndarray | None = None
        self._anchor: np.ndarray | None = None  # the first image of the present steady spell
        self._total: np.ndarray = np.empty(0)
        self._looks, self._since_s = 0, 0.0
        self._has_fired = False  # a spell that proved wrong must not answer the next prompt too

    def ask(self, complaint: str = "") -> bool:
        """Have the move made; False if it is skipped."""
        stepper, hooks = self._stepper, self._stepper.hooks
        if (ask := hooks.ask) and self._can_tell():

            def ask_watching(prompt: Prompt) -> bool:
                return ask(replace(prompt, look=self.look))

            hooks = replace(hooks, ask=ask_watching)
        with self._keeping_exposure():
            return Operators(stepper.bench.operator, hooks).move_polarizer(self._action, complaint)

    def look(self) -> bool:
        """Take a frame, and return whether the move has now shown for long enough."""
        clock, control = self._stepper.bench.clock, self._stepper.hooks.control
        start_s = clock.now_s()
        self._follow(self._take_cells(), start_s)
        is_due = self._looks >= LEAST_LOOKS and start_s - self._since_s >= self._steady_s
        if is_due and not self._has_fired and self._shows_move(self._total / self._looks):
            self._has_fired = True
            return True
        clock.sleep(start_s + LOOK_INTERVAL_S - clock.now_s(), control)
        return False

    def brightness(self) -> float | None:
        """The image's brightness over the sweep's, from one frame; None if that is too short."""
        if not (self._can_tell() and self._scene):
            return None
        with self._keeping_exposure():
            return self._scene.brightness_of(self._take_cells())

    def _can_tell(self) -> bool:
        if self._capture is None:
            return self._action != "remove"
        return count_orientations(self._capture.reached_deg.tolist()) >= 3

    @cached_property
    def _scene(self) -> SweptScene | None:
        return SweptScene(self._capture) if self._capture else None

    @property
    def _steady_s(self) -> float:
        if self._action == "remove":
            return STEADY_OUT_S
        return STEADY_IN_S if not self._scene or self._scene.shows_turning else STEADY_BLIND_S

    @contextlib.contextmanager
    def _keeping_exposure(self) -> Iterator[None]:
        camera = self._stepper.bench.camera

        def restore() -> None:
            if camera.exposure != self._locked:
                camera.set_exposure(self._locked)

        try:
            yield
        except BaseException:
            with contextlib.suppress(DeviceError):  # the first failure is the one to report
                restore()
            raise
        restore()

    def _take_cells(self) -> np.ndarray:
        """Cells as the locked exposure would give them. The bare scene would clip at that."""
        stepper, camera, locked = self._stepper, self._stepper.bench.camera, self._locked
        if self._action == "remove" and camera.exposure == locked:
            time_us = whole_mains_periods(locked.exposure_us / 2, stepper.settings.sweep.mains_hz)
            camera.set_exposure(locked.model_copy(update={"exposure_us": time_us}))
        frame = stepper.take()
        if isinstance(camera, MiddleCamera) and camera.newest_set:
            stepper.hooks.on_set(camera.newest_set)
        scale = locked.exposure_us / camera.exposure.exposure_us
        return watched_cells(frame.pixels, stepper.sensor) * scale

    def _follow(self, cells: np.ndarray, now_s: float) -> None:
        if self._bare is None or _mean_level(cells) > 1.2 * _mean_level(self._bare):
            self._bare = cells
        # The shortened exposure may let the mains' flicker through.
        flicker, shape = (
            0.2 if self._action == "remove" else 0.05,
            self._stepper.bench.camera.region.shape,
        )
        if self._anchor is not None and look_alike(cells, self._anchor, shape, flicker):
            self._total, self._looks = self._total + cells, self._looks + 1
        else:
            self._anchor = self._total = cells
            self._looks, self._since_s, self._has_fired = 1, now_s, False

    def _shows_move(self, cells: np.ndarray) -> bool:
        if scene := self._scene:
            return (scene.is_bare_in if self._action == "remove" else scene.is_filtered_in)(cells)
        assert self._bare is not None
        lit = self._bare > 4 * FLOOR
        uncovered = np.count_nonzero(cells[lit] > 0.93 * self._bare[lit])
        is_dimmed = 0.2 <= gain_between(cells, self._bare) <= 0.55
        return bool(is_dimmed and uncovered <= 2 * MISFIT_SHARE * np.count_nonzero(lit))
