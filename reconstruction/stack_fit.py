"""Fitting a whole stack, wherever it is stored."""

from collections.abc import Callable

import numpy as np

from ..core.angles import require_three_orientations
from ..core.control import NO_CONTROL, RunControl
from ..core.maps import Maps
from ..core.stack import Stack
from .fit import StreamingFit

BATCH_BYTES = 128 * 2**20


def fit_stack(
    stack: Stack,
    on_progress: Callable[[int, int], None] | None = None,
    control: RunControl = NO_CONTROL,
    *,
    correct: bool = False,
) -> Maps:
    """Fit a capture or an outside stack, reading a few frames at a time.

    `on_progress` is told the frames done and the frames in all.
    """
    angles_deg = stack.info.angles_deg
    require_three_orientations(angles_deg)
    fit = StreamingFit(stack.frame_shape)
    batch = None
    for index in range(len(angles_deg)):
        control.check()
        frame = stack.read_frame(index)
        if batch is None:
            room = min(max(BATCH_BYTES // frame.nbytes, 1), 8)
            batch = np.empty((room, *frame.shape), frame.dtype)
        slot = index % len(batch)
        batch[slot] = frame
        if slot == len(batch) - 1 or index == len(angles_deg) - 1:
            fit.add(batch[: slot + 1], angles_deg[index - slot : index + 1])
        if on_progress:
            on_progress(index + 1, len(angles_deg))
    del batch
    return fit.maps(stack.info)
