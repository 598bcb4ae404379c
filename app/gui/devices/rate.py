"""How often something happens, for a figure beside a live view."""

from collections import deque

import numpy as np

NO_VALUE = "–"
RECENT_S = 4.0
PAUSE_S = 2.0


class Rate:
    """Goes by the times of the events, since a count for each second misreads a slow stream.

    One thread may `note` while another asks for `per_s`.
    """

    def __init__(self) -> None:
        self._times_s: deque[float] = deque(maxlen=64)

    def note(self, time_s: float) -> None:
        self._times_s.append(time_s)

    def clear(self) -> None:
        self._times_s.clear()

    def per_s(self, now_s: float) -> float | None:
        """None until there are enough events to tell, and 0 once they have stopped."""
        times_s = np.array(self._times_s.copy())
        if len(times_s) < 3:
            return None
        count = max(np.count_nonzero(times_s > times_s[-1] - RECENT_S), 4)
        gaps_s = np.sort(np.diff(times_s[-count:]))
        longest_usual_s = 3 * gaps_s[(len(gaps_s) - 1) // 2]
        if now_s - times_s[-1] > max(longest_usual_s, PAUSE_S):
            return 0.0
        if gaps_s[-1] > longest_usual_s:  # one pause, as for a shot, is not the stream's pace
            gaps_s = gaps_s[:-1]
        return 1 / max(float(gaps_s.mean()), 1e-3)


def rate_text(per_s: float | None) -> str:
    """A rate in words, which never rounds a slow one to 0."""
    if not per_s:
        return NO_VALUE if per_s is None else "paused"
    if per_s < 0.7:
        return f"one in {1 / per_s:.1f} s"
    return f"{per_s:.1f} a second" if per_s < 3 else f"{per_s:.0f} a second"
