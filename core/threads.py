"""Spreading image work over the processor's cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def map_row_blocks(work: Callable[[int, int], T], rows: int, block_rows: int = 64) -> list[T]:
    """Call `work(first_row, end_row)` for every block, on threads; it should release the GIL.

    Plain threads, because numba's own pool aborts when two threads enter it at once.
    """
    blocks = [(top, min(top + block_rows, rows)) for top in range(0, rows, block_rows)]
    if len(blocks) <= 1:
        return [work(*block) for block in blocks]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16), "stokeslab-rows") as pool:
        return list(pool.map(lambda block: work(*block), blocks))
