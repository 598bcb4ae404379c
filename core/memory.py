"""Giving freed memory back to the system."""

import ctypes
import sys


def release_freed_memory() -> None:
    """For the end of a large step. glibc keeps what each thread has freed for that thread alone."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))
