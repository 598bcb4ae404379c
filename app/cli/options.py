"""How options are declared, those that several commands share, and what is made of them."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from .terminal import tell

if TYPE_CHECKING:
    from ...core.capture import SceneDescription
    from ...core.settings import Settings
    from ...export.processing.options import Processing


def argument(metavar: str, text: str, default: Any = ...) -> Any:
    """A positional argument. Here as in the other declarations, a default of `...` requires it."""
    return typer.Argument(default, metavar=metavar, help=text)


def value(
    metavar: str | None, text: str, default: Any = None, name: str | None = None, **limits: Any
) -> Any:
    """An option with a value. It needs its `name` if `metavar` is that name in capitals."""
    return typer.Option(default, *([name] if name else []), metavar=metavar, help=text, **limits)


def flag(name: str, text: str, default: bool | None = False) -> Any:
    return typer.Option(default, name, help=text)


def output(metavar: str, text: str, default: Any = ...) -> Any:
    return typer.Option(default, "--output", "-o", metavar=metavar, help=text)


FORCE = flag("--force", "Replace outputs that exist.")
AS_JSON = flag("--json", "Print the result as one JSON object.")
SETTINGS_FILE = value("FILE", "A TOML file of settings; flags override it.", name="--settings")
PORT = value("PORT", "The mount's serial port: COM3, /dev/ttyUSB0.", name="--port")
SERIAL = value("NUMBER", "The camera's serial number.")
CAMERA_MAKE = value("DRIVER", "ids (default), flir, basler, or a plug-in's.", name="--camera")
MOUNT_MAKE = value("DRIVER", "ell14 (default), hand, or a plug-in's.", name="--mount")
RIG_MAKE = value("DRIVER", "A plug-in's rig; see doctor.", name="--rig")
SIMULATE = flag("--simulate", "Use the simulated bench.")
MONOCHROME = flag("--monochrome", "The simulated sweep camera has no colour filters.")
REALTIME = flag("--realtime", "Simulated devices take as long as real ones.")
SEED = value("N", "Which simulated scene (default 0).")
EXPOSURE_US = value("US", "Use this exposure rather than metering.")
GAIN = value("FACTOR", "The gain.")
COLLECTION = value(None, "The collection that the scene is in.", default="")
OBJECT_NAME = value(
    None, "The physical object, the same for all its poses.", name="--object", default=""
)
POSE = value(None, "The object's pose.", default="")
OPERATOR_NAME = value(None, "Who takes the capture.", default="")
NOTES = value(None, "Anything else about the scene.", default="")

MAPS_PATH = output("MAPS.h5", "The maps file to write.")
BAYER = value("RGGB", "The images are raw mosaics of this pattern.")
BLACK = value("DN", "The value that no light gives.")
WHITE = value("DN", "The value at which the sensor clips.")
SRGB = flag("--srgb", "Undo sRGB gamma first.")
TIFF = flag("--tiff", "Also save float32 TIFFs.")
METHOD_NAME = value("NAME", "For shots: prior, refined or network; by default the best.")
WEIGHTS_FILE = value("FILE.onnx", "For shots: your own network, from train.")
PICTURES = flag(
    "--pictures/--no-pictures", "Save PNG pictures with legends beside the maps.", default=True
)

CAPTURES = argument("CAPTURE_OR_PROJECT...", "Captures, or their folders.")
CALIBRATIONS = value(
    "FILE", "Use this for every capture that it fits; twice for the sweep's and the rig's."
)
CORRECT = flag(
    "--correct/--no-correct",
    "Undo the wander, drift, spoiled frames and clipping that a sweep's frames bear out, "
    "or give the plain fit. The default is to correct, unless --no-correct was chosen for "
    "the capture earlier.",
    default=None,
)
AS_TAKEN = flag(
    "--as-taken", "Go back to each capture's own calibration, and drop its other choices."
)
WORKERS = value("N", "Local processes; by default as many as memory allows.")
SCHEDULER = value("ADDRESS", "Work on this Dask cluster, over a shared disk.")

RIG_INPUTS = argument("SHOT.h5... | LEFT MIDDLE RIGHT", "Shots, or three images or folders.")
EXTENDED = value("RIG.json", "The calibration to extend.", default=...)
RIG_PATH = output("RIG.json", "The calibration to write.")


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Without the options that were left out."""
    return {name: one for name, one in values.items() if one is not None}


def is_real_mount(driver: str | None) -> bool:
    """Whether --mount names one that the simulated bench cannot stand in for."""
    from ...drivers.hand import HAND

    return bool(driver) and str(driver).strip().lower() != HAND


def settings_from(path: Path | None, **flags: dict[str, Any]) -> "Settings":
    """The file's settings or the defaults, overridden by the flags that were given."""
    from ...core.settings import Settings
    from ...storage.settings_file import load_settings

    changes = {section: given(values) for section, values in flags.items()}
    return (load_settings(path) if path else Settings()).changed(**changes)


def check_capture_path(path: Path, instrument: str, settings: "Settings") -> None:
    """Refuse a name that would hide the capture, and warn of an unused project calibration."""
    from ...core.errors import InputError
    from ...storage.entry import may_be_capture

    if not (may_be_capture(path.name) or path.is_dir()):
        raise InputError(
            f"A file named {path.name} would not be taken for a capture.",
            "End it with .h5, but not with .maps.h5, .rgb.h5 or .truth.h5, and start with no dot.",
        )
    warn_of_unused_calibration(path.parent, instrument, settings)


def warn_of_unused_calibration(project: Path, instrument: str, settings: "Settings") -> None:
    from ...core.errors import InputError
    from ...storage.project import SETTINGS_NAME
    from ...storage.settings_file import load_settings

    if getattr(settings, instrument).calibration:
        return
    with contextlib.suppress(InputError):
        if getattr(load_settings(own := project / SETTINGS_NAME), instrument).calibration:
            tell(f"Warning: this project's calibration is not used. To use it: --settings {own}")


def scene_from(*texts: str) -> "SceneDescription":
    """Describe a scene by its collection, object, pose, operator and notes."""
    from ...core.capture import SceneDescription

    names = "collection", "object", "pose", "operator", "notes"
    values: dict[str, str] = dict(zip(names, texts, strict=True))
    return SceneDescription.checked(values, "The scene's description")


def processing_from(
    calibration: list[Path] | None,
    correct: bool | None,
    method: str | None,
    weights: Path | None,
    as_taken: bool = False,
) -> "Processing":
    from ...export.processing.options import Processing

    return Processing.load(calibration or (), correct, method, weights, as_taken)
