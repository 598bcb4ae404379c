"""The file object that HDF5 reads through. It catches the damage on which HDF5 would hang.

HDF5's own driver locks, which fails on some shares and on Windows stops a running sweep; and it
refuses a file that this process has open with other flags. Reading through Python does neither.
"""

import contextlib
import io
import struct
import sys
from pathlib import Path
from typing import Any

_TEXT_HEAP = b"GCOL\x01"
_HEAP_HEADER = struct.Struct("<8xQ")
_OBJECT_HEADER = struct.Struct("<H6xQ")
_MAX_HEAP_BYTES = 2**28


class HdfStream(io.FileIO):
    """`failure` is why a read failed, which HDF5 may go on to hide behind an error of its own."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.failure: BaseException | None = None

    def readinto(self, buffer: Any) -> int:
        """Fills the buffer: HDF5 would not notice a short read, as a share may give."""
        view, start, count = memoryview(buffer).cast("B"), self.tell(), 0
        try:
            while count < len(view) and (more := super().readinto(view[count:])):
                count += more
            view[count:] = bytes(len(view) - count)
            if view[: len(_TEXT_HEAP)] == _TEXT_HEAP and count >= _HEAP_HEADER.size:
                self._require_valid_heap(start, *_HEAP_HEADER.unpack_from(view))
        except BaseException as error:
            self.failure = self.failure or error
            raise
        return count

    def _require_valid_heap(self, start: int, size: int) -> None:
        """HDF5 steps through its global heap by the sizes stated there, for ever if one is 0."""
        self.seek(start)
        heap = self.read(min(size, _MAX_HEAP_BYTES))
        while len(heap) < size <= _MAX_HEAP_BYTES and (more := self.read(size - len(heap))):
            heap += more
        place, step = _HEAP_HEADER.size, 1
        while step and place + _OBJECT_HEADER.size <= len(heap):
            index, length = _OBJECT_HEADER.unpack_from(heap, place)
            # Object 0 is the free space, whose length counts its header. Others are padded to 8.
            step = _OBJECT_HEADER.size + length + -length % 8 if index else length
            place += step
        if not step or not place <= len(heap) == size:
            raise ValueError("the sizes of its texts do not add up")

    def is_being_written(self) -> bool:
        """Whether another program holds HDF5's write lock. On Windows the reads fail instead."""
        if sys.platform != "win32":
            import fcntl

            with contextlib.suppress(OSError):
                try:
                    fcntl.flock(self.fileno(), fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return True
        return False
