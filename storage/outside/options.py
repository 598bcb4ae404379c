"""How to read an input: the one record that the commands, the API and the window fill in."""

from typing import Any

from pydantic import Field, field_validator

from ...core.bayer import BayerPattern, parse_bayer
from ...core.model import Model


class ReadOptions(Model):
    """What the user says about an input. Whatever is left out comes from the files."""

    angles_deg: tuple[float, ...] | None = None
    """One angle for each image, in natural name order."""
    angles: str | None = None
    """The same as text: a list, or START:STOP:STEP."""
    glob: str | None = None
    """A pattern of names that chooses among a folder's images."""
    bayer: BayerPattern | None = None
    """The colour filter pattern of raw mosaics."""
    black_dn: float | None = Field(default=None, ge=-1e16, le=1e16)
    """The value that no light gives, in the images' own counts."""
    white_dn: float | None = Field(default=None, ge=1e-16, le=1e16)
    """The value at which the sensor clips, in the images' own counts."""
    undo_srgb: bool = False
    """The images are sRGB-encoded."""

    @field_validator("bayer", mode="before")
    @classmethod
    def _in_any_case(cls, text: Any) -> Any:
        return parse_bayer(str(text)) if text else None

    @property
    def given(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        fields = type(self).model_fields
        return {name: value for name, value in self if value != fields[name].default}

    def changed(self, **changes: Any) -> "ReadOptions":
        """The same options with these fields replaced; `InputError` names any that is wrong."""
        return ReadOptions.checked(dict(self) | changes, "The options")
