"""The log file, shared by the command line and the window."""

import contextlib
import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from ..storage.files import user_folder
from .redaction import without_private_options


class _DiscreetFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return without_private_options(super().format(record))


def log_path() -> Path:
    return user_folder() / "stokeslab.log"


def _rotate(source: str, target: str) -> None:
    """Windows renames no file that another stokeslab has open; the log then grows a while."""
    with contextlib.suppress(OSError):
        Path(source).replace(target)


def start_log() -> None:
    """Work goes on without a log where none can be written, as on a read-only home folder."""
    root = logging.getLogger()
    if any(handler.name == "stokeslab" for handler in root.handlers):
        return
    handler: logging.Handler = logging.NullHandler()
    with contextlib.suppress(OSError):
        log_path().parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(
            log_path(), maxBytes=2**21, backupCount=2, encoding="utf-8", errors="replace"
        )
        handler.rotator = _rotate
    handler.name = "stokeslab"
    handler.setFormatter(_DiscreetFormatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    root.addHandler(handler)
    logging.getLogger("stokeslab").setLevel(logging.INFO)
