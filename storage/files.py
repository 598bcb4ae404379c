"""Writing files so that a failure leaves either the old file or the whole new one."""

import contextlib
import errno
import functools
import hashlib
import os
import re
import secrets
import shutil
import socket
import threading
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import platformdirs
import psutil

from ..core import remedies
from ..core.errors import InputError, StorageError
from .windows import may_be_too_long, once_free, refused_name

PathLike = str | os.PathLike[str]

FULL_BELOW_BYTES = 2**20
ABANDONED_S = 86_400
SYNC_EVERY_S, SYNC_FROM_BYTES = 0.1, 2**25
MACHINE_ID = f"{zlib.crc32(socket.gethostname().encode()):08x}"
_PART_NAME = re.compile(r"\.([0-9a-f]{8})-(\d{1,9})-[0-9a-f]{8}\.part")
"""A file that is being written, named after its writer's machine and process."""


def user_folder() -> Path:
    """Where the log and the window's state live; STOKESLAB_HOME moves it."""
    return Path(os.environ.get("STOKESLAB_HOME") or platformdirs.user_data_dir("stokeslab", False))


def format_bytes(count: float) -> str:
    """A size in MB or GB.

    >>> format_bytes(2.275e9), format_bytes(3e5)
    ('2.3 GB', '0.3 MB')
    """
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def free_bytes(path: Path) -> int:
    """The free space on the disk that holds this path, or will hold it."""
    return shutil.disk_usage(_nearest_existing(path)).free


def _nearest_existing(path: Path) -> Path:
    absolute = path.absolute()
    for candidate in (absolute, *absolute.parents):
        if candidate.exists():
            return candidate
    raise StorageError(
        f"The drive {absolute.anchor} is not there.", "Connect it, or choose another."
    )


def require_free_space(path: Path, needed_bytes: int) -> None:
    with reporting_write_errors(path):
        free = free_bytes(path)
    if free < needed_bytes:
        raise StorageError(
            f"The disk is too full for {path}: {format_bytes(needed_bytes)} is needed, and "
            f"{format_bytes(free)} is free.",
            "Free some space, or write to another disk.",
        )


def require_writable(path: Path, overwrite: bool) -> None:
    """Refuse an output before any long work is done for it."""
    if name := refused_name(path):
        raise StorageError(
            f"Windows does not allow the name '{name}'.",
            'Leave out < > : " | ? * and a final dot or space; avoid names such as NUL or COM1.',
        )
    with reporting_write_errors(path):
        if path.is_dir():
            raise StorageError(f"{path} is a folder.", "Give the name of a file.")
        if path.exists() and not overwrite:
            raise StorageError(f"{path} already exists.", remedies.OVERWRITE)
        folder = _nearest_existing(path.absolute().parent)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise StorageError(f"{folder} is not a folder that you may write to.", "Choose another.")


@contextlib.contextmanager
def reporting_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise StorageError(
                f"The disk filled up while {path} was being written.",
                "Free some space, or write to another disk.",
            ) from error
        if may_be_too_long(error):
            raise StorageError(
                f"{path} cannot be written: the path seems too long for Windows.",
                "Choose a folder nearer the drive's root, or switch on Windows' long paths.",
            ) from error
        raise StorageError(
            f"{path} cannot be written ({os.strerror(error.errno) if error.errno else error}).",
            "Check that the disk is connected and writable, and that no program has the file open.",
        ) from error


@contextlib.contextmanager
def reporting_read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist.", "Check the name and the folder.") from error
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror or error}).",
            "Check that it is a file, and that you may read it.",
        ) from error


@contextlib.contextmanager
def atomic_output(path: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary path, which is synced and renamed to `path` if all goes well."""
    require_writable(path, overwrite)
    temporary = path.with_name(f".{MACHINE_ID}-{os.getpid()}-{secrets.token_hex(4)}.part")
    with reporting_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_leftovers_once(path.parent, os.getpid())
        try:
            yield temporary
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            if overwrite or not _link_if_free(temporary, path):
                require_writable(path, overwrite)
                once_free(temporary.replace, path)
        except (OSError, RuntimeError) as error:
            # NumPy, and whatever writes through it, reports a short write without its cause.
            if getattr(error, "errno", None) is None and free_bytes(path) < FULL_BELOW_BYTES:
                raise OSError(errno.ENOSPC, str(error)) from error
            raise
        finally:
            with contextlib.suppress(FileNotFoundError):
                once_free(temporary.unlink)


@contextlib.contextmanager
def syncing_meanwhile(descriptor: int) -> Iterator[None]:
    """Send a large file to the disk as it grows, so that its last sync has little left to do."""
    written = threading.Event()

    def sync() -> None:
        while not written.wait(SYNC_EVERY_S):
            if os.fstat(descriptor).st_size >= SYNC_FROM_BYTES:
                os.fsync(descriptor)

    with ThreadPoolExecutor(1, "stokeslab-sync") as thread:
        syncing = thread.submit(sync)
        try:
            yield
        finally:
            written.set()
    syncing.result()  # a disk reports each failure only once


def _link_if_free(temporary: Path, path: Path) -> bool:
    """Publish by a hard link, which cannot replace what another program has just written."""
    with contextlib.suppress(OSError):  # the name is taken, or the disk has no links
        path.hardlink_to(temporary)
        return True
    return False


def remove_files(*paths: Path) -> None:
    for path in paths:
        with reporting_write_errors(path), contextlib.suppress(FileNotFoundError):
            once_free(path.unlink)


def move_file(source: Path, target: Path) -> None:
    """Rename a file within one disk, replacing any file at `target`."""
    with reporting_write_errors(target if target.exists() else source):
        once_free(source.replace, target)


def write_file(path: Path, content: bytes | str, overwrite: bool) -> None:
    with atomic_output(path, overwrite) as temporary:
        # A file name from an older system may hold bytes that are no letters.
        encoded = content.encode(errors="replace") if isinstance(content, str) else content
        temporary.write_bytes(encoded)


def process_has_ended(pid: int) -> bool:
    """Whether a process is gone, or is killed and waiting for its parent to notice."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def remove_leftovers(folder: Path) -> None:
    """Delete the unfinished files of killed processes; those of another machine after a day."""
    for path in folder.glob(".*.part"):
        if writer := _PART_NAME.fullmatch(path.name):
            with contextlib.suppress(OSError):
                is_dead = writer[1] == MACHINE_ID and process_has_ended(int(writer[2]))
                if is_dead or time.time() - path.stat().st_mtime > ABANDONED_S:
                    path.unlink()


@functools.lru_cache(1024)
def _remove_leftovers_once(folder: Path, _pid: int) -> None:
    remove_leftovers(folder)


def file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with reporting_read_errors(path), path.open("rb") as file:
        while block := file.read(2**22):
            digest.update(block)
    return digest.hexdigest()
