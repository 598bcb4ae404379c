"""A project's entries, kept in an index so that only the captures that changed are read."""

import contextlib
import gc
import hashlib
import json
import os
import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from ..core.background import Assistants
from ..core.errors import StorageError
from ..core.findings import Finding
from ..core.version import VERSION
from . import owners
from .entry import CaptureSummary, Entry, capture_paths, read_entry
from .files import user_folder, write_file
from .hdf import opening_each_once
from .owners import SETTLING_S
from .review import Review
from .side_files import side_path

SIDE_FILES = (owners.REVIEW, owners.RGB, owners.MAPS, owners.TRUTH)
"""Those that an entry is made from."""

CAPTURES_PER_ASSISTANT = 100
"""Fewer are read sooner than a process starts."""
MAX_ASSISTANTS = 4
CAPTURES_PER_LINE = 20
PATIENCE_S = 0.5
"""If the assistants give nothing for so long, captures are read here until they do."""

Stamps = dict[str, owners.Stamp]
Indexed = dict[str, tuple[Stamps, Entry]]
_ROWS = TypeAdapter(
    dict[str, tuple[Stamps, CaptureSummary, Review, tuple[Finding, ...] | None, bool]]
)


class Listing:
    """A project's entries, for one thread. Its index lies in the user's folder, not the project."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.unread: dict[Path, None] = {}
        """The captures that are missing from `entries` until `read` has come to them."""
        name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
        self._index_path = user_folder() / "indexes" / name
        self._entries: dict[Path, Entry | None] = {}
        self._indexed: Indexed = {}
        self._strays: dict[str, list[str]] = {}
        self._changed = False
        self._assistants: Assistants | None = None
        with contextlib.suppress(OSError, ValueError):
            signature, _, content = self._index_path.read_bytes().partition(b"\n")
            if signature == _signature(content):
                self._indexed = _decoded(content, folder)

    @property
    def entries(self) -> dict[Path, Entry]:
        return {path: entry for path, entry in self._entries.items() if entry}

    def scan(self) -> None:
        """Compare the index with the folder, without opening any capture."""
        entries, indexed, newest_ns = {}, {}, {}
        self._strays = _strays_by_owner(paths := capture_paths(self.folder))
        for path in paths:
            known = self._indexed.get(path.name)
            stamps = self._present_stamps(*known) if known else _stamps(path, ())
            if known and known[0] == stamps:
                entries[path], indexed[path.name] = known[1], known
            else:
                entries[path] = None
                newest_ns[path] = max((stamp[0] for stamp in stamps.values()), default=0)
        self._changed |= len(indexed) != len(self._indexed)
        self._entries, self._indexed = entries, indexed
        self.unread = dict.fromkeys(sorted(newest_ns, key=newest_ns.__getitem__, reverse=True))

    def read(self, count: int) -> None:
        """Read `count` of the unread captures, the newest first; save the index after the last.

        Many are read by a process on each core, since HDF5 serves one thread at a time.
        """
        patience_s = PATIENCE_S if self._assistants else 0  # the first few do not wait for them
        self._assistants = self._assistants or self._start_assistants()
        left = max(len(self.unread) - count, 0)
        while len(self.unread) > left:
            if line := self._assistants and self._assistants.next_line(patience_s):
                self._adopt(line)
            else:
                self.read_again(next(iter(self.unread)))
            patience_s = PATIENCE_S if line else 0
        if not self.unread:
            self.save()

    @opening_each_once()
    def read_again(self, path: Path) -> None:
        self.unread.pop(path, None)
        others = [side_path(path, suffix).name for suffix in SIDE_FILES]
        others += self._strays.get(owners.identity_of(path).capture_id, ())
        # Taken first, so that a change during the reading outdates the entry.
        stamps, now_s = _stamps(path, others), time.time()
        entry = read_entry(path) if path.name in stamps or path.is_symlink() else None
        self._entries[path] = entry = entry and replace(entry, opened=None)
        self._indexed.pop(path.name, None)
        ages_s = [abs(now_s - time_ns / 1e9) for stamp in stamps.values() for time_ns in stamp[:2]]
        if entry and _may_be_indexed(entry, stamps) and min(ages_s) >= SETTLING_S:
            self._indexed[path.name], self._changed = (stamps, entry), True

    def save(self) -> None:
        """Stop reading ahead, and write the index. A failure only slows the next opening."""
        if self._assistants:
            self._assistants.stop()
            self._assistants = None
        if self._changed:
            with contextlib.suppress(StorageError, ValueError):
                content = _encoded(self._indexed)
                write_file(self._index_path, _signature(content) + b"\n" + content, overwrite=True)
                self._changed = False

    def _present_stamps(self, stamps: Stamps, entry: Entry) -> Stamps:
        strays = self._strays.get(entry.review.capture_id, ()) if entry.review else ()
        return _stamps(entry.path, [*stamps, *strays])

    def _start_assistants(self) -> Assistants | None:
        wanted = len(self.unread) // CAPTURES_PER_ASSISTANT
        if (shares := min(wanted, os.cpu_count() or 1, MAX_ASSISTANTS)) < 2:
            return None
        tasks = (json.dumps([str(self.folder), share, shares]) for share in range(shares))
        return Assistants(f"from {__name__} import assist; assist()", tasks)

    def _adopt(self, line: str) -> None:
        """Take an assistant's entries, but for those whose files have changed since."""
        with contextlib.suppress(ValueError):
            for name, (stamps, entry) in _decoded(json.loads(line), self.folder).items():
                if entry.path in self.unread and stamps == self._present_stamps(stamps, entry):
                    del self.unread[entry.path]
                    self._entries[entry.path], self._indexed[name] = entry, (stamps, entry)
                    self._changed = True


