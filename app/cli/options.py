"""Options that the commands which open devices share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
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
Simulate = Annotated[bool, typer.Option("--simulate", help="Use the simulated bench.")]


def settings_from(path: Path | None, **flags: dict[str, Any]) -> "Settings":
    """The file's settings or the defaults, overridden by the flags that were given."""
    from ...core.settings import Settings
    from ...storage.settings_file import load_settings

    given = {
        section: {key: value for key, value in values.items() if value is not None}
        for section, values in flags.items()
    }
    return (load_settings(path) if path else Settings()).changed(**given)
