"""The maps of a sweep that is already on the disk."""

import contextlib

from ...core.errors import InputError
from ...core.maps import Maps
from ...reconstruction.sweep.stack_fit import fit_stack
from ...storage.capture_reader import Capture
from ...storage.choices import read_choices
from ...storage.maps_file import read_maps, write_maps
from ...storage.side_files import maps_path_for
from ...storage.stacks import open_stack
from ..hooks import Hooks, Progress


def fit_again(capture: Capture, hooks: Hooks) -> Maps:
    """Fit a complete sweep from its file, with the choices stored for it, and save the maps."""
    hooks.on_progress(Progress("saving", capture.frames_done, capture.frames_planned))
    choices = read_choices(capture)
    stack = open_stack(capture.path, **choices.reading)
    maps = fit_stack(stack, correct=choices.correct, control=hooks.control)
    write_maps(maps_path_for(capture.path), maps, overwrite=True)
    return maps


def maps_beside(capture: Capture, hooks: Hooks) -> Maps:
    """The maps beside a capture, fitted again if they are missing or another capture's."""
    with contextlib.suppress(InputError):
        if capture.is_source_of((maps := read_maps(maps_path_for(capture.path))).info):
            return maps
    return fit_again(capture, hooks)
