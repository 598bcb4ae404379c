"""Putting a Blackfly S into linear raw mode, and into its part in the synchronization."""

import math

from ...core.frames import Exposure, Region
from ...core.settings import RigSettings
from .nodes import Nodes

PEDESTAL_PERCENT = 100 / 64  # keeps the noise of the darkest pixels from being clipped
EXPOSURE_SLACK_US = 30.0
GAIN_SLACK_DB = 0.2
BUFFERS = 4
_AUTOMATICS = ("ExposureAuto", "GainAuto", "BalanceWhiteAuto")
_ISP_STAGES = ("SharpeningEnable", "SaturationEnable", "ColorTransformationEnable")
_CURVES = ("GammaEnable", "LUTEnable", "IspEnable")
_SHRINKING = ("BinningHorizontal", "BinningVertical", "DecimationHorizontal", "DecimationVertical")
_CHUNKS = ("FrameID", "Timestamp", "ExposureTime", "Gain", "BlackLevel")
RECORDED = (
    "DeviceFirmwareVersion", "PixelFormat", "AdcBitDepth", "Width", "Height", "OffsetX", "OffsetY",
    "ReverseX", "ReverseY", "ExposureTime", "Gain", "BlackLevel", "BlackLevelClampingEnable",
    "DefectCorrectStaticEnable", "TriggerMode", "TriggerSource", "TriggerActivation",
    "TriggerOverlap", "LineSelector", "LineMode", "LineSource", "LineInverter",
    "DeviceLinkThroughputLimit", "DeviceTemperature", "TransferQueueOverflowCount",
    *_AUTOMATICS, *_ISP_STAGES, *_CURVES,
)  # fmt: skip
LOSS_COUNTERS = ("StreamLostFrameCount", "StreamDroppedFrameCount", "StreamIncompleteFrameCount")


def gain_factor(gain_db: float) -> float:
    return round(10 ** (gain_db / 20), 6)


def configure_raw(nodes: Nodes) -> None:
    """Start from the factory settings, since settings outlive the last program that ran."""
    nodes.write("UserSetSelector", "Default")
    nodes.execute("UserSetLoad")
    for name in ("ReverseX", "ReverseY"):  # before the format, which depends on them
        nodes.write_if_present(name, False)
    for name in _SHRINKING:
        nodes.write_if_present(name, 1)
    nodes.write("PixelFormat", "BayerRG16")
    nodes.write("AdcBitDepth", "Bit12")
    nodes.write("AcquisitionMode", "Continuous")
    nodes.write("AcquisitionFrameRateEnable", False)
    nodes.write("ExposureMode", "Timed")
    for name in _AUTOMATICS:
        nodes.write_if_present(name, "Off")
    for name in filter(nodes.writable, _ISP_STAGES):  # locked ones belong to an idle ISP
        nodes.write(name, False)
    for name in _CURVES:
        nodes.write_if_present(name, False)
    nodes.write("ChunkModeActive", True)
    for chunk in _CHUNKS:
        nodes.write("ChunkSelector", chunk)
        nodes.write("ChunkEnable", True)


def level_colours(nodes: Nodes) -> dict[str, str]:
    """Set the colour gains to 1. Returns them as read, since no chunk carries them."""
    ratios = {}
    if nodes.has("BalanceRatioSelector"):
        for colour in ("Red", "Blue"):
            nodes.write("BalanceRatioSelector", colour)
            ratios[f"BalanceRatio{colour}"] = str(nodes.write_nearest("BalanceRatio", 1.0, 0.0))
    return ratios


def set_pedestal(nodes: Nodes) -> float:
    """Returns the black level in percent."""
    nodes.write_if_present("BlackLevelSelector", "All")
    return nodes.write_nearest("BlackLevel", PEDESTAL_PERCENT, 0.1)


