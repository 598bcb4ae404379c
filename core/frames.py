"""What a camera delivers, and what is needed to interpret it."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from .bayer import BayerPattern
from .model import Model


def full_scale_dn(white_dn: float) -> float:
    """Of the bit depth that a white level lies in, which a sensor need not fill.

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
    model: str
    serial: str
    firmware: str = ""
    simulated: bool = False


class Region(Model):
    """A rectangle of the sensor. It starts on even pixels, which keeps the Bayer pattern."""

    left_px: int = Field(ge=0, multiple_of=2)
    top_px: int = Field(ge=0, multiple_of=2)
    width_px: int = Field(ge=2)
    height_px: int = Field(ge=2)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height_px, self.width_px

    def __str__(self) -> str:
        return f"{self.width_px} × {self.height_px} px at ({self.left_px}, {self.top_px})"


class SensorFormat(Model):
    bayer: BayerPattern
    black_dn: float
    white_dn: float

    @property
    def range_dn(self) -> float:
        return self.white_dn - self.black_dn


class Exposure(Model):
    """Everything that scales a raw value. Gains are factors; white balance is (R, G, B)."""

    exposure_us: float = Field(gt=0)
    gain: float = Field(default=1.0, gt=0)
    white_balance: tuple[float, float, float] = (1.0, 1.0, 1.0)


@dataclass(frozen=True)
class RawFrame:
    """One (H, W) uint16 mosaic, with the exposure that the camera reports for it."""

    pixels: np.ndarray
    frame_id: int
    camera_time_ns: int
    exposure: Exposure


@dataclass(frozen=True)
class AngleFrame:
    """A frame with the mount's angles (NaN without a polarizer) and its Unix time."""

    frame: RawFrame
    commanded_deg: float
    reached_deg: float
    time_s: float
