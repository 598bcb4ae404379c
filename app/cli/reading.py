"""The options that say how to read an input, declared once for every command that takes them."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import options as opt

CommandFunction = Callable[..., None]
FROM_FLAGS: Any = None
"""The default of a command's parameter `reading`, which `with_reading_flags` fills in."""

LINEAR = opt.flag("--linear", "The values are linear, whatever tone curve the files state.")
READING_FLAGS: dict[str, tuple[Any, Any]] = {
    "angles": (
        str | None,
        opt.value(
            "A,B,C",
            "Degrees, one for each image in natural name order; START:STOP:STEP; or a text file.",
            name="--angles",
        ),
    ),
    "half_wave": (bool, opt.flag("--half-wave", "The angles are those of a half-wave plate.")),
    "glob": (str | None, opt.value("PATTERN", "Use only these images of a folder.")),
    "scene": (str | None, opt.value("NAME", "Which scene, where the input holds several.")),
    "repeats": (bool, opt.flag("--repeats", "The images of one angle are repeats of one scene.")),
    "array": (str | None, opt.value("NAME", "Which array of a MATLAB, HDF5 or .npz file.")),
    "angle_axis": (
        int | None,
        opt.value("N", "The array's axis of angles, from 0; -1 is the last."),
    ),
    "bayer": (str | None, opt.BAYER),
    "mosaic": (
        str | None,
        opt.value("mono|colour", "The input is one raw frame of a polarization camera."),
    ),
    "black_dn": (float | None, opt.value("DN", "The value that no light gives.", name="--black")),
    "white_dn": (
        float | None,
        opt.value("DN", "The value at which the sensor clips.", name="--white"),
    ),
    "dark": (Path | None, opt.value("FILE", "Subtract this frame, taken without light.")),
    "undo_srgb": (bool, opt.SRGB),
    "linear": (bool, LINEAR),
    "same_exposure": (bool, opt.flag("--same-exposure", "Ignore the exposures that files state.")),
}
"""The type and the option of each field of `ReadOptions`, in the order of the help."""


def with_reading_flags(*left_out: str) -> Callable[[CommandFunction], CommandFunction]:
    """Put the flags in the place of a command's parameter `reading`, which gets `ReadOptions`."""
    flags = {name: flag for name, flag in READING_FLAGS.items() if name not in left_out}

    def decorate(command: CommandFunction) -> CommandFunction:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            from ...storage.outside.options import ReadOptions

            reading = ReadOptions().changed(**{name: values.pop(name) for name in flags})
            command(reading=reading, **values)

        parameters = []
        for own in inspect.signature(command).parameters.values():
            if own.name != "reading":
                parameters.append(own)
                continue
            for name, (kind, option) in flags.items():
                parameters.append(own.replace(name=name, annotation=kind, default=option))
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        vars(run)["__signature__"] = inspect.Signature(parameters)
        return run

    return decorate
