"""Other labs' stacks as entries, so that their scenes can be chosen and exported like captures."""

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...core.capture import SceneDescription
from ...core.control import RunControl
from ...core.errors import InputError
from ...core.stack import Stack
from ...storage.entry import CaptureSummary, Entry
from ...storage.files import reporting_read_errors
from ...storage.outside.options import ReadOptions
from ...storage.outside.preview import scenes_of
from ...storage.outside.stack import list_stack
from ...storage.review import Review
from ...storage.stacks import open_stack

_BLOCK_BYTES = 2**20


@dataclass(frozen=True)
class OutsideScene:
    """One scene of a folder or a file, and how to read it on any computer that shares the disk."""

    source: Path
    reading: ReadOptions
    fingerprint: str = ""
    """Changes with whatever the options refer to: the dark frame, and the angles of a file."""

    @property
    def path(self) -> Path:
        """What names it in lists. The scene is appended, although no such file need exist."""
        return self.source / (self.reading.scene or "")

    @property
    def name(self) -> str:
        """The same, without the folders above the source."""
        return self.path.relative_to(self.source.parent).as_posix()

    def open(self) -> Stack:
        return open_stack(self.source, self.reading)


@dataclass(frozen=True, kw_only=True)
class OutsideEntry(Entry):
    """A scene as an unreviewed sweep, whose `findings` are only those that reading it gives."""

    outside: OutsideScene

    @property
    def capture(self) -> None:
        return None


def outside_entries(source: Path, reading: ReadOptions, control: RunControl) -> list[Entry]:
    """An entry for each scene, or for the chosen one. One that cannot be read has a `problem`."""
    reading, source = _with_absolute_paths(reading), source.resolve()
    scenes = scenes_of(source, reading) if reading.scene is None else ()
    if not scenes:
        scenes = (list_stack(source, reading).scene or None,)  # its full name, if a part was typed
    digest_of, entries = functools.cache(_digest_of), list[Entry]()
    for name in scenes:
        control.check()
        scene = OutsideScene(source, reading.changed(scene=name))
        try:
            entries.append(_entry_of(scene, digest_of))
        except InputError as error:
            entries.append(OutsideEntry(scene.path, problem=str(error), outside=scene))
    return entries


def _entry_of(scene: OutsideScene, digest_of: Callable[[Path], str]) -> OutsideEntry:
    """Its id comes from the bytes of its images, so it outlasts moving and renaming them."""
    reading, stack = scene.reading, scene.open()
    listing, info = list_stack(scene.source, reading), stack.info
    if listing.frames:
        parts = [digest_of(listing.path), listing.scene, *listing.applied]
    else:
        used = set(listing.images) - set(info.files_left_out)
        parts = sorted(digest_of(listing.path / name) for name in used)
    summary = CaptureSummary(
        kind="sweep",
        created_utc="",
        simulated=False,
        calibrated=False,
        ending="completed",
        has_rgb=True,  # it is derived from the fit
        shape=(stack.frame_shape[0], stack.frame_shape[1]),
    )
    review = Review(capture_id=_digest(parts)[:32], scene=SceneDescription())
    fingerprint = _digest((info, reading.dark and digest_of(reading.dark)))
    has_doubts = any(finding.severity != "note" for finding in info.findings)
    outside = OutsideScene(scene.source, reading, fingerprint)
    findings = info.findings if has_doubts else None
    return OutsideEntry(scene.path, summary, review, findings, outside=outside)


def _with_absolute_paths(reading: ReadOptions) -> ReadOptions:
    """A cluster's workers run in other folders."""
    if (text := reading.angles) and len(text) < 200 and Path(text).is_file():
        reading = reading.changed(angles=str(Path(text).absolute()))
    return reading.changed(dark=reading.dark and reading.dark.absolute())


def _digest(values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def _digest_of(path: Path) -> str:
    sha256 = hashlib.sha256()
    with reporting_read_errors(path), path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            sha256.update(block)
    return sha256.hexdigest()
