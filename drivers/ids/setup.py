"""Putting an IDS camera into linear, software-triggered raw mode, and placing its region."""

import contextlib
import math
from dataclasses import dataclass
from typing import Any

from ...core.bayer import BayerPattern
from ...core.errors import DeviceError, InputError
from ...core.frames import Region
from .nodes import Nodes

AUTOMATICS = ("ExposureAuto", "GainAuto", "BalanceWhiteAuto")
MASTER_GAINS = ("AnalogAll", "DigitalAll", "All")
_PATTERNS: dict[str, BayerPattern] = {"RG": "RGGB", "GR": "GRBG", "GB": "GBRG", "BG": "BGGR"}
_DEPTHS = ("12", "12p", "12g24IDS", "10", "10p", "10g40IDS", "8")
_LINEAR = {"Gamma": 1.0, "LUTEnable": False}
_RECORDED = (
    "DeviceFirmwareVersion", "PixelFormat", "Width", "Height", "OffsetX", "OffsetY", "ReverseX",
    "ReverseY", "BlackLevel", "ExposureTime", "TriggerSelector", "TriggerMode", "TriggerSource",
    "ChunkModeActive", "ChunkGainSelector", "AcquisitionFrameRate", "DeviceLinkThroughputLimit",
    "DeviceTemperature", "BlackLevelAuto", "ColorCorrectionMode", *AUTOMATICS, *_LINEAR,
)  # fmt: skip


@dataclass(frozen=True)
class PixelFormat:
    name: str
    code: int

    @property
    def bayer(self) -> BayerPattern:
        return _PATTERNS[self.name[5:7]]

    @property
    def bits(self) -> int:
        return int(self.name[7:9])

    @property
    def unpacked_name(self) -> str:
        return f"{self.name[:7]}{self.bits}"


def configure_raw(nodes: Nodes) -> PixelFormat:
    """Start from the factory settings, since settings outlive the last program that ran."""
    nodes.write("UserSetSelector", "Default")
    nodes.execute("UserSetLoad")
    for name in AUTOMATICS:
        nodes.write_if_present(name, "Off")
    for name in ("ReverseX", "ReverseY"):  # before the format, which depends on them
        nodes.write_if_present(name, False)
    formats = [f"Bayer{start}{depth}" for depth in _DEPTHS for start in _PATTERNS]
    format_name = _select(nodes, "PixelFormat", formats)
    for name, value in _LINEAR.items():
        nodes.write_if_present(name, value)
    if nodes.writable("ColorCorrectionMode"):  # a locked one belongs to the idle debayering
        nodes.write("ColorCorrectionMode", "Off")
    _select(nodes, "TriggerSelector", ["ExposureStart", "FrameStart", "ReadOutStart"])
    nodes.write("TriggerMode", "On")
    nodes.write("TriggerSource", "Software")
    if nodes.writable("ChunkModeActive"):
        nodes.write("ChunkModeActive", True)
        for chunk in ("ExposureTime", "Gain", "Timestamp"):
            if chunk in nodes.choices("ChunkSelector"):
                nodes.write("ChunkSelector", chunk)
                nodes.write("ChunkEnable", True)
    return PixelFormat(format_name, nodes.map.FindNode("PixelFormat").CurrentEntry().Value())


def _select(nodes: Nodes, name: str, wanted: list[str]) -> str:
    choice = nodes.first_choice(name, wanted)
    if choice is None:
        raise DeviceError(
            f"The camera's {name} offers only {', '.join(nodes.choices(name)) or 'nothing'}.",
            "stokeslab needs a colour uEye+ camera with raw Bayer output and a software trigger.",
        )
    nodes.write(name, choice)
    return choice


def make_room_for_exposure(nodes: Nodes, exposure_us: float) -> None:
    """Where the frame rate and the exposure limit each other, the rate follows the exposure."""
    if nodes.writable("AcquisitionFrameRate"):
        nodes.write_nearest("AcquisitionFrameRate", 1e6 / (1.05 * exposure_us + 1000))


def write_exposure_time(nodes: Nodes, exposure_us: float) -> None:
    for _ in range(2):  # a longer exposure needs the rate lowered first, a shorter one afterwards
        make_room_for_exposure(nodes, exposure_us)
        nodes.write_nearest("ExposureTime", exposure_us)


def sensor_size_px(nodes: Nodes) -> tuple[int, int]:
    """Width and height. This resets the offsets, which limit both."""
    nodes.write("OffsetX", 0)
    nodes.write("OffsetY", 0)
    return nodes.bounds("Width")[1], nodes.bounds("Height")[1]


def place_region(nodes: Nodes, region: Region) -> tuple[slice, slice]:
    """Read out the least that covers the region; return the crop that leaves exactly it."""
    width_px, height_px = sensor_size_px(nodes)
    columns = _place_axis(nodes, "Width", "OffsetX", region.left_px, region.width_px, width_px)
    rows = _place_axis(nodes, "Height", "OffsetY", region.top_px, region.height_px, height_px)
    return rows, columns


def _place_axis(
    nodes: Nodes, size_name: str, offset_name: str, start: int, length: int, sensor: int
) -> slice:
    smallest, size_step = nodes.bounds(size_name)[0], nodes.increment(size_name)
    offset_step = math.lcm(nodes.increment(offset_name), 2)  # an odd one would change the pattern
    for offset in range(start - start % offset_step, -1, -offset_step):
        size = smallest + size_step * max(-((offset + smallest - start - length) // size_step), 0)
        if offset + size <= sensor:
            nodes.write(size_name, size)
            nodes.write(offset_name, offset)
            return slice(start - offset, start - offset + length)
    raise InputError("The camera cannot read out that region.", "Move it away from the edge.")


def describe_features(sdk: Any, nodes: Nodes) -> dict[str, str]:
    facts = {}
    for name in filter(nodes.has, _RECORDED):
        with contextlib.suppress(sdk.BadAccessException):
            facts[name] = str(nodes.read(name))
    for name in ("PixelFormat", "TriggerSelector", "GainSelector", "ChunkSelector"):
        facts[f"{name} choices"] = ", ".join(nodes.choices(name))
    for name in ("Width", "Height", "OffsetX", "OffsetY"):
        facts[f"{name} grid"] = f"from {nodes.bounds(name)[0]} by {nodes.increment(name)}"
    return facts
