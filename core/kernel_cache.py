"""A kernel's stored machine code."""

import contextlib
import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numba.core.config
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime.nrt import rtsys
from numba.core.serialize import dumps

from .compiling_ahead import Compilers, cache_folder

_numba_config: Any = numba.core.config
_DIGEST_LETTERS = 12


class KernelCache(NullCache):
    """One file for each signature, which appears whole or not at all.

    Numba's own cache has an index beside its files. A process that is ended between the two, or
    two that write at once, can make it name the wrong code.
    """

    def __init__(self, loop: Callable[..., Any]) -> None:
        self._name = f"{loop.__module__.rpartition('.')[2]}.{loop.__name__}"
        self._folder: Path | None = None
        self._version = _digest(loop.__module__.encode())
        # Numba's own choice is beside the source, where its files outlive an uninstall and then
        # shadow the next install. The setting is put back for the user's own Numba code.
        chosen = _numba_config.CACHE_DIR
        if folder := chosen or cache_folder():
            _numba_config.CACHE_DIR = str(folder)
            try:
                locator = CompileResultCacheImpl(loop).locator
            finally:
                _numba_config.CACHE_DIR = chosen
            self._folder = Path(locator.get_cache_path())
            self._version = _digest(repr((locator.get_source_stamp(), numba.__version__)).encode())

    def holds(self, sig: Any, target_context: Any) -> bool:
        with contextlib.suppress(OSError):
            return bool((path := self._path(sig, target_context)) and path.exists())
        return False

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """None unless sound code is stored.

        Numba's own cache first imports all that could be compiled, which takes half a second.
        Stored code needs only the runtime that allocates arrays.
        """
        rtsys.initialize(target_context)
        with contextlib.suppress(OSError):
            if path := self._path(sig, target_context):
                digest, _, content = path.read_bytes().partition(b"\n")
                if digest == _digest(content).encode():
                    return CompileResult._rebuild(target_context, *pickle.loads(content))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        """A failure only makes the next run compile again, so it is not reported."""
        path = self._path(sig, cres.target_context)
        if path is None or cres.library.has_dynamic_globals:  # addresses hold in one process only
            return
        content = dumps(cres._reduce())
        temporary = path.with_suffix(f".{uuid.uuid4().hex[:8]}")
        with contextlib.suppress(OSError):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                temporary.write_bytes(_digest(content).encode() + b"\n" + content)
                temporary.replace(path)
            finally:
                temporary.unlink(missing_ok=True)
            for other in path.parent.glob(f"{self._name}-*") if self._folder else ():
                if self._version not in other.name:
                    other.unlink()

    def _path(self, sig: Any, target_context: Any) -> Path | None:
        folder = self._folder or Compilers.spare_folder
        variant = repr((sig, target_context.codegen().magic_tuple(), sys.version_info[:2]))
        return folder and folder / f"{self._name}-{self._version}-{_digest(variant.encode())}.code"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LETTERS]
