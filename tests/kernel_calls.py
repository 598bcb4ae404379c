"""Which kernels Python calls, with which types, and on which threads."""

import contextlib
import threading

import pytest
from numba.core.registry import CPUDispatcher

from stokeslab.app.kernels import listed_kernels
from stokeslab.core.compiling import Kernel


@contextlib.contextmanager
def recording_calls():
    """Yields the threads that have called each variant, in the order of first calls."""
    calls = {}

    def call(kernel, *arguments):
        variant = kernel.variant(map(kernel.typeof_pyval, arguments))
        calls.setdefault(variant, set()).add(threading.current_thread())
        return CPUDispatcher.__call__(kernel, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Kernel, "__call__", call, raising=False)
        yield calls


def listed_for(*uses):
    return [variant for use in uses for variant in listed_kernels()[use]]


def lines_lacking(variants, among):
    """Those of `variants` that are not `among` the others, as app/kernels.txt writes them."""
    return [" ".join(one).removeprefix("stokeslab.") for one in variants if one not in among]
