"""The process that trains and scores for another, which thus never imports PyTorch.

It writes lines of JSON, each a name and its value, and stops once nobody reads them.
"""

import json
import logging
import os
import sys
import traceback
from pathlib import Path
from typing import Any

from ..core.errors import CancelledError, as_stokeslab_error
from ..core.model import Model
from .held_out import score_test_split
from .plan import TaskName
from .progress import CHECKPOINT_NAME, request_stop, require_extra
from .survey import has_test_samples


class TrainingJob(Model):
    """A run to begin, or to resume if its folder holds a checkpoint, and then to score."""

    folder: str
    sets: tuple[str, ...]
    task: TaskName
    asked: dict[str, Any]
    """Fields of the task's plan, for a run that is begun."""
    device: str = "cpu"
    in_use: str | None = None
    """The rig's present weights, which a new run starts from and must beat."""


class _Messenger(logging.Handler):
    def __init__(self, folder: Path) -> None:
        super().__init__(logging.WARNING)
        self._folder, self._pipe = folder, os.dup(1)
        os.dup2(2, 1)  # libraries print too

    def send(self, name: str, value: object) -> None:
        try:
            os.write(self._pipe, json.dumps([name, value]).encode() + b"\n")
        except OSError:  # the window is gone
            if name in ("training", "scoring"):
                request_stop(self._folder)

    def emit(self, record: logging.LogRecord) -> None:
        self.send("warning", record.getMessage())


def _work(job: TrainingJob, messenger: _Messenger) -> None:
    require_extra()
    from .procedure import carry_out
    from .run import TrainingRun

    folder, sets = Path(job.folder), [Path(name) for name in job.sets]
    in_use = Path(job.in_use) if job.in_use and job.task == "rig" else None
    if (folder / CHECKPOINT_NAME).exists():
        run = TrainingRun.resumed(folder, {}, job.device, job.task)
    else:
        run = TrainingRun.begun(folder, job.asked, job.device, in_use, task=job.task)
    # A finished run passes through here too, which proves that the set's splits are as they were.
    carry_out(run, sets, lambda _: messenger.send("training", None))
    if has_test_samples(sets, job.task):
        score_test_split(folder, sets, job.task, in_use, lambda *n: messenger.send("scoring", n))


def main() -> None:
    job = TrainingJob(**json.loads(sys.argv[1]))
    messenger = _Messenger(Path(job.folder))
    logging.getLogger("stokeslab").addHandler(messenger)
    problem = None
    try:
        _work(job, messenger)
    except (CancelledError, KeyboardInterrupt):
        pass
    except Exception as error:
        problem = str(as_stokeslab_error(error))
        messenger.send("trace", traceback.format_exc())
    messenger.send("ended", problem)
