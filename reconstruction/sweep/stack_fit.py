"""Fitting and examining a whole stack, wherever it is stored."""

import itertools
from collections.abc import Callable

import numpy as np

from ...core.angles import require_three_orientations
from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ...core.maps import Maps
from ...core.stack import ExtraFrames, Stack, StackInfo
from .correction.plan import Correction, needs_refit
from .fit import StreamingFit
from .quality.binned_stack import Digest
from .quality.rgb import with_rgb_findings
from .quality.verdict import Examination, examine, with_findings

BATCH_BYTES = 104 * 2**20


def _fit_once(
    stack: Stack, info: StackInfo, on_frame: Callable[[], None], correction: Correction | None
) -> tuple[Maps, Examination, int]:
    """The maps, what is wrong with them, and how many clipped values were fitted again."""
    angles_deg = info.angles_deg
    places = sorted(set(range(len(angles_deg))) - set(correction.left_out if correction else ()))
    fit = StreamingFit(stack.frame_shape)
    digest = Digest(stack.frame_shape, len(angles_deg), bool(info.bayer))

    def prepared(frame: np.ndarray, place: int) -> np.ndarray:
        frame = correction.apply(frame, place) if correction else frame
        digest.add(frame, angles_deg[place % len(angles_deg)], place)
        return frame

    batch, waiting_deg = None, []
    for place in places:
        frame = prepared(stack.read_frame(place), place)
        if correction:
            correction.clipped.add(frame, angles_deg[place])
        if batch is None:
            batch = np.empty(
                (np.clip(BATCH_BYTES // frame.nbytes, 1, 8), *frame.shape), frame.dtype
            )
        batch[len(waiting_deg)] = frame
        waiting_deg.append(angles_deg[place])
        if len(waiting_deg) == len(batch) or place == places[-1]:
            fit.add(batch[: len(waiting_deg)], waiting_deg)
            waiting_deg = []
        on_frame()
    del batch
    if isinstance(stack, ExtraFrames) and (repeat := stack.read_repeat()):
        prepared(repeat.pixels, len(angles_deg))
    repair = correction.clipped.finish() if correction else None
    maps = fit.finish(info, repair).with_info(angles_deg=angles_deg)
    found = examine(digest, maps, correction.found if correction else None)
    return with_findings(maps, found), found, len(repair.indices) if repair else 0


def refit_corrected(
    stack: Stack, correction: Correction, on_frame: Callable[[], None] = lambda: None
) -> Maps:
    """The second pass over the frames, whose verdict is that of the corrected ones."""
    plain = correction.plain_info
    inferred = [note for note in plain.findings if note.code == "white-inferred"]
    known = {"white_dn": plain.white_dn, "findings": (*stack.info.findings, *inferred)}
    maps, _, refitted = _fit_once(stack, stack.info.model_copy(update=known), on_frame, correction)
    return correction.recorded(maps, refitted)


def fit_stack(
    stack: Stack,
    *,
    correct: bool = True,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> Maps:
    """Fit and examine a capture or an outside stack, reading a few frames at a time.

    The faults that the frames bear out are undone, and the verdict is that of the corrected
    frames; `correct=False` gives the plain fit. `on_progress` is told the frames done and the
    frames in all, which double if there is something to correct.
    """
    info = stack.info
    require_three_orientations(info.angles_deg)
    count, counter = len(info.angles_deg), itertools.count(1)

    def on_frame() -> None:
        control.check()
        done = next(counter)
        on_progress(done, count if done <= count else 2 * count)

    control.check()
    maps, found, _ = _fit_once(stack, info, on_frame, None)
    if correct and needs_refit(maps, found):
        correction = Correction(maps, found, stack.frame_shape)
        del maps
        maps = refit_corrected(stack, correction, on_frame)
    elif correct:
        maps = maps.with_info(corrections={})
    rgb = stack.read_rgb() if isinstance(stack, ExtraFrames) else None
    return with_rgb_findings(maps, rgb.pixels) if rgb else maps
