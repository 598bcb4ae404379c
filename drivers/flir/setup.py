"""Putting a Blackfly S into linear raw mode, and into its part in the synchronization."""

import math

from ...core.frames import Exposure
from ...core.settings import RigSettings
from .. import genicam
from ..genicam import Nodes, gain_factor

PEDESTAL_PERCENT = 100 / 64  # keeps the noise of the darkest pixels from being clipped
EXPOSURE_SLACK_US = 100.0  # exposures come in whole rows, which may take 68 µs
GAIN_SLACK_DB = 0.2
BUFFERS = 4
_ADC_BITS = {"Bit14": 14, "Bit12": 12, "Bit10": 10, "Bit8": 8}
_ISP_STAGES = ("SharpeningEnable", "SaturationEnable", "ColorTransformationEnable")
_CURVES = ("GammaEnable", "LUTEnable", "IspEnable")
_BINNING = ("BinningHorizontal", "BinningVertical", "DecimationHorizontal", "DecimationVertical")
_CHUNKS = ("FrameID", "Timestamp", "ExposureTime", "Gain", "BlackLevel")
RECORDED = (
    *genicam.RECORDED, "AdcBitDepth", "Gain", "BlackLevelClampingEnable", "TriggerActivation",
    "TriggerOverlap", "LineSelector", "LineMode", "LineSource", "LineInverter",
    "DefectCorrectStaticEnable", "TransferQueueOverflowCount", *_ISP_STAGES, *_CURVES,
)  # fmt: skip
LOSS_COUNTERS = ("StreamLostFrameCount", "StreamDroppedFrameCount", "StreamIncompleteFrameCount")


def configure_raw(nodes: Nodes) -> None:
    nodes.load_factory_settings()
    for name in _BINNING:
        nodes.write_if_present(name, 1)
    nodes.write("AcquisitionMode", "Continuous")
    nodes.write("AcquisitionFrameRateEnable", False)
    nodes.write("ExposureMode", "Timed")
    for name in filter(nodes.writable, _ISP_STAGES):  # locked ones belong to an idle ISP
        nodes.write(name, False)
    for name in _CURVES:
        nodes.write_if_present(name, False)
    nodes.write("ChunkModeActive", True)
    for chunk in _CHUNKS:
        nodes.write("ChunkSelector", chunk)
        nodes.write("ChunkEnable", True)


def raw_format(nodes: Nodes) -> str:
    """The name of the camera's raw pixel formats without their depth, such as BayerRG or Mono."""
    deep = nodes.first_choice("PixelFormat", genicam.raw_formats(["16"])) or "BayerRG16"
    return deep.removesuffix("16")


def set_depth(nodes: Nodes, raw_format: str, bits: int) -> int:
    """Stream `bits` to a pixel from the deepest conversion on offer, and return that one's bits."""
    nodes.write("PixelFormat", f"{raw_format}{bits}")
    if not nodes.has("AdcBitDepth"):
        return 12  # the self-test measures the white level
    if nodes.writable("AdcBitDepth") and (deepest := nodes.first_choice("AdcBitDepth", _ADC_BITS)):
        nodes.write("AdcBitDepth", deepest)
    return _ADC_BITS.get(nodes.read("AdcBitDepth", str), 12)


def reset_colour_gains(nodes: Nodes) -> dict[str, str]:
    """Set the colour gains to 1. Returns them as read, since no chunk carries them."""
    ratios = {}
    if nodes.has("BalanceRatioSelector"):
        for colour in ("Red", "Blue"):
            nodes.write("BalanceRatioSelector", colour)
            ratios[f"BalanceRatio{colour}"] = str(nodes.write_nearest("BalanceRatio", 1.0, 0.0))
    return ratios


def set_pedestal(nodes: Nodes) -> float:
    """Raise the black level a little, and return it in percent of full scale."""
    nodes.write_if_present("BlackLevelSelector", "All")
    return nodes.write_nearest("BlackLevel", PEDESTAL_PERCENT, 0.1)


def configure_buffers(stream_nodes: Nodes) -> None:
    # NewestOnly would leave each camera with the frame of another trigger.
    stream_nodes.write("StreamBufferHandlingMode", "OldestFirstOverwrite")
    stream_nodes.write_if_present("StreamBufferCountMode", "Manual")
    stream_nodes.write("StreamBufferCountManual", BUFFERS)


def configure_primary(nodes: Nodes, settings: RigSettings) -> None:
    nodes.write("LineSelector", "Line2")
    if settings.supply_3v3 or nodes.has("V3_3Enable"):
        nodes.write("V3_3Enable", settings.supply_3v3)
    # The maker's example makes Line2 an output beside its supply, and leaves Line1 to its default.
    for line in ("Line2", settings.strobe_line) if settings.supply_3v3 else (settings.strobe_line,):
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
    """Run without triggers, and return the period, which is longer if it cannot go so fast."""
    _disarm(nodes)
    nodes.write("AcquisitionFrameRateEnable", True)
    return 1 / nodes.write_nearest("AcquisitionFrameRate", 1 / period_s)


def _disarm(nodes: Nodes) -> None:
    nodes.write("TriggerMode", "Off")
    nodes.write("TriggerSelector", "FrameStart")


def _write_exposure_time(nodes: Nodes, wanted_us: float) -> float:
    """Set the nearest whole row, although a camera states no step and may always round down.

    Otherwise an exposure that is set as it was read back could lose a row each time.
    """
    held_us = nodes.write_nearest("ExposureTime", wanted_us, EXPOSURE_SLACK_US)
    if abs(held_us - wanted_us) < 1:
        return held_us
    other_us = nodes.write_nearest("ExposureTime", 2 * wanted_us - held_us, EXPOSURE_SLACK_US)
    if other_us == held_us or abs(other_us - wanted_us) < abs(held_us - wanted_us):
        return other_us
    return nodes.write_nearest("ExposureTime", wanted_us, EXPOSURE_SLACK_US)


def write_exposure(nodes: Nodes, exposure: Exposure) -> Exposure:
    exposure_us = _write_exposure_time(nodes, exposure.exposure_us)
    gain_db = nodes.write_nearest("Gain", 20 * math.log10(exposure.gain), GAIN_SLACK_DB)
    return Exposure(exposure_us=exposure_us, gain=gain_factor(gain_db))


def is_same_exposure(taken: Exposure, due: Exposure) -> bool:
    """Compare loosely, since a frame's chunk data may be rounded differently from the settings."""
    return math.isclose(taken.gain, due.gain, rel_tol=0.03) and math.isclose(
        taken.exposure_us, due.exposure_us, rel_tol=0.02, abs_tol=EXPOSURE_SLACK_US
    )