def assist() -> None:
    """An assistant's program: print its share of the index, and leave the rest to its parent."""
    folder, share, shares = json.loads(sys.argv[1])
    listing = Listing(Path(folder))
    listing.scan()
    gc.freeze()
    paths = list(listing.unread)[share::shares]
    for start in range(0, len(paths), CAPTURES_PER_LINE):
        listing._indexed = {}
        for path in paths[start : start + CAPTURES_PER_LINE]:
            listing.read_again(path)
        print(json.dumps(_encoded(listing._indexed).decode()), flush=True)  # all in ASCII


def _encoded(indexed: Indexed) -> bytes:
    rows = {
        name: (stamps, entry.summary, entry.review, entry.findings, entry.has_truth)
        for name, (stamps, entry) in indexed.items()
        if entry.summary and entry.review and name.isprintable()
    }
    return _ROWS.dump_json(rows, exclude_defaults=True)


def _decoded(content: bytes | str, folder: Path) -> Indexed:
    rows = _ROWS.validate_json(content)
    return {
        name: (stamps, Entry(folder / name, summary, review, findings, has_truth=has_truth))
        for name, (stamps, summary, review, findings, has_truth) in rows.items()
    }


def _signature(content: bytes) -> bytes:
    """The version, the fields and a hash, by which a damaged or outdated index is ignored."""
    fields = ",".join(CaptureSummary.model_fields)
    return f"{VERSION} {fields} {hashlib.sha256(content).hexdigest()}".encode()


def _stamps(path: Path, strays: Iterable[str]) -> Stamps:
    """The stamp of each file that an entry is made from, by name. Strings are quickest."""
    name = path.name
    folder, stem = str(path).removesuffix(name), name.rpartition(".")[0]
    names = {name, *strays, *(stem + suffix for suffix in SIDE_FILES)}
    return {one: stamp for one in names if (stamp := owners.stamp_of(folder + one))}


def _strays_by_owner(captures: list[Path]) -> dict[str, list[str]]:
    """The side files that are named after no capture, as after a renaming."""
    stems, strays = {path.stem for path in captures}, {}
    for name in owners.index_of(captures[0], anew=True).names if captures else ():
        if name.endswith(SIDE_FILES) and owners.stem_of(name) not in stems:
            strays.setdefault(owners.owner_of(captures[0].with_name(name)), []).append(name)
    return strays


def _may_be_indexed(entry: Entry, stamps: Stamps) -> bool:
    """False while a sweep may be running, or a side file may only have been in use."""
    return (
        entry.summary is not None
        and entry.summary.ending != "unfinished"
        and (entry.findings is not None or not any(name.endswith(owners.MAPS) for name in stamps))
        and (entry.has_truth or not any(name.endswith(owners.TRUTH) for name in stamps))
    )
