"""Keeping an outside stack's decoded frames, so that one pixel of each can be read quickly."""

import contextlib
import tempfile
from pathlib import Path
from threading import Lock

import numpy as np

from ..core.stack import FillsFrames, Stack
from .files import reporting_write_errors, require_free_space

IN_MEMORY_BYTES = 512 * 2**20


class SpooledStack:
    """A `Stack` that keeps each frame as it is read: in memory, or if large in a temporary file."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self.info = stack.info
        self.frame_shape = stack.frame_shape
        self._frames: np.ndarray | None = None
        self._turn = contextlib.nullcontext() if isinstance(stack, FillsFrames) else Lock()

    def read_frame(self, index: int) -> np.ndarray:
        with self._turn:
            frame = self._stack.read_frame(index)
        if self._frames is None:
            self._frames = _allocate_frames(len(self.info.angles_deg), frame)
        self._frames[index] = frame
        return frame

    def fill_frame(self, index: int, out: np.ndarray) -> None:
        """Only after a first `read_frame`, which makes room for them all."""
        out[:] = self.read_frame(index)

    def kept_frame(self, index: int) -> np.ndarray:
        """A frame that has been read before, without decoding it again."""
        assert self._frames is not None
        return self._frames[index]

    def read_window(self, rows: slice, columns: slice) -> np.ndarray:
        """(N, h, w[, 3]): a small part of every frame, once all have been read."""
        assert self._frames is not None
        return np.array(self._frames[:, rows, columns])


def _allocate_frames(count: int, frame: np.ndarray) -> np.ndarray:
    if count * frame.nbytes <= IN_MEMORY_BYTES:
        return np.empty((count, *frame.shape), frame.dtype)
    folder = Path(tempfile.gettempdir())
    require_free_space(folder, count * frame.nbytes)
    with reporting_write_errors(folder), tempfile.TemporaryFile() as file:
        return np.memmap(file, frame.dtype, "w+", shape=(count, *frame.shape))
