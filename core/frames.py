"""What a camera delivers, and what is needed to interpret it."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from .bayer import BayerPattern
from .model import Model


def full_scale_dn(white_dn: float) -> float:
    """The full scale of the bit depth that a white level lies in, which a sensor need not fill.

    >>> full_scale_dn(1.0), full_scale_dn(4095), full_scale_dn(30000)
    (1, 4096, 65536)
    """
    return next((2**bits for bits in (0, 8, 10, 12, 14) if white_dn <= 1.06 * 2**bits), 2**16)


def clip_level_dn(white_dn: float) -> float:
    """Values from here up count as clipped: 250 of 255, since sensors bend before they clip."""
    return white_dn * 250 / 255


def dark_level_dn(black_dn: float, white_dn: float) -> float:
    """Means that lie less than this above black count as too dark: 5 of 255."""
    return (white_dn - black_dn) * 5 / 255


class DeviceInfo(Model):
    """A device's identity, as captures record it."""

    model: str
    """The maker's name for the model."""
    serial: str
    """The serial number, by which a resumed sweep knows its devices."""
    firmware: str = ""
    """The firmware's version, if the device states it."""
    simulated: bool = False
    """True for a simulated device, whose captures are marked as such."""


class Region(Model):
    """A rectangle of the sensor. It starts on even pixels, which keeps the Bayer pattern."""

    left_px: int = Field(ge=0, multiple_of=2)
    """The first column."""
    top_px: int = Field(ge=0, multiple_of=2)
    """The first row."""
    width_px: int = Field(ge=2)
    """The count of columns."""
    height_px: int = Field(ge=2)
    """The count of rows."""

    @property
    def shape(self) -> tuple[int, int]:
        """(H, W), as of a frame's array."""
        return self.height_px, self.width_px

    def __str__(self) -> str:
        return f"{self.width_px} × {self.height_px} px at ({self.left_px}, {self.top_px})"


class SensorFormat(Model):
    """How to read a camera's raw values, which are in counts (DN)."""

    bayer: BayerPattern | None
    """The colours of the top left 2 × 2 pixels, row by row, such as "RGGB"; None if monochrome."""
    black_dn: float
    """The value that no light gives."""
    white_dn: float
    """The value at which the sensor clips."""

    @property
    def range_dn(self) -> float:
        """The counts from black to white."""
        return self.white_dn - self.black_dn

    @property
    def pattern_name(self) -> str:
        """The Bayer pattern, or "monochrome"."""
        return self.bayer or "monochrome"


class Exposure(Model):
    """Everything that scales a raw value."""

    exposure_us: float = Field(gt=0)
    """The exposure time in microseconds."""
    gain: float = Field(default=1.0, gt=0)
    """The gain of all colours, as a factor, not in dB."""
    white_balance: tuple[float, float, float] = (1.0, 1.0, 1.0)
    """Further factors for red, green and blue."""


@dataclass(frozen=True)
class RawFrame:
    """One frame as the camera delivered it."""

    pixels: np.ndarray
    """The (H, W) raw counts, a mosaic if in colour: uint16, or uint8 in the rig's preview."""
    frame_id: int
    """The camera's own count of its frames."""
    camera_time_ns: int
    """The frame's timestamp in nanoseconds, on the camera's own clock."""
    exposure: Exposure
    """The exposure that the camera reports for this frame."""


@dataclass(frozen=True)
class AngleFrame:
    """A frame with the mount's angles (NaN without a polarizer) and its Unix time."""

    frame: RawFrame
    commanded_deg: float
    reached_deg: float
    time_s: float
    long: "AngleFrame | None" = None
    """A bracketed sweep's frame of the longer exposure, at the same angle."""
