"""Backing a project up in the background, while it is being filled.

The work is done by a process of its own. A thread would share Python's lock and HDF5's with the
sweep, and could not be ended while its disk hangs.
"""

import contextlib
import json
import subprocess
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ...core.awake import staying_awake
from ...core.background import start_in_background
from ...core.control import NO_CONTROL, RunControl
from ...core.errors import StokeslabError
from ...storage.files import PathLike
from .backup_folder import backup_of
from .backup_process import LAST_PASS
from .backup_status import BackupStatus

POLL_S = 0.05
RESTART_S = 5.0
DEATHS_WAITED_FOR = 3
_PROGRAM = f"from {__package__}.backup_process import main; main()"


class Backup:
    """Copies what changes in a project to the backup that `choose_backup` gave it, until closed.

    `status` says what is not yet safe, and `on_change` is told of it on another thread.
    """

    def __init__(
        self, project: PathLike, on_change: Callable[[BackupStatus], None] = lambda status: None
    ) -> None:
        self.project, self._on_change = Path(project).resolve(), on_change
        self.status = BackupStatus()
        self._process: subprocess.Popen[str] | None = None
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._asked = self._answered = self._deaths = 0
        try:
            setting = backup_of(self.project)
        except StokeslabError as error:
            setting, self.status = None, BackupStatus(problem=str(error))
        if setting:
            self.status = BackupStatus(Path(setting.folder), is_known=False)
            threading.Thread(target=self._follow, name="backup", daemon=True).start()
        else:
            self._closed.set()

    def __enter__(self) -> "Backup":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def finish(self, control: RunControl = NO_CONTROL) -> BackupStatus:
        """Wait until all is copied that can be. An absent, full or hanging disk ends the wait."""
        with self._lock:
            self._asked += 1
            self._ask()
        last_death = self._deaths + DEATHS_WAITED_FOR
        with staying_awake():
            while self._answered < self._asked and self._deaths < last_death:
                if self._closed.is_set():
                    break
                control.wait(POLL_S)
        return self.status

    def close(self) -> None:
        """Stop at once. What is left is copied the next time."""
        with self._lock:
            self._closed.set()
            if self._process:
                self._process.kill()

    def leave(self) -> None:
        """Return at once, and let the process end by itself after one more pass."""
        with self._lock:
            if self._process and self._process.stdin and not self._closed.is_set():
                with contextlib.suppress(OSError, ValueError):
                    print(LAST_PASS, file=self._process.stdin, flush=True)
            self._closed.set()

    def _ask(self) -> None:
        if self._process and self._process.stdin:
            with contextlib.suppress(OSError, ValueError):  # its successor is asked again
                print(self._asked, file=self._process.stdin, flush=True)

    def _follow(self) -> None:
        while True:
            with contextlib.suppress(OSError):
                with self._lock:
                    if self._closed.is_set():
                        return
                    self._process = process = start_in_background(_PROGRAM, str(self.project))
                    self._ask()
                with process:
                    for line in process.stdout or ():
                        self._hear(line)
            stopped = "The backup's process has stopped, and is being started again."
            self._tell(replace(self.status, problem=stopped, is_known=False))
            self._deaths += 1
            self._closed.wait(RESTART_S)

    def _hear(self, line: str) -> None:
        with contextlib.suppress(ValueError, TypeError):  # cut short by a kill
            answered, values = json.loads(line)
            values |= {"folder": values["folder"] and Path(values["folder"])}
            self._tell(BackupStatus(**values | {"unsafe": tuple(values["unsafe"])}))
            self._answered = answered

    def _tell(self, status: BackupStatus) -> None:
        if status != self.status and not self._closed.is_set():
            self.status = status
            self._on_change(status)
