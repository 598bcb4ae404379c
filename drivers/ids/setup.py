"""Putting an IDS camera into linear, software-triggered raw mode."""

import contextlib
from dataclasses import dataclass

from ...core.bayer import BayerPattern
from ...core.errors import DeviceError
from ..genicam import RECORDED, pattern_and_bits, raw_formats
from .nodes import IdsNodes

MASTER_GAINS = ("AnalogAll", "DigitalAll", "All")
_DEPTHS = ("12", "12p", "12g24IDS", "10", "10p", "10g40IDS", "8")
_LINEAR = {"Gamma": 1.0, "LUTEnable": False}
_RECORDED = (
    *RECORDED, "TriggerSelector", "ChunkModeActive", "ChunkGainSelector", "AcquisitionFrameRate",
    "BlackLevelAuto", "ColorCorrectionMode", *_LINEAR,
)  # fmt: skip


@dataclass(frozen=True)
class PixelFormat:
    name: str
    code: int

    @property
    def bayer(self) -> BayerPattern | None:
        return pattern_and_bits(self.name)[0]

    @property
    def bits(self) -> int:
        return pattern_and_bits(self.name)[1]

    @property
    def unpacked_name(self) -> str:
        return f"{self.name[:7] if self.bayer else 'Mono'}{self.bits}"


def configure_raw(nodes: IdsNodes) -> PixelFormat:
    nodes.load_factory_settings()
    format_name = _select(nodes, "PixelFormat", raw_formats(_DEPTHS))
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


def _select(nodes: IdsNodes, name: str, wanted: list[str]) -> str:
    choice = nodes.first_choice(name, wanted)
    if choice is None:
        raise DeviceError(
            f"The camera's {name} offers only {', '.join(nodes.choices(name)) or 'nothing'}.",
            "stokeslab needs a uEye+ camera with Bayer or Mono output, and a software trigger.",
        )
    nodes.write(name, choice)
    return choice


def make_room_for_exposure(nodes: IdsNodes, exposure_us: float) -> None:
    """Where the frame rate and the exposure limit each other, the rate follows the exposure."""
    if nodes.writable("AcquisitionFrameRate"):
        nodes.write_nearest("AcquisitionFrameRate", 1e6 / (1.05 * exposure_us + 1000))


def write_exposure_time(nodes: IdsNodes, exposure_us: float) -> None:
    for _ in range(2):  # a longer exposure needs the rate lowered first, a shorter one afterwards
        make_room_for_exposure(nodes, exposure_us)
        nodes.write_nearest("ExposureTime", exposure_us)


def describe_features(nodes: IdsNodes) -> dict[str, str]:
    facts = {}
    for name in filter(nodes.has, _RECORDED):
        with contextlib.suppress(nodes.sdk.BadAccessException):
            facts[name] = str(nodes.read(name))
    for name in ("PixelFormat", "TriggerSelector", "GainSelector", "ChunkSelector"):
        facts[f"{name} choices"] = ", ".join(nodes.choices(name))
    for name in ("Width", "Height", "OffsetX", "OffsetY"):
        facts[f"{name} grid"] = f"from {nodes.bounds(name)[0]} by {nodes.increment(name, int)}"
    return facts
