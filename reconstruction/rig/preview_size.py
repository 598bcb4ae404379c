"""The width of the live maps, which follows the time that they take to make."""

import contextlib
import statistics
from collections import deque
from collections.abc import Iterator

from ...core.control import Clock
from ...core.threads import thread_count

WIDTHS_PX = (256, 341, 409, 512, 682, 1024)
"""Whole numbers of Bayer cells to a pixel, on a sensor 4096 px wide."""
USUAL_WIDTH_PX = 512
LONGEST_S = 0.065
"""Slower maps miss the next set of the quickest stream, which then waits its turn."""
HEADROOM = 0.7
"""Maps wider than usual are tried if they should take less than this share of the longest time."""
RECENT_MAPS = 7
FIRST_WAIT_S, LONGEST_WAIT_S = 1.0, 256.0
"""How long a width that was too slow is not tried. The wait doubles if it soon fails again."""


class PreviewSize:
    """Shrinks the maps rather than fall behind, and widens them where cores are to spare.

    Two cores serve the cameras, the window and the usual maps. Every two more allow a wider step.
    """

    def __init__(self, clock: Clock | None = None, cores: int | None = None) -> None:
        self._clock = clock or Clock()
        self._step = WIDTHS_PX.index(USUAL_WIDTH_PX)
        self._top = min(self._step + ((cores or thread_count()) - 1) // 2, len(WIDTHS_PX) - 1)
        self._recent_s: deque[float] = deque(maxlen=RECENT_MAPS)
        self._wait_s = FIRST_WAIT_S
        self._widened_s = self._shrunk_s = -LONGEST_WAIT_S

    @contextlib.contextmanager
    def timed(self) -> Iterator[int]:
        """Gives the width for one set's maps, and notes how long they take."""
        start_s = self._clock.now_s()
        yield WIDTHS_PX[self._step]
        now_s = self._clock.now_s()
        self._recent_s.append(now_s - start_s)
        # By most of the recent maps, since one may have waited for compiling or for a search.
        if sum(taken_s > LONGEST_S for taken_s in self._recent_s) > RECENT_MAPS // 2:
            self._shrink(now_s)
        elif len(self._recent_s) == RECENT_MAPS and now_s > self._shrunk_s + self._wait_s:
            self._widen(now_s)

    def _shrink(self, now_s: float) -> None:
        if self._step == 0:
            return
        if self._widened_s >= self._shrunk_s:  # not just one more step down
            soon = now_s < self._widened_s + self._wait_s
            self._wait_s = min(2 * self._wait_s, LONGEST_WAIT_S) if soon else FIRST_WAIT_S
        self._step, self._shrunk_s = self._step - 1, now_s
        self._recent_s.clear()

    def _widen(self, now_s: float) -> None:
        if self._step == self._top:
            return
        # Binning takes as long at any width, so the area overstates the growth.
        growth = (WIDTHS_PX[self._step + 1] / WIDTHS_PX[self._step]) ** 2
        share = 1 if WIDTHS_PX[self._step] < USUAL_WIDTH_PX else HEADROOM
        if growth * statistics.median(self._recent_s) < share * LONGEST_S:
            self._step, self._widened_s = self._step + 1, now_s
            self._recent_s.clear()
