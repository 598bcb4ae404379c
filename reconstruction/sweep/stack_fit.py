"""Fitting and examining a sweep's frames, as they are taken or from wherever they are stored."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from ...core.angles import require_three_orientations
from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ...core.frames import RawFrame
from ...core.maps import Maps
from ...core.memory import release_freed_memory
from ...core.stack import ExtraFrames, FillsFrames, MosaicStack, Stack, StackInfo
from ...core.threads import map_on_threads, side_by_side
from .bracket import merged
from .correction.plan import Correction, needs_refit
from .correction.trim import trim_for, whole_frame_faults
from .fit import RefittedValues, StreamingFit
from .hand_angles import HandAngles
from .mosaic.fit import fit_mosaic
from .plateaus import levelled
from .quality.binned_stack import BinnedStack, ShrunkFrame
from .quality.fault_limits import FaultLimits
from .quality.rgb import RgbExamination, with_rgb_findings
from .quality.spoiled import find_copies, find_spoiled
from .quality.verdict import Examination, examine
from .quality.whole_frame import WholeFrameFaults

BATCH_BYTES = 200 * 2**20
BATCH_FRAMES = 16
LARGE_FRAME_VALUES = 3_000_000


class SweepFit:
    """One pass over a sweep's frames: `add` them, `solve` for the maps, and `conclude`."""

    def __init__(
        self,
        frame_shape: Sequence[int],
        frame_count: int,
        is_mosaic: bool,
        is_outside: bool = False,
    ) -> None:
        self._fit, self._frame_shape = StreamingFit(frame_shape), tuple(frame_shape)
        self._binned = BinnedStack(frame_shape, frame_count, is_mosaic, is_outside)
        self.spoiled: list[int] = []
        """After `conclude`: the indices of the frames that a correction leaves out."""
        self._hand: HandAngles | None = None
        self._whole: WholeFrameFaults | None = None

    def add(
        self,
        frames: np.ndarray,
        angles_deg: Sequence[float],
        indices: Sequence[int] = (),
        fill: Callable[[int, np.ndarray], None] = lambda index, frame: None,
    ) -> None:
        """Add (n, H, W[, 3]) frames. Their `indices` in the stack are needed only after a gap.

        `fill` reads each but the stack's first, on the thread that then bins it from its cache.
        """
        done, binned = len(self._fit.angles_deg), self._binned
        indices = indices or range(done, done + len(frames))
        if not done:
            binned.add(frames[0], angles_deg[0], indices[0])

        def shrink(slot: int) -> ShrunkFrame:
            fill(indices[slot], frames[slot])
            return binned.shrunk(frames[slot])

        slots = range(0 if done else 1, len(frames))
        for slot, shrunk in zip(slots, map_on_threads(shrink, slots), strict=True):
            binned.store(shrunk, angles_deg[slot], indices[slot])
        self._fit.add(frames, angles_deg)

    def levelled(self, stack: Stack) -> Stack | None:
        """The stack to fit instead, if the frames so far clip below their white level."""
        return levelled(stack, self._fit.peak, self._binned.whole_numbers)

    def solve(
        self,
        info: StackInfo,
        correct: bool,
        refitted: RefittedValues | None = None,
        repeat: RawFrame | None = None,
    ) -> Maps:
        """The maps, not yet examined. No frame can be added afterwards.

        `correct` undoes wrong angles and the black level's drift, which need no second pass.
        A `repeat` that is given here rather than to `conclude` is examined meanwhile.
        """
        binned, frames = self._binned, list(self._binned.angles_deg)
        if info.angles_by_hand and info.white_dn:
            self._hand = HandAngles(binned, info)
        again = (repeat.pixels, info.angles_deg[0], len(info.angles_deg)) if repeat else None

        def models_for_trim() -> WholeFrameFaults | None:
            return whole_frame_faults(binned, frames, info) if correct else None

        if again and not self._hand:  # a hand's angles would change with the repeat
            binned.add(*again)
            self._whole, whole = side_by_side(
                lambda: whole_frame_faults(binned, list(binned.angles_deg), info), models_for_trim
            )
        else:
            self._whole = whole = models_for_trim()
        trim = trim_for(whole) if correct else None
        del whole  # the maps need the memory
        self.release_memory()
        if trim and self._hand:
            trim = self._hand.undone_before(trim)
        if again and self._hand:
            self._add_late(*again)
        matrix, record = trim or (None, None)
        maps = self._fit.finish(info, refitted, matrix).with_info(corrections=record)
        self._bad_pixels = self._fit.bad_pixels
        del self._fit  # a second pass needs the memory
        self.release_memory()
        return maps

    def release_memory(self) -> None:
        """Only for large frames, since memory that is taken again costs time."""
        if math.prod(self._frame_shape) >= LARGE_FRAME_VALUES:
            release_freed_memory()

    def examine(
        self, maps: Maps, repeat: np.ndarray | None, correction: Correction | None = None
    ) -> Examination:
        """Look for faults in the frames, and in the `repeat` of the first angle."""
        if repeat is not None:
            self._add_late(repeat, maps.info.angles_deg[0], len(maps.info.angles_deg))
        known, self._whole = self._whole, None
        if correction and correction.common_area is not None:
            maps.valid[~correction.common_area] = False
            self._binned.keep_only(correction.common_area)
            known = None
        return examine(self._binned, maps, correction and correction.found, known)

    def conclude(self, maps: Maps, repeat: RawFrame | None, correct: bool) -> Maps | Correction:
        """The plain maps with their findings, or else the `Correction` for `refit_corrected`."""
        found = self.examine(maps, repeat.pixels if repeat else None)
        if found.corrections.left_out:
            self.spoiled = list(found.corrections.left_out)
            self._limits = FaultLimits.of(maps, self._binned)
        if correct and needs_refit(maps, found):
            is_mosaic = bool(self._binned.pattern)
            return Correction(maps, found, self._frame_shape, self._bad_pixels, is_mosaic)
        return found.added_to(maps)

    def would_keep(self, frame: np.ndarray, angle_deg: float, index: int) -> bool:
        """Whether this frame, in the place of a spoiled one, fits the sound frames."""
        binned = self._binned
        self._add_late(frame, angle_deg, index)
        frames = [each for each in binned.means if each == index or each not in self.spoiled]
        copies = find_copies(binned, self._limits.levels_dn[1])
        return index not in copies + find_spoiled(binned, frames, self._limits).indices

    def _add_late(self, frame: np.ndarray, angle_deg: float, index: int) -> None:
        self._binned.add(frame, angle_deg, index)
        if self._hand:
            self._hand.refine({index: angle_deg})


