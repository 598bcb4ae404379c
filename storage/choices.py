"""What was chosen for processing a capture, kept beside it since the capture never changes."""

import contextlib
from typing import Any

from ..core import remedies
from ..core.choices import Choices
from ..core.errors import InputError
from .records import load_record, save_record
from .recovered_choices import recover_choices
from .sharing import taking_turns
from .shot_file import AnyCapture
from .side_files import choices_path_for


def read_choices(capture: AnyCapture) -> Choices:
    """A capture's recorded choices, or else those that the maps beside it were made with."""
    return _recorded(capture) or recover_choices(capture)


def write_choices(capture: AnyCapture, choices: Choices, even_if_empty: bool = False) -> None:
    """Record a capture's choices. No file is made if nothing was ever chosen."""
    with contextlib.suppress(InputError):
        if (recorded := _recorded(capture)) == choices:
            return
        is_unneeded = choices.is_empty and not (recorded or even_if_empty)
        if is_unneeded and recover_choices(capture).is_empty:
            return
    save_record(choices_path_for(capture.path), choices)


def change_choices(capture: AnyCapture, **changes: Any) -> None:
    with taking_turns(capture.path.parent):
        write_choices(capture, read_choices(capture).changed(**changes))


def _recorded(capture: AnyCapture) -> Choices | None:
    if not (path := choices_path_for(capture.path)).exists():
        return None
    try:
        choices = load_record(path, Choices)
    except InputError as error:
        remedy = f"{error.remedy} {remedies.AS_TAKEN}"
        raise type(error)(error.cause, remedy) from error
    return choices if choices.capture_id == capture.header.capture_id else None
