"""Options that several commands share."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .terminal import tell

if TYPE_CHECKING:
    from ...core.capture import SceneDescription
    from ...core.settings import Settings

SettingsFile = Annotated[
    Path | None,
    typer.Option("--settings", metavar="FILE", help="A TOML file of settings; flags override it."),
]
Port = Annotated[
    str | None,
    typer.Option("--port", metavar="PORT", help="The mount's serial port: COM3, /dev/ttyUSB0."),
]
Serial = Annotated[
    str | None, typer.Option("--serial", metavar="NUMBER", help="The camera's serial number.")
]
CameraMake = Annotated[
    str | None, typer.Option("--camera", metavar="DRIVER", help="A plug-in's camera; see doctor.")
]
MountMake = Annotated[
    str | None, typer.Option("--mount", metavar="DRIVER", help="A plug-in's mount; see doctor.")
]
RigMake = Annotated[
    str | None, typer.Option("--rig", metavar="DRIVER", help="A plug-in's rig; see doctor.")
]
Simulate = Annotated[bool, typer.Option("--simulate", help="Use the simulated bench.")]
Realtime = Annotated[
    bool, typer.Option("--realtime", help="Simulated devices take as long as real ones.")
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Which simulated scene (default 0).")]
ExposureUs = Annotated[
    float | None, typer.Option(metavar="US", help="Use this exposure rather than metering.")
]
Gain = Annotated[float | None, typer.Option(metavar="FACTOR", help="The gain.")]
Collection = Annotated[str, typer.Option(help="The collection that the scene is in.")]
ObjectName = Annotated[
    str, typer.Option("--object", help="The physical object, the same for all its poses.")
]
Pose = Annotated[str, typer.Option(help="The object's pose.")]
OperatorName = Annotated[str, typer.Option(help="Who takes the capture.")]
Notes = Annotated[str, typer.Option(help="Anything else about the scene.")]

MapsPath = Annotated[
    Path, typer.Option("--output", "-o", metavar="MAPS.h5", help="The maps file to write.")
]
Bayer = Annotated[
    str | None, typer.Option(metavar="RGGB", help="The images are raw mosaics of this pattern.")
]
Black = Annotated[float | None, typer.Option(metavar="DN", help="The value that no light gives.")]
White = Annotated[
    float | None, typer.Option(metavar="DN", help="The value at which the sensor clips.")
]
Srgb = Annotated[bool, typer.Option("--srgb", help="Undo sRGB gamma first.")]
Tiff = Annotated[bool, typer.Option("--tiff", help="Also save float32 TIFFs.")]
MethodName = Annotated[
    str | None,
    typer.Option(
        "--method",
        metavar="NAME",
        help="For shots: prior, refined or network; by default the best.",
    ),
]
WeightsFile = Annotated[
    Path | None,
    typer.Option("--weights", metavar="FILE.onnx", help="For shots: your own network, from train."),
]
Pictures = Annotated[bool, typer.Option(help="Save PNG pictures with legends beside the maps.")]


def settings_from(path: Path | None, **flags: dict[str, Any]) -> "Settings":
    """The file's settings or the defaults, overridden by the flags that were given."""
    from ...core.settings import Settings
    from ...storage.settings_file import load_settings

    given = {
        section: {key: value for key, value in values.items() if value is not None}
        for section, values in flags.items()
    }
    return (load_settings(path) if path else Settings()).changed(**given)


def check_capture_path(output: Path, instrument: str, settings: "Settings") -> None:
    """Refuse a name that would hide the capture, and warn of an unused project calibration."""
    from ...core.errors import InputError
    from ...storage.entry import may_be_capture
    from ...storage.project import SETTINGS_NAME
    from ...storage.settings_file import load_settings

    if not (may_be_capture(output.name) or output.is_dir()):
        raise InputError(
            f"A file named {output.name} would not be taken for a capture.",
            "End it with .h5, but not with .maps.h5, .rgb.h5 or .truth.h5, and start with no dot.",
        )
    if getattr(settings, instrument).calibration:
        return
    with contextlib.suppress(InputError):
        if getattr(load_settings(own := output.parent / SETTINGS_NAME), instrument).calibration:
            tell(f"Warning: this project's calibration is not used. To use it: --settings {own}")


def scene_from(*texts: str) -> "SceneDescription":
    """Describe a scene by its collection, object, pose, operator and notes."""
    from ...core.capture import SceneDescription

    values = dict(zip(SceneDescription.model_fields, texts, strict=True))
    return SceneDescription.checked(values, "The scene's description")
