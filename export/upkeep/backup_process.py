"""The process that backs a project up. It prints a status on a line whenever that changes.

Each line that it is sent asks for a pass, and is a number that the status names after that pass.
"""

import contextlib
import json
import os
import signal
import sys
import threading
import time
from dataclasses import asdict, replace
from pathlib import Path

import psutil

from ...core.errors import as_stokeslab_error
from .backup_pass import BackupCopier
from .backup_status import backup_status

LOOK_EVERY_S = 2.0
REST_FACTOR = 30
"""Looking through a large project takes no more than one part in so many of the time."""
SILENT_S = 60.0
LAST_PASS = 2**31
"""After the pass of this number the process ends, and it goes on until then without its parent."""


class BackupProcess:
    """One thread copies, and may hang with its disk. Another reports, and never touches that."""

    def __init__(self, project: Path) -> None:
        self._copier = BackupCopier(project)
        self._wanted, self._passed = threading.Event(), threading.Event()
        self._asked = self._answered = 0
        self._passes, self._is_copying, self._bug = 0, False, ""
        self._rest_s = LOOK_EVERY_S
        self._thread = threading.Thread(target=self._copy, daemon=True)

    def run(self) -> None:
        self._thread.start()
        threading.Thread(target=self._listen, daemon=True).start()
        said, progress, moved_s = "", None, time.monotonic()
        while True:
            self._passed.clear()
            answered, began_s = self._answered, time.thread_time()
            status = backup_status(self._copier.project, self._bug or self._copier.problem)
            self._rest_s = max(LOOK_EVERY_S, REST_FACTOR * (time.thread_time() - began_s))
            if progress != (progress := self._progress()) or not self._is_copying:
                moved_s = time.monotonic()
            elif time.monotonic() > moved_s + SILENT_S:
                problem = f"The disk of {status.folder} does not answer. Check its connection."
                status, answered = replace(status, problem=problem), self._asked
            if answered == LAST_PASS:
                return
            if said != (said := json.dumps([answered, asdict(status)], default=str)):
                with contextlib.suppress(OSError):
                    print(said, flush=True)
            self._passed.wait(self._rest_s)

    def _progress(self) -> object:
        """What changes unless the copying thread is stuck in a call to the disk."""
        threads = psutil.Process().threads()
        return self._passes, [one for one in threads if one.id == self._thread.native_id]

    def _copy(self) -> None:
        while True:
            self._wanted.clear()
            asked, self._is_copying = self._asked, True
            if asked != self._answered:
                self._copier.retry_now()
            try:
                self._copier.catch_up()
                self._bug = ""
            except Exception as error:
                self._bug = str(as_stokeslab_error(error))
            self._is_copying, self._passes = False, self._passes + 1
            if self._answered != asked:
                self._answered = asked
                self._passed.set()
            self._wanted.wait(self._rest_s)

    def _listen(self) -> None:
        for line in sys.stdin:
            self._asked = int(line)
            self._wanted.set()
            if self._asked == LAST_PASS:
                return
        os._exit(0)  # whoever started it has gone; an archive bears a kill at any instant


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl+C means
    BackupProcess(Path(sys.argv[1])).run()
    os._exit(0)  # the copying thread may be stuck
