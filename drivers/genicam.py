"""A GenICam camera's features, whichever SDK reaches them: written on their grid, and read back.

Each make subclasses `Nodes` with its SDK's few calls, and shares everything else here.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..core import remedies
from ..core.bayer import BayerPattern
from ..core.errors import DeviceError, DeviceNotFoundError
from ..core.frames import DeviceInfo, Region

AUTOMATICS = ("ExposureAuto", "GainAuto", "BalanceWhiteAuto")
BAYER_PATTERNS: dict[str, BayerPattern] = {"RG": "RGGB", "GR": "GRBG", "GB": "GBRG", "BG": "BGGR"}
"""By the two letters in a pixel format's name, such as BayerRG12."""
RECORDED = (
    "DeviceFirmwareVersion", "PixelFormat", "Width", "Height", "OffsetX", "OffsetY", "ReverseX",
    "ReverseY", "ExposureTime", "BlackLevel", "TriggerMode", "TriggerSource",
    "DeviceLinkThroughputLimit", "DeviceTemperature", *AUTOMATICS,
)  # fmt: skip
"""The features that a capture records of every camera."""
RESTART = f"Close other camera programs, and unplug the camera for a moment. {remedies.SELF_TEST}"


class Nodes(ABC):
    """One node map, by feature name. `subject` begins its messages, as in "The left camera"."""

    def __init__(self, sdk: Any, nodemap: Any, subject: str = "The camera") -> None:
        self.sdk, self.map, self.subject = sdk, nodemap, subject

    @abstractmethod
    def has(self, name: str) -> bool: ...

    @abstractmethod
    def writable(self, name: str) -> bool: ...

    @abstractmethod
    def read(self, name: str, kind: type) -> Any:
        """Read a feature of this Python type; an enumeration is a `str`."""

    @abstractmethod
    def send(self, name: str, value: str | bool | float) -> None:
        """Set a feature without reading it back."""

    @abstractmethod
    def bounds(self, name: str, kind: type) -> tuple[Any, Any]: ...

    @abstractmethod
    def increment(self, name: str, kind: type) -> Any:
        """The step of a number's grid; None for a float whose step is not known."""

    @abstractmethod
    def execute(self, name: str) -> None: ...

    @abstractmethod
    def first_choice(self, name: str, wanted: Iterable[str]) -> str | None:
        """The first of these entries that an enumeration offers at present."""

    def write(self, name: str, value: str | bool | float) -> None:
        """Make a feature hold exactly this value; a locked one that already does is accepted."""
        if self.writable(name):
            self.send(name, value)
        held = self.read(name, type(value))
        if held != value and not (type(value) is float and math.isclose(held, value, rel_tol=1e-3)):
            raise self._mismatch(name, held, value)

    def write_if_present(self, name: str, value: str | bool | float) -> None:
        if self.has(name):
            self.write(name, value)

    def write_nearest(self, name: str, value: float, slack: float = math.inf) -> float:
        """Write the nearest value that a float feature allows, and return what it then reads.

        Cameras round, so it may read 1 % or `slack` away. A locked one gets no unlimited slack.
        """
        low, high = self.bounds(name, float)
        value = min(max(value, low), high)
        if step := self.increment(name, float):
            steps = min(round((value - low) / step), math.floor((high - low) / step + 1e-6))
            value = min(low + step * steps, high)  # the sum may pass the limit in its last digit
        if self.writable(name):
            self.send(name, float(value))
        elif slack == math.inf:
            slack = 0.0
        held = self.read(name, float)
        if not math.isclose(held, value, rel_tol=0.01, abs_tol=slack):
            raise self._mismatch(name, held, value)
        return held

    def write_at_most(self, name: str, value: float) -> int:
        """Write the greatest integer of the grid that is not above `value`, or else the least."""
        (low, high), step = self.bounds(name, int), self.increment(name, int)
        chosen = low + max(int(min(value, high) - low) // step, 0) * step
        self.write(name, chosen)
        return chosen

    def load_factory_settings(self) -> None:
        """Settings outlive the last program that ran. This also ends mirroring and automatics."""
        self.write("UserSetSelector", "Default")
        self.execute("UserSetLoad")
        for name in ("ReverseX", "ReverseY"):  # before the pixel format, which depends on them
            self.write_if_present(name, False)
        for name in AUTOMATICS:
            self.write_if_present(name, "Off")

    def sensor_size_px(self) -> tuple[int, int]:
        """The sensor's width and height. This resets the offsets, which limit both."""
        self.write("OffsetX", 0)
        self.write("OffsetY", 0)
        return self.bounds("Width", int)[1], self.bounds("Height", int)[1]

    def place_region(self, region: Region) -> Region:
        """Read out the least of the camera's grid that covers `region`, and return that."""
        self.sensor_size_px()
        left_px, width_px = self._place_axis("OffsetX", "Width", region.left_px, region.width_px)
        top_px, height_px = self._place_axis("OffsetY", "Height", region.top_px, region.height_px)
        return Region(left_px=left_px, top_px=top_px, width_px=width_px, height_px=height_px)

    def _place_axis(self, offset: str, size: str, start_px: int, length_px: int) -> tuple[int, int]:
        (least_px, sensor_px), step_px = self.bounds(size, int), self.increment(size, int)
        # An odd offset would change the Bayer pattern.
        offset_step_px = math.lcm(self.increment(offset, int), 2)
        for offset_px in range(start_px - start_px % offset_step_px, -1, -offset_step_px):
            beyond_least_px = max(start_px + length_px - offset_px - least_px, 0)
            size_px = least_px + math.ceil(beyond_least_px / step_px) * step_px
            if offset_px + size_px <= sensor_px:
                break
        else:
            offset_px, size_px = 0, sensor_px
        self.write(size, size_px)
        self.write(offset, offset_px)
        return offset_px, size_px

    def _mismatch(self, name: str, held: object, value: object) -> DeviceError:
        cause = f"{self.subject} reads {name} = {held} after it was set to {value}."
        return DeviceError(cause, RESTART)


def raw_formats(depths: Sequence[str]) -> list[str]:
    """Raw pixel formats by preference. Mono comes last, since a colour camera computes one too."""
    colour = [f"Bayer{start}{depth}" for depth in depths for start in BAYER_PATTERNS]
    return colour + [f"Mono{depth}" for depth in depths]


def pattern_and_bits(pixel_format: str) -> tuple[BayerPattern | None, int]:
    """
    >>> pattern_and_bits("BayerGB12p"), pattern_and_bits("Mono8")
    (('GBRG', 12), (None, 8))
    """
    return BAYER_PATTERNS.get(pixel_format[5:7]), int(re.findall(r"\d+", pixel_format)[0])


def gain_factor(gain_db: float) -> float:
    return round(10 ** (gain_db / 20), 6)


def choose_camera(
    connected: Sequence[DeviceInfo], serial: str | None, make: str, how_to_connect: str
) -> DeviceInfo:
    """Pick the camera with this serial number, or the only one; never the first of several."""
    if not connected:
        raise DeviceNotFoundError(f"No {make} camera is connected.", how_to_connect)
    serial = (serial or "").strip()
    if len(chosen := [info for info in connected if serial in ("", info.serial)]) == 1:
        return chosen[0]
    serials = ", ".join(info.serial for info in connected)
    raise DeviceNotFoundError(
        f"No {make} camera has the serial number {serial}."
        if serial
        else f"Several {make} cameras are connected.",
        f"Set the camera's serial number to one of: {serials}.",
    )


def crop(pixels: np.ndarray, read_out: Region, region: Region) -> np.ndarray:
    """The view of `region` in an (H, W) frame that shows `read_out`."""
    top_px, left_px = region.top_px - read_out.top_px, region.left_px - read_out.left_px
    return pixels[top_px : top_px + region.height_px, left_px : left_px + region.width_px]
