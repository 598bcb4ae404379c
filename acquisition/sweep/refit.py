"""The polarizer's return after the RGB frame, and its new zero."""

import logging
from pathlib import Path

from ...core.errors import StokeslabError
from ...storage.capture_reader import Capture
from ...storage.files import PathLike
from ..bench import Bench
from ..hooks import Hooks
from .history import present_state
from .moves import move_and_check, stepper_for
from .zero import ZeroKeeper

log = logging.getLogger(__name__)


def confirm_refitted(bench: Bench, capture_path: PathLike, hooks: Hooks | None = None) -> bool:
    """Have the polarizer refitted, at any angle, and measure its zero; False if it is skipped.

    The zero is measured against the capture, whose scene should still stand, or else against the
    fixed film. The next sweep on this bench uses it. If nothing in view is polarized enough, the
    operator is asked for film.
    """
    capture = Capture(capture_path)
    stepper = stepper_for(bench, capture, hooks or Hooks())
    if not move_and_check(stepper, capture, "refit"):
        return False
    ZeroKeeper.after(stepper, capture).after_refit(capture)
    return True


def refit_if_out(bench: Bench, capture_path: Path, hooks: Hooks) -> None:
    """Like `confirm_refitted` after a complete sweep, which no failure here may spoil."""
    if not present_state(bench).is_out:
        return
    try:
        if confirm_refitted(bench, capture_path, hooks):
            return
    except StokeslabError as error:
        log.warning("The sweep is complete, but the refit was not measured. %s", error.cause)
    log.warning("Refit the polarizer before the next sweep, which will look for its zero.")
