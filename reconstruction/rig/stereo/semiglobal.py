"""Semi-global matching: the best label of each pixel, given that neighbours mostly agree.

Paths that run side by side are advanced together, each in a lane of the processor's vectors.
"""

import cv2
import numpy as np

from ....core.threads import map_row_blocks
from ..compiled import compiled

PATHS = 4
THREADED_COSTS = 2_000_000
"""A smaller cost volume is not worth threads."""
_LANES = 128
_UNREACHABLE = 16000


@compiled
def _add_paths(
    costs: np.ndarray,
    step: int,
    jumps: np.ndarray,
    strides: tuple[int, int],
    first: int,
    paths: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add the paths down and up the columns from `first` to `totals`.

    `strides` are the rows of `costs` from one pixel to the next, and from one label to the next.
    `paths` holds two pixels' rows in turn: a guard, the labels, a guard, their least and a jump.
    """
    length, count, lanes = len(jumps) - 1, paths.shape[1] - 4, paths.shape[2]
    for back in range(2):
        for row in range(count + 4):
            is_guard = row == 0 or row == count + 1
            for x in range(lanes):
                paths[0, row, x] = paths[1, row, x] = _UNREACHABLE if is_guard else 0
        for index in range(length):
            at = length - 1 - index if back else index
            before, after = paths[index & 1], paths[1 - (index & 1)]
            lowest, least, leap = before[count + 2], after[count + 2], after[count + 3]
            jump = jumps[at + back, first:]
            for x in range(lanes):
                leap[x], least[x] = lowest[x] + jump[x], _UNREACHABLE
            for label in range(count):
                row = at * strides[0] + label * strides[1]
                cost, total, path = costs[row, first:], totals[row, first:], after[label + 1]
                below, same, above = before[label], before[label + 1], before[label + 2]
                for x in range(lanes):
                    beside = np.int16(min(below[x], above[x]) + step)
                    path[x] = cost[x] + min(min(same[x], beside), leap[x]) - lowest[x]
                for x in range(lanes):
                    total[x] += path[x]
                    least[x] = min(least[x], path[x])


@compiled
def _choose(totals: np.ndarray, found: np.ndarray, chosen: np.ndarray, top: int, end: int) -> None:
    _, count, width = totals.shape
    best, lowest, rival = found[0], found[1], found[2]
    for y in range(top, end):
        for x in range(width):
            best[x], lowest[x], rival[x] = 0, _UNREACHABLE, _UNREACHABLE
        for label in range(count):
            total = totals[y, label]
            for x in range(width):
                best[x] = max(best[x], np.int16(label if total[x] < lowest[x] else 0))
                lowest[x] = min(lowest[x], total[x])
        for label in range(count):
            total = totals[y, label]
            for x in range(width):
                is_near = np.uint16(label + 2 - best[x]) <= np.uint16(4)
                rival[x] = min(rival[x], max(total[x], np.int16(_UNREACHABLE if is_near else 0)))
        for x in range(width):
            at, offset = best[x], np.float32(0)
            if 0 < at < count - 1:
                below, above = totals[y, at - 1, x] - lowest[x], totals[y, at + 1, x] - lowest[x]
                offset = np.float32(below - above) / np.float32(2 * max(below + above, 1))
            chosen[0, y, x], chosen[1, y, x], chosen[2, y, x] = at + offset, lowest[x], rival[x]


def best_labels(
    costs: np.ndarray, step: int, row_jumps: np.ndarray, column_jumps: np.ndarray
) -> np.ndarray:
    """(3, H, W): the sub-pixel label, its summed cost, and that of the best distant rival.

    `costs` is (H, labels, W) uint8. A change of one label costs `step`; a larger one costs what
    the (H, W + 1) and (H + 1, W) jumps give for the border that it crosses.
    """
    height, count, width = costs.shape
    totals, chosen = np.empty(costs.shape, np.int16), np.empty((3, height, width), np.float32)
    lanes = _LANES if costs.size > THREADED_COSTS else max(height, width)

    def along_rows(top: int, end: int) -> None:
        # Whole vectors, since the lanes that are left over would take as long as the rest.
        size, spare = end - top, (top - end) % 32
        turned, jumps = (
            cv2.transpose(cv2.copyMakeBorder(part, 0, spare, 0, 0, cv2.BORDER_REPLICATE))
            for part in (costs[top:end].reshape(size, -1), row_jumps[top:end])
        )
        sums = np.zeros(turned.shape, np.int16)
        paths = np.empty((2, count + 4, size + spare), np.int16)
        _add_paths(turned, step, jumps, (1, width), 0, paths, sums)
        cv2.transpose(sums[:, :size], totals[top:end].reshape(size, -1))

    def along_columns(left: int, end: int) -> None:
        own, sums = costs.reshape(-1, width), totals.reshape(-1, width)
        paths = np.empty((2, count + 4, end - left), np.int16)
        _add_paths(own, step, column_jumps, (count, 1), left, paths, sums)

    def choose(top: int, end: int) -> None:
        _choose(totals, np.empty((3, width), np.int16), chosen, top, end)

    map_row_blocks(along_rows, height, lanes)
    map_row_blocks(along_columns, width, 2 * lanes)
    map_row_blocks(choose, height, lanes)
    return chosen
