"""Starting, following and stopping the process of `child.py`. No PyTorch."""

import contextlib
import json
import logging
import threading
from pathlib import Path
from typing import Any, Literal

from ..core.background import start_in_background
from .child import TrainingJob
from .progress import request_stop

log = logging.getLogger(__name__)

_PROGRAM = f"from {__package__}.child import main; main()"
KILLED = "The training's process ended without a word. It may have run out of memory."


class TrainingProcess:
    """Any thread may read its attributes. The run's folder tells how the training goes."""

    def __init__(self, job: TrainingJob) -> None:
        self.folder = Path(job.folder)
        self.phase: Literal["loading", "training", "scoring", "ended"] = "loading"
        self.scored_share = 0.0
        self.warnings: tuple[str, ...] = ()
        self.problem = ""
        """Once it has ended: why it failed, with the remedy."""
        self._outcome = KILLED
        self._process = start_in_background(_PROGRAM, json.dumps(job.model_dump()))
        self.pid = self._process.pid
        threading.Thread(target=self._follow, name="stokeslab-training", daemon=True).start()

    def stop(self) -> None:
        """Have it save its checkpoint and end. A request between two phases must be repeated."""
        if self.phase == "loading":  # there is nothing to save, and a download may take long
            self._outcome = ""
            self._process.terminate()
        elif self.phase != "ended":
            request_stop(self.folder)

    def _follow(self) -> None:
        with self._process as process:
            for line in process.stdout or ():
                with contextlib.suppress(ValueError, TypeError):  # cut short by a kill
                    self._hear(*json.loads(line))
        self.problem, self.phase = self._outcome, "ended"

    def _hear(self, name: str, value: Any) -> None:
        if name == "training":
            self.phase = name
        elif name == "scoring":
            self.phase, self.scored_share = name, value[0] / value[1]
        elif name == "warning":
            log.warning("%s", value)
            self.warnings = (*self.warnings, value)
        elif name == "trace":
            log.error("Training failed.\n%s", value)
        elif name == "ended":
            self._outcome = value or ""
