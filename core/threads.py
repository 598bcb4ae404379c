"""Spreading image work over the processor's cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
T = TypeVar("T")
MAX_THREADS = 16


def thread_count() -> int:
    """The cores that this process may use, which a cluster's scheduler may have limited."""
    allowed = getattr(os, "sched_getaffinity", None)
    return min(len(allowed(0)) if allowed else os.cpu_count() or 1, MAX_THREADS)


def map_on_threads(work: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
    """Call `work` for every item, on a thread for each core; it should release the GIL.

    Plain threads, because numba's own pool aborts when two threads enter it at once.
    """
    if len(items) <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(thread_count(), "stokeslab-work") as pool:
        return list(pool.map(work, items))


def map_row_blocks(work: Callable[[int, int], T], rows: int, block_rows: int = 64) -> list[T]:
    """Call `work(first_row, end_row)` for every block of rows, by `map_on_threads`."""
    blocks = [(top, min(top + block_rows, rows)) for top in range(0, rows, block_rows)]
    return map_on_threads(lambda block: work(*block), blocks)
