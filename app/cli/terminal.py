"""What every command shares: results on standard output, everything else on standard error."""

import _thread
import contextlib
import functools
import json
import logging
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperCommand

from ..wording import reworded

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger(__name__)
INTERRUPTED = 130


def add_commands(
    group: typer.Typer, commands: Iterable[Callable[..., None]], **classes: type[TyperCommand]
) -> None:
    """Add commands that run within `reporting_failures`, listed by their whole first sentence.

    `classes` holds, by its name, the class of any command that needs its own.
    """
    for command in commands:
        short_help = (command.__doc__ or "").partition("\n")[0]
        group.command(cls=classes.get(command.__name__), short_help=short_help)(_reporting(command))


def _reporting(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**options: Any) -> None:
        # The window is open for hours, and keeps the computer awake only while it works.
        with reporting_failures(options.get("as_json", False), command.__name__ != "window"):
            command(**options)

    return run


def _for_terminal(text: str) -> str:
    """`text` with flags in its remedies, and without control characters from a note or a name."""
    from .remedies import IN_TERMINAL

    text = reworded(text, IN_TERMINAL).replace("\r\n", "\n")
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def tell(text: str) -> None:
    print(_for_terminal(text), file=sys.stderr, flush=True)


def print_result(result: dict[str, Any], lines: list[str], as_json: bool) -> None:
    # JSON has no NaN or infinity, and other languages' parsers refuse them.
    strict = json.loads(json.dumps(result), parse_constant=lambda _: None)
    print(_for_terminal(json.dumps(strict, indent=2) if as_json else "\n".join(lines)))


def conclude(
    result: dict[str, Any], lines: list[str], problems: dict[Path, str], as_json: bool
) -> None:
    """List the problems, print the result, and exit with 1 if there were any."""
    from ...core.wording import about_file

    for path, problem in problems.items():
        tell(f"Error: {about_file(path, problem)}")
    listed = [{"path": str(path), "problem": problem} for path, problem in problems.items()]
    print_result(result | {"problems": listed}, lines, as_json)
    if problems:
        raise typer.Exit(1)


def confirm(instruction: str, refusal: str = "skip") -> bool:
    """True on Enter; False on 's', or if nobody is there to answer."""
    tell(f"{instruction}\nPress Enter when that is done, or type s and Enter to {refusal}.")
    return is_confirming(sys.stdin.readline() if sys.stdin else "")


def ring() -> None:
    """Sound the terminal's bell, for an operator who is not looking at the screen."""
    if sys.stderr.isatty():
        print("\a", end="", file=sys.stderr, flush=True)


def is_confirming(answer: str) -> bool:
    if not answer:
        tell("Skipped, since there is no keyboard input.")
    return bool(answer) and answer.strip().lower() not in ("s", "skip", "stop", "q", "n", "no")


class _ShowWarnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING:
            tell(f"Warning: {record.getMessage()}")


@contextlib.contextmanager
def _repeating_lost_interrupts() -> Iterator[None]:
    """Python drops a Ctrl+C that arrives in a finalizer, and h5py runs one for every object."""
    earlier = sys.unraisablehook

    def hook(lost: Any) -> None:
        if not isinstance(lost.exc_value, KeyboardInterrupt):
            earlier(lost)
            return
        # Only later, or it would be lost again in here. Timer.start would wait for its thread.
        _thread.start_new_thread(lambda: (time.sleep(0.02), _thread.interrupt_main()), ())

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = earlier


@contextlib.contextmanager
def reporting_failures(as_json: bool = False, is_work: bool = True) -> Iterator[None]:
    """End any failure with its cause and remedy, and a non-zero exit, but no traceback.

    While a command that `is_work` runs, the computer stays awake and Ctrl+C is never lost.
    """
    from ...core.awake import BRIEF_S, staying_awake
    from ...core.errors import CancelledError, ConnectError, as_stokeslab_error
    from ..log import start_log

    start_log()
    log.info("Running: %s", sys.argv[1:])
    warnings = _ShowWarnings()
    logging.getLogger("stokeslab").addHandler(warnings)
    try:
        with contextlib.ExitStack() as working:
            if is_work:
                working.enter_context(staying_awake(BRIEF_S))
                working.enter_context(_repeating_lost_interrupts())
            yield
        return
    except typer.Exit:
        raise
    except (Exception, KeyboardInterrupt) as error:
        failure = as_stokeslab_error(error)
        log.error("%s", failure, exc_info=failure is not error)
    finally:
        logging.getLogger("stokeslab").removeHandler(warnings)
    stopped = isinstance(failure, CancelledError)
    for problem in failure.problems if isinstance(failure, ConnectError) else [failure]:
        tell(f"{'' if stopped else 'Error: '}{problem.cause}\n{problem.remedy}".strip())
    if as_json:
        print_result({"error": failure.cause, "remedy": failure.remedy}, [], as_json)
    raise typer.Exit(INTERRUPTED if stopped else 1)


def _live_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True, markup=False, highlight=False),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=None, detail="")
    return bar


class ProgressLine:
    """A live bar on a terminal; in a pipe or a log, a line for each phase and each tenth."""

    def __init__(self) -> None:
        self._bar = _live_bar() if sys.stderr.isatty() else None
        self._printed: tuple[str, int] | None = None

    def show(self, title: str, done: int = 0, total: int = 0, detail: str = "") -> None:
        detail = f"{done}/{total}  {detail}".strip() if total else detail
        step = title, 10 * done // max(total, 1)
        if bar := self._bar:
            bar.start()
            task = bar.task_ids[0]
            bar.update(task, description=title, completed=done, total=total or 1, detail=detail)
        elif step != self._printed:
            self._printed = step
            tell(f"{title}  {detail}".strip())

    def titled(self, title: str) -> Callable[..., None]:
        """A procedure's `on_progress`."""
        return functools.partial(self.show, title)

    def clear(self) -> None:
        if self._bar:
            self._bar.stop()

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()
