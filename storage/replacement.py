"""Replacing a capture. The new one grows in a folder of its own, and the old stays until then."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

from natsort import natsorted

from ..core import remedies
from ..core.errors import StorageError
from .additions import require_replaceable, users_work_in
from .files import move_file, remove_files, remove_leftovers, require_writable
from .owners import CAPTURE, MAPS, SIDE_SUFFIXES, TRUTH, files_of, identity_of, owner_of, suffix_of
from .side_files import (
    PICTURE_FOLDER_SUFFIXES,
    beside,
    gather_side_files,
    release_name,
    set_aside,
    short_id,
    side_path,
    side_paths,
)

log = logging.getLogger(__name__)


def require_name(path: Path, overwrite: bool) -> None:
    """Refuse, before any frame is taken, a name that a new capture could not have at the end."""
    require_writable(path, overwrite=True)
    release_name(path)
    if overwrite:
        gather_side_files(path)  # so that no pictures stay behind under an earlier name
        for side in filter(_holds_users_work, (beside(path, MAPS), beside(path, TRUTH))):
            require_replaceable(side)
        for old in _files_replaced(path):
            require_writable(old, overwrite=True)
            move_file(old, old)  # changes nothing, but Windows refuses it while the file is open
    elif path.exists():
        others = ", ".join(old.name for old in _files_replaced(path) if old != path)
        raise StorageError(
            f"{path} already exists.",
            remedies.OVERWRITE + (f" That also deletes {others}." if others else ""),
        )


def announce_replacement(path: Path, resumed: Path | None = None) -> None:
    """Warn of every file that will go."""
    going = [*_files_replaced(path), *(one for one in attempts_at(path) if one != resumed)]
    names = [str(old.relative_to(path.parent)) for old in going]
    drawn = (beside(old, suffix) for old in going for suffix in PICTURE_FOLDER_SUFFIXES)
    names += (f"the images in {folder.name}" for folder in drawn if folder.is_dir())
    if names:
        log.warning("Once the new capture is complete, it replaces %s.", ", ".join(names))


def attempts_at(path: Path) -> list[Path]:
    """Captures that were to replace the one now at `path` and have not, the latest last."""
    tag = _replaced_tag(path) if path.exists() else "*"
    folders = natsorted(_attempts_folder(path).glob(f"*-{tag}"))
    return [folder / path.name for folder in folders if _files_named(folder / path.name)]


@contextlib.contextmanager
def replacing(path: Path, overwrite: bool) -> Iterator[Path]:
    """Yield where to record. If all goes well, what lies there has the name `path` afterwards."""
    if not (overwrite and (_files_named(path) or attempts_at(path))):
        yield path
        return
    parent = _attempts_folder(path)
    numbers = (folder.name.partition("-")[0] for folder in parent.glob("*-*"))
    number = max((int(text) for text in numbers if text.isdecimal()), default=0) + 1
    new = parent / f"{number}-{_replaced_tag(path)}" / path.name
    try:
        yield new
        put_in_place(new, path)
    except BaseException:
        if _files_named(new):
            log.warning("Nothing was replaced. What has been taken is in %s.", new.parent)
        else:
            _remove_attempt(new)
        raise


def put_in_place(new: Path, path: Path) -> None:
    """Give the capture `new` and its side files the name `path`, and delete what they replace.

    Side files are found by id, so after a kill at any step one capture has all of its own.
    """
    release_name(path)
    new_id, attempts = identity_of(new).capture_id, attempts_at(path)
    going = [old for old in _files_replaced(path) if old != path and owner_of(old) != new_id]
    copies, moves = _copies_of(path), list[tuple[Path, Path]]()
    try:
        for suffix in SIDE_SUFFIXES:
            if (named := beside(path, suffix)).exists() and owner_of(named) != new_id:
                moves.append((named, set_aside(path, named)))
        going = [dict(moves).get(old, old) for old in going]
        for suffix in SIDE_SUFFIXES:
            if (side := beside(new, suffix)).exists():
                move_file(side, beside(path, suffix))
                moves.append((side, beside(path, suffix)))
        move_file(new, path)
    except BaseException:
        for source, target in reversed(moves if new.exists() else []):
            with contextlib.suppress(StorageError):
                if not source.exists():
                    move_file(target, source)
        raise
    for old, kept in moves:
        if old.parent == path.parent and _holds_users_work(kept):
            log.warning("%s %s, so it is kept as %s.", old.name, users_work_in(kept), kept.name)
    for copy in copies[:1]:
        gather_side_files(copy)
    _remove_or_warn(going)
    for attempt in {new, *attempts}:
        _remove_attempt(attempt)


def _files_replaced(path: Path) -> list[Path]:
    """The capture, its side files, and those of its name that no other capture has a claim to."""
    own_id, copies = identity_of(path).capture_id, _copies_of(path)
    found = [path] if path.exists() else []
    for suffix in SIDE_SUFFIXES:
        for side in dict.fromkeys((beside(path, suffix), side_path(path, suffix))):
            if not side.exists():
                continue
            if (owner := owner_of(side)) == own_id:
                is_claimed = any(side in side_paths(copy) for copy in copies)
            else:
                is_claimed = bool(files_of(owner, CAPTURE, path))
            if not (is_claimed or _holds_users_work(side)):
                found.append(side)
    return found


def _holds_users_work(side: Path) -> bool:
    """Whether a user added to this side file. Such a file is moved aside, never deleted."""
    return suffix_of(side.name) in (MAPS, TRUTH) and bool(users_work_in(side))


def _copies_of(path: Path) -> list[Path]:
    same = files_of(identity_of(path).capture_id, CAPTURE, path)
    return [copy for copy in same if copy.name.lower() != path.name.lower()]


def _attempts_folder(path: Path) -> Path:
    return beside(path, ".replacement")


def _replaced_tag(path: Path) -> str:
    """The id of the capture that an attempt replaces, so that it never replaces a later one."""
    return short_id(identity_of(path).capture_id) or "none"


def _files_named(capture: Path) -> list[Path]:
    paths = capture, *(beside(capture, suffix) for suffix in SIDE_SUFFIXES)
    return [path for path in paths if path.exists()]


def _remove_attempt(attempt: Path) -> None:
    _remove_or_warn([*_files_named(attempt), *attempt.parent.glob(".*.lock")])
    remove_leftovers(attempt.parent)
    with contextlib.suppress(OSError):  # neither goes while it holds anything
        attempt.parent.rmdir()
        attempt.parent.parent.rmdir()


def _remove_or_warn(paths: list[Path]) -> None:
    for path in paths:
        try:
            remove_files(path)
        except StorageError:
            log.warning("%s is no longer needed, but could not be deleted.", path)
