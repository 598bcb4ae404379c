"""How to read an input: the one record that the commands, the API and the window fill in."""

from pathlib import Path
from typing import Any

from pydantic import Field, field_validator, model_validator

from ...core.bayer import BayerPattern, parse_bayer
from ...core.model import Model
from ...core.polarization_mosaic import MosaicKind


class ReadOptions(Model):
    """What the user says about an input. Whatever is left out comes from the files."""

    angles_deg: tuple[float, ...] | None = None
    """One angle for each image, in natural name order."""
    angles: str | None = None
    """The same as text: a list, START:STOP:STEP, or the name of a text file."""
    images: dict[str, float] | None = None
    """In place of those: the images to fit, by name, with their angles in degrees."""
    half_wave: bool = False
    """The angles are those of a half-wave plate that turned before a fixed analyzer."""
    glob: str | None = None
    """A pattern of names that chooses among a folder's images."""
    scene: str | None = None
    """Which scene to read, where a folder or an array holds several."""
    repeats: bool = False
    """The images of one angle are repeats of one scene, however much they differ."""
    array: str | None = None
    """Which array of a MATLAB, HDF5 or .npz file holds the images."""
    angle_axis: int | None = None
    """Which axis of the array holds the angles, counted from 0; -1 is the last."""
    bayer: BayerPattern | None = None
    """The colour filter pattern of raw mosaics."""
    mosaic: MosaicKind | None = None
    """Each image is the raw frame of a polarization camera of this kind, and is fitted alone."""
    black_dn: float | None = Field(default=None, ge=-1e16, le=1e16)
    """The value that no light gives, in the images' own counts."""
    white_dn: float | None = Field(default=None, ge=1e-16, le=1e16)
    """The value at which the sensor clips, in the images' own counts."""
    dark: Path | None = None
    """A frame that was taken without light, to be subtracted in place of a black level."""
    undo_srgb: bool = False
    """The images are sRGB-encoded, whatever their files state."""
    linear: bool = False
    """The images are linear, whatever their files state."""
    same_exposure: bool = False
    """The images are on one scale, whatever exposures their files state."""

    @field_validator("bayer", mode="before")
    @classmethod
    def _in_any_case(cls, text: Any) -> Any:
        return parse_bayer(str(text)) if text else None

    @field_validator("mosaic", mode="before")
    @classmethod
    def _in_any_spelling(cls, text: Any) -> Any:
        return str(text).strip().lower().replace("color", "colour") if text else None

    @model_validator(mode="after")
    def _without_contradiction(self) -> "ReadOptions":
        if self.undo_srgb and self.linear:
            raise ValueError("the images cannot be both sRGB and linear")
        if self.dark and self.black_dn is not None:
            raise ValueError("a dark frame holds the black level, so give only one of them")
        if self.angles is not None and self.angles_deg is not None:
            raise ValueError("the angles are given twice")
        if self.mosaic and (self.angles or self.angles_deg or self.images or self.half_wave):
            raise ValueError("a polarization mosaic has its own four angles, so give none")
        if self.mosaic == "mono" and self.bayer:
            raise ValueError("a mono mosaic has no Bayer pattern")
        return self

    @property
    def given(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        fields = type(self).model_fields
        return {name: value for name, value in self if value != fields[name].default}

    def changed(self, **changes: Any) -> "ReadOptions":
        """The same options with these fields replaced; `InputError` names any that is wrong."""
        return ReadOptions.checked(dict(self) | changes, "The options")
