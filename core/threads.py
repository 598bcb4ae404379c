"""Spreading image work over the processor's cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
T = TypeVar("T")
Other = TypeVar("Other")
MAX_THREADS = 16


def thread_count() -> int:
    """The cores that this process may use, which a cluster's scheduler may have limited."""
    allowed = getattr(os, "sched_getaffinity", None)
    return min(len(allowed(0)) if allowed else os.cpu_count() or 1, MAX_THREADS)


def map_on_threads(
    work: Callable[[Item], T], items: Sequence[Item], most_threads: int = MAX_THREADS
) -> list[T]:
    """Call `work` for every item, on a thread for each core; it should release the GIL.

    The caller's thread takes the first. After a failure no item is begun, and the error of the
    earliest is raised. Plain threads, because numba's pool aborts when two threads enter it.
    """
    count = min(thread_count(), most_threads, len(items))
    if count <= 1:
        return [work(item) for item in items]
    waiting, results = deque(range(count, len(items))), dict[int, T]()
    errors: dict[int, BaseException] = {}

    def work_from(index: int) -> None:
        while True:
            try:
                results[index] = work(items[index])
            except BaseException as error:
                errors[index] = error
                waiting.clear()
            try:
                index = waiting.popleft()
            except IndexError:
                return

    threads = [threading.Thread(None, work_from, "stokeslab-work", [n]) for n in range(1, count)]
    try:
        for thread in threads:
            thread.start()
        work_from(0)
    finally:
        waiting.clear()
        for thread in threads:
            if thread.ident:
                thread.join()
    if errors:
        try:
            raise errors[min(errors)]
        finally:
            errors.clear()  # or the error's frames would keep it, and their arrays, in a cycle
    return [results[index] for index in range(len(items))]


def side_by_side(first: Callable[[], T], second: Callable[[], Other]) -> tuple[T, Other]:
    """The results of two calls, made at once where there is a core for each."""
    calls: list[Callable[[], Any]] = [first, second]
    one, other = map_on_threads(lambda call: call(), calls)
    return one, other


def map_row_blocks(work: Callable[[int, int], T], rows: int, block_rows: int = 64) -> list[T]:
    """Call `work(first_row, end_row)` for every block of rows, by `map_on_threads`."""
    blocks = [(top, min(top + block_rows, rows)) for top in range(0, rows, block_rows)]
    return map_on_threads(lambda block: work(*block), blocks)
