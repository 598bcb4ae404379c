"""Compiling inner loops with Numba, and where their machine code is kept."""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.core.config
import platformdirs

from .kernel_loading import KernelCache

Loop = TypeVar("Loop", bound=Callable[..., Any])
_numba_config: Any = numba.core.config


def kernel(**options: Any) -> Callable[[Loop], Loop]:
    """Decorator that compiles a loop to run without the GIL. `options` are `numba.njit`'s."""

    def compile_loop(loop: Loop) -> Loop:
        # Numba's own choice is beside the source, where its files outlive an uninstall and then
        # shadow the next install. The setting is put back for the user's own Numba code.
        chosen = _numba_config.CACHE_DIR
        _numba_config.CACHE_DIR = folder = chosen or _cache_folder()
        try:
            compiled: Any = numba.njit(nogil=True, **options)(loop)
            if folder:
                compiled._cache = KernelCache(loop)
            return cast(Loop, compiled)
        finally:
            _numba_config.CACHE_DIR = chosen

    return compile_loop


@cache
def _cache_folder() -> str:
    """The user's folder for machine code. Empty if it cannot be written: each run then compiles."""
    folder = Path(platformdirs.user_cache_dir("stokeslab", appauthor=False), "kernels")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return ""
    return str(folder)