def configure_buffers(stream_nodes: Nodes) -> None:
    # NewestOnly would leave each camera with the frame of another trigger.
    stream_nodes.write("StreamBufferHandlingMode", "OldestFirstOverwrite")
    stream_nodes.write_if_present("StreamBufferCountMode", "Manual")
    stream_nodes.write("StreamBufferCountManual", BUFFERS)


def configure_primary(nodes: Nodes, settings: RigSettings) -> None:
    nodes.write("LineSelector", "Line2")
    nodes.write("V3_3Enable", settings.supply_3v3)
    # The maker's example makes Line2 an output beside its supply, and leaves Line1 to its default.
    for line in ["Line2"] * settings.supply_3v3 + [settings.strobe_line]:
        nodes.write("LineSelector", line)
        nodes.write("LineMode", "Output")
        nodes.write("LineSource", "ExposureActive")
    nodes.write("LineInverter", settings.invert_strobe)
    trigger_by_software(nodes)


def configure_secondary(nodes: Nodes, settings: RigSettings) -> None:
    nodes.write("LineSelector", settings.trigger_line)
    nodes.write("LineMode", "Input")
    _disarm(nodes)
    nodes.write("TriggerSource", settings.trigger_line)
    nodes.write("TriggerActivation", f"{settings.edge.capitalize()}Edge")
    nodes.write("TriggerOverlap", "ReadOut")
    nodes.write("TriggerMode", "On")


def trigger_by_software(nodes: Nodes) -> None:
    nodes.write("AcquisitionFrameRateEnable", False)
    _disarm(nodes)
    nodes.write("TriggerSource", "Software")
    nodes.write("TriggerMode", "On")


def run_freely(nodes: Nodes, period_s: float) -> float:
    """Returns the period that the camera takes, which is longer if it cannot go so fast."""
    _disarm(nodes)
    nodes.write("AcquisitionFrameRateEnable", True)
    return 1 / nodes.write_nearest("AcquisitionFrameRate", 1 / period_s, 0.0)


def _disarm(nodes: Nodes) -> None:
    nodes.write("TriggerMode", "Off")
    nodes.write("TriggerSelector", "FrameStart")


def write_exposure(nodes: Nodes, exposure: Exposure) -> Exposure:
    exposure_us = nodes.write_nearest("ExposureTime", exposure.exposure_us, EXPOSURE_SLACK_US)
    gain_db = nodes.write_nearest("Gain", 20 * math.log10(exposure.gain), GAIN_SLACK_DB)
    return Exposure(exposure_us=exposure_us, gain=gain_factor(gain_db))


def sensor_size_px(nodes: Nodes) -> tuple[int, int]:
    """Width and height. This resets the offsets, which limit both."""
    nodes.write("OffsetX", 0)
    nodes.write("OffsetY", 0)
    return nodes.integer_grid("Width")[1], nodes.integer_grid("Height")[1]


def place_region(nodes: Nodes, region: Region) -> Region:
    """Read out the region, rounded outward to the camera's grid; return what is read out."""
    sensor_size_px(nodes)
    left_px, width_px = _place_axis(nodes, "OffsetX", "Width", region.left_px, region.width_px)
    top_px, height_px = _place_axis(nodes, "OffsetY", "Height", region.top_px, region.height_px)
    return Region(left_px=left_px, top_px=top_px, width_px=width_px, height_px=height_px)


def _place_axis(
    nodes: Nodes, offset_name: str, size_name: str, start_px: int, length_px: int
) -> tuple[int, int]:
    least_px, sensor_px, step_px = nodes.integer_grid(size_name)
    # An odd offset would change the Bayer pattern.
    offset_px = start_px - start_px % math.lcm(nodes.integer_grid(offset_name)[2], 2)
    beyond_least_px = max(start_px + length_px - offset_px - least_px, 0)
    size_px = least_px + math.ceil(beyond_least_px / step_px) * step_px
    if offset_px + size_px > sensor_px:
        offset_px, size_px = 0, sensor_px
    nodes.write(size_name, size_px)
    nodes.write(offset_name, offset_px)
    return offset_px, size_px
