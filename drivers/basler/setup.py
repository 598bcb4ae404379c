"""Putting a Basler camera of any family into linear, software-triggered raw mode."""

from ...core.errors import DeviceError
from ...core.frames import SensorFormat
from .. import genicam
from .nodes import BaslerNodes

_FORMATS = genicam.raw_formats(("12", "10", "8"))
_NEUTRAL: dict[str, str | bool | float] = {
    "BslColorSpace": "Off",  # ace 2 and dart R: sRGB would add a gamma
    "BslColorSpaceMode": "RGB",  # the first dart
    "BslLightSourcePreset": "Off",  # ace 2 and dart R
    "LightSourcePreset": "Off",  # ace USB and the first dart
    "LightSourceSelector": "Off",  # ace GigE
    "ProcessedRawEnable": False,
    "Gamma": 1.0,
    "GammaEnable": False,
    "LUTEnable": False,
    "DigitalShift": 0,
    "DefectPixelCorrectionMode": "Off",  # it would take a glint for a bad pixel at some angles
    "BslDefectPixelCorrectionMode": "Off",
    "BinningHorizontal": 1,
    "BinningVertical": 1,
    "ExposureMode": "Timed",
    "AcquisitionMode": "Continuous",
    "AcquisitionFrameRateEnable": False,
}
"""Each family has some of these. One that is locked belongs to a stage that raw frames skip."""
RECORDED = (
    *genicam.RECORDED, "ExposureTimeAbs", "Gain", "GainRaw", "BlackLevelRaw", "GevSCPSPacketSize",
    "BslBlackLevelCompensationMode", "SensorShutterMode", "ShutterMode", *_NEUTRAL,
)  # fmt: skip


def configure_raw(nodes: BaslerNodes, pixel_format: str) -> SensorFormat:
    """`pixel_format` is one by name, in any letter case, or empty for the deepest raw one."""
    nodes.load_factory_settings()
    wanted = [name for name in _FORMATS if pixel_format.strip().lower() in ("", name.lower())]
    if (chosen := nodes.first_choice("PixelFormat", wanted)) is None:
        offered = [name for name in _FORMATS if nodes.first_choice("PixelFormat", [name])]
        raise DeviceError(
            f"The camera does not offer {pixel_format or 'raw frames'} as its pixel format.",
            f"Those that stokeslab can use on it are: {', '.join(offered) or 'none'}.",
        )
    nodes.write("PixelFormat", chosen)
    for name, value in _NEUTRAL.items():
        if nodes.writable(name):
            nodes.write(name, value)
    _reset_levels(nodes)
    nodes.write("TriggerSelector", "FrameStart")
    nodes.write("TriggerMode", "On")
    nodes.write("TriggerSource", "Software")
    bayer, bits = genicam.pattern_and_bits(chosen)
    return SensorFormat(bayer=bayer, black_dn=0, white_dn=2**bits - 1)


def _reset_levels(nodes: BaslerNodes) -> None:
    """No pedestal, since what a unit of BlackLevel adds differs by model, and no colour gains."""
    for selector in ("GainSelector", "BlackLevelSelector"):
        if nodes.first_choice(selector, ["All"]):
            nodes.write(selector, "All")
    if nodes.has("BlackLevel"):
        nodes.write("BlackLevel", 0.0)
    else:
        nodes.write_if_present("BlackLevelRaw", 0)
    if not nodes.has("Gain") and nodes.writable("GainRaw"):
        nodes.write("GainRaw", nodes.bounds("GainRaw")[0])
    for colour in ("Red", "Green", "Blue"):
        if nodes.first_choice("BalanceRatioSelector", [colour]):
            nodes.write("BalanceRatioSelector", colour)
            if nodes.writable(ratio := nodes.current_name("BalanceRatio")):
                nodes.write_nearest(ratio, 1.0, 0.0)
