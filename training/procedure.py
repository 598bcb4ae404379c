"""A whole run, from sets to the weights file, reported in the run's folder as it goes."""

import contextlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..core import remedies
from ..core.control import RunControl
from ..core.errors import CancelledError, StorageError, as_stokeslab_error
from ..storage.records import save_record
from .progress import PROGRESS_NAME, STOP_NAME, RunProgress, running_in
from .run import TrainingRun

REPORT_EVERY_S = 1.0


def carry_out(
    run: TrainingRun,
    sets: Sequence[Path],
    on_progress: Callable[[RunProgress], None] = lambda _: None,
) -> RunProgress:
    """Prepare the samples, train every stage and export. `request_stop` raises `CancelledError`."""
    with running_in(run.folder):
        reporter = _Reporter(run, sets, on_progress)
        try:
            training, validation = run.task.examples(sets, run.folder / "inputs", reporter.prepared)
            baseline = run.task.baseline(validation)._asdict()
            reporter.update(samples=(len(training), len(validation)), baseline=baseline)
            run.train(training, validation, reporter.stepped, reporter.control)
            reporter.update(phase="exporting", title="Exporting", left_s=None)
            run.export(training)
        except (KeyboardInterrupt, CancelledError):
            reporter.update(phase="stopped", title="Stopped", left_s=None)
            again = "Start it again: the samples that are prepared stay so."
            raise CancelledError(remedy=remedies.GO_ON_TRAINING if run.history else again) from None
        except Exception as error:
            problem = str(as_stokeslab_error(error))
            reporter.update(phase="failed", title="Failed", left_s=None, problem=problem)
            raise
        reporter.update(phase="finished", title="Finished")
        return reporter.progress


class _Reporter:
    def __init__(
        self, run: TrainingRun, sets: Sequence[Path], on_progress: Callable[[RunProgress], None]
    ) -> None:
        self._run, self._on_progress, self.control = run, on_progress, RunControl()
        self.progress = RunProgress(
            task=run.task.name,
            sets=tuple(str(folder.absolute()) for folder in sets),
            plan=run.plan.model_dump(),
            stage_ends=run.plan.stage_ends,
            baseline_name=run.task.baseline_name,
        )
        self._timed_from = run.step, time.monotonic()
        self.update()

    def update(self, **changes: Any) -> None:
        run = self._run
        curves = {
            "step": run.step,
            "losses": tuple(run.losses),
            "validations": tuple((step, score._asdict()) for step, score in run.history),
            "kept_step": run.kept[0] if run.history else 0,
        }
        self.progress = self.progress.model_copy(update=curves | changes)
        self._reported_s = time.monotonic()
        with contextlib.suppress(StorageError):  # on Windows a reader can hold the file
            save_record(run.folder / PROGRESS_NAME, self.progress)
        self._on_progress(self.progress)

    def prepared(self, done: int, total: int) -> None:
        if self._is_due():
            self.update(done=done, total=total)
        self.control.check()

    def stepped(self, run: TrainingRun) -> None:
        ends, is_first = run.plan.stage_ends, self.progress.phase != "training"
        if is_first or run.step in ends:
            self._timed_from = run.step, time.monotonic()
        is_validated = len(run.history) > len(self.progress.validations)
        if self._is_due() or is_first or is_validated or self.control.cancelled:
            stage, (first_step, began_s) = run.plan.stage_at(run.step), self._timed_from
            step_s = (time.monotonic() - began_s) / max(run.step - first_step, 1)
            self.update(
                phase="training",
                title=run.task.stage_titles[stage],
                done=run.step,
                total=ends[-1],
                left_s=step_s * (ends[stage] - run.step) if run.step > first_step else None,
            )

    def _is_due(self) -> bool:
        if (self._run.folder / STOP_NAME).exists():
            self.control.cancel()
        return time.monotonic() - self._reported_s > REPORT_EVERY_S
