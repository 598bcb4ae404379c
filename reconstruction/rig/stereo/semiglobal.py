"""Semi-global matching: the best label of each pixel, given that neighbours mostly agree."""

from functools import partial

import numpy as np

from ....core.threads import map_row_blocks
from ..compiled import compiled

PATHS = 4
_UNREACHABLE = 16000


@compiled
def _advance(
    before: np.ndarray, cost: np.ndarray, after: np.ndarray, total: np.ndarray, step: int, jump: int
) -> None:
    """Advance a path by one pixel. `before` and `after` hold guard, costs, guard and minimum."""
    count = len(cost)
    lowest = before[count + 2]
    climb, leap, least = np.int16(step), np.int16(lowest + jump), np.int16(_UNREACHABLE)
    for label in range(count):
        beside = np.int16(min(before[label], before[label + 2]) + climb)
        value = np.int16(cost[label] + min(min(before[label + 1], beside), leap) - lowest)
        after[label + 1] = value
        total[label] += value
        least = min(least, value)
    after[count + 2] = least


@compiled
def _restart(paths: np.ndarray) -> None:
    paths[:] = 0
    paths[:, :, 0] = _UNREACHABLE
    paths[:, :, -2] = _UNREACHABLE


@compiled
def _along_rows(
    costs: np.ndarray, step: int, jumps: np.ndarray, totals: np.ndarray, top: int, end: int
) -> None:
    _, width, count = costs.shape
    paths = np.empty((2, 1, count + 3), np.int16)
    for y in range(top, end):
        for back in range(2):
            _restart(paths)
            for index in range(width):
                x = width - 1 - index if back else index
                before, after = paths[index & 1, 0], paths[1 - (index & 1), 0]
                _advance(before, costs[y, x], after, totals[y, x], step, jumps[y, x + back])


@compiled
def _along_columns(
    costs: np.ndarray, step: int, jumps: np.ndarray, totals: np.ndarray, left: int, end: int
) -> None:
    height, _, count = costs.shape
    paths = np.empty((2, end - left, count + 3), np.int16)
    for back in range(2):
        _restart(paths)
        for index in range(height):
            y = height - 1 - index if back else index
            for x in range(left, end):
                before, after = paths[index & 1, x - left], paths[1 - (index & 1), x - left]
                _advance(before, costs[y, x], after, totals[y, x], step, jumps[y + back, x])


@compiled
def _choose(totals: np.ndarray, chosen: np.ndarray, top: int, end: int) -> None:
    _, width, count = totals.shape
    for y in range(top, end):
        for x in range(width):
            total, key = totals[y, x], np.int32(2**30)
            for label in range(count):
                key = min(key, np.int32((total[label] << 12) | label))
            best, lowest, rival = key & 4095, key >> 12, np.int16(_UNREACHABLE)
            for label in range(count):
                rival = min(rival, total[label] if abs(label - best) > 2 else rival)
            offset = 0.0
            if 0 < best < count - 1:
                below, above = total[best - 1] - lowest, total[best + 1] - lowest
                offset = 0.5 * (below - above) / max(below + above, 1)
            chosen[0, y, x], chosen[1, y, x], chosen[2, y, x] = best + offset, lowest, rival


def best_labels(
    costs: np.ndarray, step: int, row_jumps: np.ndarray, column_jumps: np.ndarray
) -> np.ndarray:
    """(3, H, W): the sub-pixel label, its summed cost, and that of the best distant rival.

    `costs` is (H, W, labels) uint8. A change of one label costs `step`; a larger one costs what
    the (H, W + 1) and (H + 1, W) jumps give for the border that it crosses.
    """
    height, width, _ = costs.shape
    totals, chosen = np.zeros(costs.shape, np.int16), np.empty((3, height, width), np.float32)

    def finish(top: int, end: int) -> None:
        _along_rows(costs, step, row_jumps, totals, top, end)
        _choose(totals, chosen, top, end)

    map_row_blocks(partial(_along_columns, costs, step, column_jumps, totals), width)
    map_row_blocks(finish, height, 32)
    return chosen
