"""Writing and fitting frames on two threads, while the devices go on to the next angle."""

import contextlib
import functools
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ...core.capture import Ending
from ...core.frames import AngleFrame
from ...core.maps import Maps
from ...core.stack import Levels, StackInfo
from ...reconstruction.sweep.bracket import merge_frames, merged
from ...reconstruction.sweep.correction.plan import Correction
from ...reconstruction.sweep.correction.trim import trim_planes
from ...reconstruction.sweep.fit import StreamingFit
from ...reconstruction.sweep.stack_fit import SweepFit, fit_stack, refit_corrected
from ...storage.capture_reader import Capture
from ...storage.capture_writer import CaptureWriter
from ...storage.maps_file import write_maps, write_maps_ahead
from ...storage.sweep_datasets import Group
from .rgb import with_rgb_of

BACKLOG_FRAMES = 16
"""When the disk or the fit falls this far behind, the sweep waits: it never drops a frame."""


class _NeedsRefitError(Exception):
    """Ends the writing of uncorrected maps that turn out to need a correction."""


class Recorder:
    def __init__(
        self, capture: Capture, on_fitted: Callable[[np.ndarray, float], None], correct: bool = True
    ) -> None:
        self._correct = correct
        stored = merged(capture)
        self._info = stored.info.model_copy(update={"findings": ()})
        self._mount = capture.header.settings.mount
        self._on_fitted = on_fitted
        self._fit = SweepFit(capture.frame_shape, capture.frames_planned, bool(self._info.bayer))
        self._writer = CaptureWriter(capture.path)
        self._writer.set_ending("unfinished")
        self._disk = ThreadPoolExecutor(1, "stokeslab-disk")
        self._fitter = ThreadPoolExecutor(1, "stokeslab-fit")
        self._writes: deque[Future[None]] = deque()
        self._capture_with_repeat: Future[Capture] = Future()
        self._examined = threading.Event()
        self._final_capture: Future[Capture] = Future()
        self._path = capture.path
        self._completed: Future[None] = Future()
        # Whether the running fit differs from the file: a frame was replaced, or fills a gap.
        self._is_stale = not capture.done[: capture.frames_done].all()
        self._fitter.submit(_compile_kernels, capture.bracket_ratio)

        def add_stored(index: int) -> None:
            self._add(stored.read_frame(index), self._info.angles_deg[index])

        self._fits = [self._fitter.submit(add_stored, i) for i in range(len(self._info.angles_deg))]
        self._stored_fits = len(self._fits)

    def record(self, group: Group, index: int, taken: AngleFrame) -> None:
        """Queue a frame. The failure of an earlier write is raised here."""
        self._writes.append(self._disk.submit(self._writer.write_frame, group, index, taken))
        if group == "":
            angle_deg = self._mount.analyzer_deg(taken.reached_deg)
            self._fits.append(self._fitter.submit(self._add_taken, taken, angle_deg))
            if len(self._fits) - self._stored_fits > BACKLOG_FRAMES:
                self._fits[-BACKLOG_FRAMES].exception()  # a failed fit must not stop the capture
        while self._writes and (self._writes[0].done() or len(self._writes) > BACKLOG_FRAMES):
            self._writes.popleft().result()

    def log(self, text: str) -> None:
        self._writer.log(text)

    def flush(self) -> None:
        while self._writes:
            self._writes.popleft().result()

    def start_saving(self, maps_path: Path) -> Future[Maps]:
        """Solve and write while the mount turns back. The file appears after `examine`.

        A sweep with something to correct is fitted again from its file, after `finish_saving`.
        """

        def save() -> Maps:
            try:
                plain = None if self._is_stale else self._save_uncorrected(maps_path)
            finally:
                self._examined.set()
            capture = self._final_capture.result()
            if plain is None or self._is_stale:
                del plain  # the new fit needs the memory
                maps = fit_stack(capture, correct=self._correct)
            elif isinstance(plain, Maps):
                return plain
            else:
                maps = refit_corrected(capture, plain)
            write_maps(maps_path, maps, overwrite=True)
            return maps

        return self._fitter.submit(save)

    def examine(self, capture: Capture) -> None:
        """Give the maps the findings of the capture, which now holds its repeated frame."""
        self._capture_with_repeat.set_result(capture)

    def spoiled_frames(self) -> list[int]:
        """Wait for the examination, and return the indices of the frames that it sets aside."""
        self._examined.wait()
        return self._fit.spoiled

    def fits_the_others(self, index: int, taken: AngleFrame) -> bool:
        angle_deg = self._mount.analyzer_deg(taken.reached_deg)
        return self._fit.would_keep(self._merged(taken), angle_deg, index)

    def replace(self, index: int, taken: AngleFrame) -> None:
        """Store an angle anew. The maps are then fitted from the file."""
        self.flush()
        self.log(f"The frame at {taken.commanded_deg:g}° was spoiled, and is retaken.")
        self._is_stale = True
        self._writer.replace_frame(index, taken)

    def finish_saving(self, capture: Capture) -> None:
        """Let the maps be completed, since no frame of the capture will change any more."""
        self._final_capture.set_result(capture)

    def start_saving_with_rgb(self, maps_path: Path, saved: Future[Maps]) -> Future[Maps]:
        """Write the maps anew while the polarizer is taken out, to hold the RGB frame's findings.

        The new file replaces the `saved` one only if the sweep is completed.
        """

        @functools.cache
        def examined() -> Maps:
            self._completed.result()
            return with_rgb_of(Capture(self._path), saved.result())

        def save() -> Maps:
            write_maps_ahead(maps_path, saved.result(), lambda: examined().info, overwrite=True)
            return examined()

        return self._fitter.submit(save)

    def close(self, ending: Ending, detail: str = "") -> None:
        """Write the queued frames and the ending. If the sweep is whole, wait for its maps too."""
        self._capture_with_repeat.cancel()
        is_cut_short = self._final_capture.cancel()
        try:
            self._disk.shutdown()
            self._writer.set_ending(ending, detail)
            if ending == "completed":
                self._completed.set_result(None)
        finally:
            self._completed.cancel()
            self._writer.close()
            self._fitter.shutdown(cancel_futures=is_cut_short)

    def _merged(self, taken: AngleFrame) -> np.ndarray:
        pixels = taken.frame.pixels
        return merge_frames(pixels, taken.long.frame.pixels, self._info) if taken.long else pixels

    def _add_taken(self, taken: AngleFrame, angle_deg: float) -> None:
        self._add(self._merged(taken), angle_deg)

    def _add(self, pixels: np.ndarray, angle_deg: float) -> None:
        self._fit.add(pixels[None], [angle_deg])
        self._on_fitted(pixels, angle_deg)

    def _save_uncorrected(self, maps_path: Path) -> Maps | Correction:
        """Write and return the uncorrected maps, or else return the correction that they need."""
        for fitted in self._fits:
            fitted.result()
        maps = self._fit.solve(self._info, self._correct)
        with ThreadPoolExecutor(1, "stokeslab-examine") as thread:
            examined = thread.submit(self._examine, maps)

            def final_info() -> StackInfo:
                if isinstance(outcome := examined.result(), Correction):
                    raise _NeedsRefitError
                return outcome.info

            with contextlib.suppress(_NeedsRefitError):
                write_maps_ahead(maps_path, maps, final_info, overwrite=True)
        return examined.result()

    def _examine(self, maps: Maps) -> Maps | Correction:
        capture = self._capture_with_repeat.result()
        maps = maps.with_info(findings=(*capture.info.findings, *maps.info.findings))
        outcome = self._fit.conclude(maps, merged(capture).read_repeat(), self._correct)
        self._examined.set()
        return outcome


def _compile_kernels(bracket_ratio: float) -> None:
    """On a first run this takes seconds, better spent now than after the last frame."""
    fit = StreamingFit((2, 2))
    fit.add(np.ones((4, 2, 2), np.float32 if bracket_ratio > 1 else np.uint16), [0, 45, 90, 135])
    fit.finish(Levels(bayer="RGGB", white_dn=4095, bracket_ratio=bracket_ratio))
    trim_planes(np.zeros((4, 1, 1), np.float32), np.zeros((3, 4), np.float32))