def _fit_stored_frames(
    stack: Stack,
    info: StackInfo,
    on_frame: Callable[[], None],
    correction: Correction | None = None,
    control: RunControl = NO_CONTROL,
) -> SweepFit:
    """Frames go into the fit several at a time, which is faster than one by one."""
    angles_deg = info.angles_deg
    indices = sorted(set(range(len(angles_deg))) - set(correction.left_out if correction else ()))
    is_outside = not (correction or isinstance(stack, ExtraFrames))
    fit = SweepFit(stack.frame_shape, len(angles_deg), bool(info.bayer), is_outside)

    def read(index: int) -> np.ndarray:
        control.check()
        frame = stack.read_frame(index)
        return correction.apply(frame, index) if correction else frame

    def fill(index: int, frame: np.ndarray) -> None:
        if isinstance(stack, FillsFrames) and not correction:
            control.check()
            stack.fill_frame(index, frame)
        else:
            frame[:] = read(index)

    first = read(indices[0])
    size = max(min(BATCH_BYTES // first.nbytes, BATCH_FRAMES, len(indices)), 1)
    batch = np.empty((size, *first.shape), first.dtype)
    batch[0] = first
    del first
    for start in range(0, len(indices), size):
        some = indices[start : start + size]
        frames, their_deg = batch[: len(some)], [angles_deg[index] for index in some]
        if isinstance(stack, FillsFrames):
            fit.add(frames, their_deg, some, fill)
        else:
            for slot in range(0 if start else 1, len(some)):
                fill(some[slot], frames[slot])
            fit.add(frames, their_deg, some)
        for frame, angle_deg in zip(frames, their_deg, strict=True):
            if correction:
                correction.clipped.add(frame, angle_deg)
            on_frame()
    return fit


def _read_repeat(stack: Stack) -> RawFrame | None:
    return stack.read_repeat() if isinstance(stack, ExtraFrames) else None


def refit_corrected(
    stack: Stack,
    correction: Correction,
    on_frame: Callable[[], None] = lambda: None,
    control: RunControl = NO_CONTROL,
) -> Maps:
    """The second pass over the frames, whose verdict is that of the corrected ones."""
    stack, plain = merged(stack), correction.plain_info
    inferred = [note for note in plain.findings if note.code == "white-inferred"]
    inferred = [note for note in inferred if note not in stack.info.findings]
    known = {"white_dn": plain.white_dn, "findings": (*stack.info.findings, *inferred)}
    info = stack.info.model_copy(update=known)
    fit = _fit_stored_frames(stack, info, on_frame, correction, control)
    refitted = correction.clipped.finish()
    maps = fit.solve(info, True, refitted).with_info(angles_deg=info.angles_deg)
    repeat = _read_repeat(stack)
    pixels = correction.apply(repeat.pixels, len(info.angles_deg)) if repeat else None
    found = fit.examine(maps, pixels, correction)
    return correction.recorded(found.added_to(maps), len(refitted.indices))


def fit_stack(
    stack: Stack,
    *,
    correct: bool = True,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> Maps:
    """Fit and examine a capture or an outside stack, reading a few frames at a time.

    Faults that the frames confirm are corrected, and the verdict is that of the corrected
    frames; `correct=False` gives the plain fit. `on_progress` is told the frames done and the
    frames in all, which grow if the frames must be read again.
    """
    if isinstance(stack, MosaicStack):
        control.check()
        return fit_mosaic(stack.read_mosaic(), stack.cell_colours, stack.info)
    stack = merged(stack)
    info = stack.info
    require_three_orientations(info.angles_deg)
    count, counter = len(info.angles_deg), itertools.count(1)

    def on_frame() -> None:
        control.check()
        done = next(counter)
        on_progress(done, count * math.ceil(done / count))

    control.check()
    fit = _fit_stored_frames(stack, info, on_frame, control=control)
    if not isinstance(stack, ExtraFrames) and (instead := fit.levelled(stack)):
        del fit  # the new fit needs the memory
        stack, info = instead, instead.info
        fit = _fit_stored_frames(stack, info, on_frame, control=control)
    rgb = stack.read_rgb() if isinstance(stack, ExtraFrames) else None
    maps, compared = _conclude(fit, info, correct, _read_repeat(stack), rgb)
    if isinstance(maps, Correction):
        del compared  # it is of the plain maps, and the new fit needs the memory
        maps = refit_corrected(stack, maps, on_frame, control)
        return with_rgb_findings(maps, rgb.pixels) if rgb else maps
    del rgb
    fit.release_memory()
    maps = compared.added_to(maps) if compared else maps
    del compared
    fit.release_memory()
    return maps


def _conclude(
    fit: SweepFit, info: StackInfo, correct: bool, repeat: RawFrame | None, rgb: RawFrame | None
) -> tuple[Maps | Correction, RgbExamination | None]:
    """Examine the sweep's frames and prepare its RGB frame at once: each takes only one core."""
    maps = fit.solve(info, correct, repeat=repeat)

    def prepare_rgb() -> RgbExamination | None:
        prepared = RgbExamination(maps, rgb.pixels) if rgb else None
        if prepared and maps.valid.size < LARGE_FRAME_VALUES:  # else it waits for the memory
            prepared.register()
        return prepared

    return side_by_side(lambda: fit.conclude(maps, None, correct), prepare_rgb)
