"""Processes that compile kernels before they are needed, and the folder for their machine code.

Numba compiles one kernel at a time and mostly holds the GIL, so threads would not do. This module
does not import it, and the processes can start while their parent still loads its libraries.
"""

import atexit
import contextlib
import gc
import hashlib
import importlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import ClassVar, NamedTuple

import platformdirs

from .background import STOP_S, start_python

PATIENCE_S = 60.0
"""A kernel that has not come in so long is compiled by the thread that needs it."""


class KernelVariant(NamedTuple):
    module: str
    name: str
    signature: str
    """Its arguments' types, in Numba's notation."""


@cache
def cache_folder() -> Path | None:
    """The user's folder for machine code. None if it cannot be written: each run then compiles."""
    own = Path(platformdirs.user_cache_dir("stokeslab", appauthor=False), "kernels")
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or own)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


class Compilers:
    """Compiles groups of kernels in their order, and first of all any that a thread waits for.

    No process starts for groups that are stored already. If one fails, all are ended, and kernels
    are compiled where they are called, as they are without this.
    """

    active: ClassVar["Compilers | None"] = None
    spare_folder: ClassVar[Path | None] = None
    """Where the processes leave their code if the user's folder cannot be written."""

    def __init__(self, groups: Mapping[str, Sequence[KernelVariant]], processes: int) -> None:
        self._groups, self._most_processes = groups, processes
        self._waiting: list[KernelVariant] = []
        self._begun: set[KernelVariant] = set()
        self._done: set[KernelVariant] = set()
        self._feeders: dict[subprocess.Popen[str], threading.Thread] = {}
        self._changed = threading.Condition()
        self._is_closed = False
        if Compilers.active:
            Compilers.active.close()
        Compilers.active = self
        missing = (group for name, group in groups.items() if not _is_stored(name, group))
        self._request([variant for group in missing for variant in group])
        atexit.register(self.close)  # last, so that it runs before the spare folder goes

    @property
    def are_working(self) -> bool:
        return bool(self._feeders)

    def wait_for(self, variant: KernelVariant) -> None:
        """Have this compiled next, then the rest of its group. Its code may still be missing."""
        group = next((group for group in self._groups.values() if variant in group), ())
        with self._changed:
            self._request([variant, *group, *self._waiting])
            self._changed.wait_for(lambda: variant in self._done or self._is_closed, PATIENCE_S)

    def close(self) -> None:
        """End the processes at once."""
        with self._changed:
            self._is_closed, feeders = True, dict(self._feeders)
            self._changed.notify_all()
        if Compilers.active is self:
            Compilers.active = None
        for process in feeders:
            process.kill()
        for feeder in set(feeders.values()) - {threading.current_thread()}:
            feeder.join(STOP_S)

    def _request(self, variants: Sequence[KernelVariant]) -> None:
        with self._changed:
            self._waiting = [one for one in dict.fromkeys(variants) if one not in self._begun]
            wanted = 0 if self._is_closed else min(len(self._waiting), self._most_processes)
            try:
                for _ in range(wanted - len(self._feeders)):
                    process = start_python(f"from {__name__} import serve; serve()", _spare())
                    self._feeders[process] = feeder = threading.Thread(
                        target=self._feed, args=(process,), name="stokeslab-compiler", daemon=True
                    )
                    feeder.start()
            except OSError:
                self._is_closed = True

    def _feed(self, process: "subprocess.Popen[str]") -> None:
        """Hand one process its kernels. It ends when none is left, which frees its memory."""
        assert process.stdin and process.stdout
        with contextlib.suppress(OSError), process:
            # It answers once it has started, so that the most urgent kernel is chosen only then.
            variant = None
            while process.stdout.readline():
                if (variant := self._take_next(process, variant)) is None:
                    process.kill()
                    return
                print(json.dumps(variant), file=process.stdin, flush=True)
        with self._changed:
            self._feeders.pop(process, None)
        self.close()

    def _take_next(
        self, process: "subprocess.Popen[str]", finished: KernelVariant | None
    ) -> KernelVariant | None:
        with self._changed:
            if finished:
                self._done.add(finished)
                for name, group in self._groups.items():
                    if finished in group and self._done.issuperset(group):
                        _note_stored(name, group)
                self._changed.notify_all()
            if self._is_closed or not self._waiting:
                del self._feeders[process]
                return None
            self._begun.add(variant := self._waiting.pop(0))
            return variant


def serve() -> None:
    """A compiler's program. It ends with its input, and so with its parent."""
    gc.disable()  # collecting takes a tenth of the time, and frees little
    from numba.core.sigutils import normalize_signature

    Compilers.spare_folder = Path(sys.argv[1]) if sys.argv[1] else None
    print(flush=True)
    for line in sys.stdin:
        variant = KernelVariant(*json.loads(line))
        with contextlib.suppress(Exception):  # whoever calls the kernel meets the same error
            kernel = getattr(importlib.import_module(variant.module), variant.name)
            kernel.compile(normalize_signature(f"({variant.signature},)")[0])
        print(flush=True)


def _spare() -> str:
    if cache_folder() is None and Compilers.spare_folder is None:
        Compilers.spare_folder = Path(tempfile.mkdtemp(prefix="stokeslab-"))
        atexit.register(shutil.rmtree, Compilers.spare_folder, ignore_errors=True)
    return str(Compilers.spare_folder or "")


def _note_of(name: str, group: Sequence[KernelVariant]) -> tuple[Path, str]:
    """The file that says that a group is stored, and its text for the present source files.

    It only saves starting a process: each kernel still checks its own code.
    """
    if (folder := cache_folder()) is None:
        raise FileNotFoundError
    specs = map(importlib.util.find_spec, ["numba", *(variant.module for variant in group)])
    times_ns = [Path(spec.origin).stat().st_mtime_ns for spec in specs if spec and spec.origin]
    place = hashlib.sha256(os.fsencode(__file__ + sys.version)).hexdigest()[:12]
    return folder / f"{name} {place}.json", json.dumps([group, times_ns])


def _is_stored(name: str, group: Sequence[KernelVariant]) -> bool:
    with contextlib.suppress(OSError, ValueError, ImportError):
        path, text = _note_of(name, group)
        return path.read_text("ascii") == text
    return False


def _note_stored(name: str, group: Sequence[KernelVariant]) -> None:
    with contextlib.suppress(OSError, ImportError):
        path, text = _note_of(name, group)
        path.write_text(text, "ascii")
