"""Each setting that the dialog offers: its key, its label, what it takes and what it means."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ....core.rig import ROLES
from ....core.settings import MAX_BRACKET, MAX_GAIN
from ....drivers.registry import OPERATORS, TURNTABLES, Registry

HAS_TABLE = "turntable.is_named"
"""Not a key: the tick that stands for giving the turntable an address, a port or a driver."""


@dataclass(frozen=True)
class NumberRange:
    low: float
    high: float
    decimals: int
    unit: str
    scale: float = 1
    """The number shown, over the setting's value."""
    lowest_text: str = ""
    lowest_is_none: bool = False


@dataclass(frozen=True)
class SettingField:
    key: str
    """As section.key, where the section "project" is the project's record."""
    label: str
    takes: NumberRange | Mapping[str, Any] | Registry[Any] | type[bool] | type[str]
    hint: str


@dataclass(frozen=True)
class SettingsPage:
    title: str
    is_wiring: bool
    fields: tuple[SettingField, ...]
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Values by their keys, under each preset's name."""


def _page(
    title: str, is_wiring: bool, *rows: tuple[str, str, Any, str], **presets: Any
) -> SettingsPage:
    return SettingsPage(title, is_wiring, tuple(SettingField(*row) for row in rows), **presets)


def _named(*values: str) -> dict[str, str]:
    return {value.capitalize(): value for value in values}


def _sweep(angles: str, order: str = "sequential", bracket: float = 1) -> dict[str, Any]:
    return {"sweep.angles": angles, "sweep.order": order, "sweep.bracket": bracket}


def _cable(strobe_line: str, supply_3v3: bool) -> dict[str, Any]:
    usual = {"rig.trigger_line": "Line3", "rig.edge": "rising", "rig.invert_strobe": False}
    return usual | {"rig.strobe_line": strobe_line, "rig.supply_3v3": supply_3v3}


_ADDRESSES = _named(*"0123456789ABCDEF")
_WAIT = NumberRange(0, 60_000, 0, " ms")
_RATIO = NumberRange(0.1, 10, 3, " ×")

# fmt: off
PAGES = (
    _page(
        "Project", False,
        ("project.name_prefix", "Names start with", str,
         "Captures are numbered after it, as in scene-0001."),
        ("project.goal", "Goal", NumberRange(1, 1e6, 0, " captures"),
         "How many captures an export should take."),
        ("project.keep_clean", "Keep clean captures",
         {"With a shot list": "list", "Always": "always", "Never": "never"},
         "When a capture with no flaw is kept without your being asked."),
    ),
    _page(
        "Sweep", False,
        ("sweep.angles", "Angles", str,
         "A count, spread over 180°; a list in degrees, as 0, 45, 90; or START:STOP:STEP. "
         "With a mount that is turned by hand, 180 stands for 9."),
        ("sweep.order", "Order", _named("sequential", "interleaved"),
         "Interleaved takes a little longer, but a drifting lamp fakes no polarization."),
        ("sweep.bracket", "Bracket", NumberRange(1, MAX_BRACKET, 1, " ×", lowest_text="off"),
         "A second frame of this many times the exposure at each angle, for dark surfaces."),
        ("sweep.rgb", "Take an RGB frame", bool,
         "Without the polarizer, after the sweep. Training sets need it."),
        ("sweep.stop_early", "Stop a hopeless sweep", bool,
         "As soon as no correction could save it."),
        ("sweep.retake_spoiled", "Retake spoiled angles", bool,
         "Such as one with a hand in it, before the sweep ends."),
        ("camera.max_exposure_us", "Longest exposure", NumberRange(0.1, 60_000, 1, " ms", 1e-3),
         "Past this, metering raises the gain, unless a calibration holds it."),
        ("sweep.clipped_share", "Glints may clip", NumberRange(0, 20, 3, " %", 100),
         "The share of pixels that metering lets clip."),
        presets={
            "Reference: 180 angles": _sweep("180"),
            "Quick: 36 angles": _sweep("36"),
            "Fewest: 4 angles": _sweep("4"),
            "Drifting light": _sweep("180", order="interleaved"),
            "Dark surfaces with glints": _sweep("180", bracket=8),
        },
    ),
    _page(
        "Rig", False,
        ("rig.gain", "Gain", NumberRange(1, MAX_GAIN, 2, " ×"),
         "Of all three cameras. Calibrate again after changing it."),
        ("rig.max_exposure_us", "Longest exposure", NumberRange(0.1, 30_000, 1, " ms", 1e-3),
         "The longest that metering chooses."),
        ("rig.left_exposure_ratio", "Left exposure", _RATIO,
         "Over the middle camera's. Keep 1 if the scene moves."),
        ("rig.right_exposure_ratio", "Right exposure", _RATIO, "Likewise."),
    ),
    _page(
        "Mount and camera", True,
        ("mount.address", "Bus address", _ADDRESSES, "The mount leaves the factory as 0."),
        ("mount.duty_cycle", "Duty cycle", NumberRange(5, 60, 0, " %", 100),
         "The motor's share of the time. Its maker advises 40 %."),
        ("sweep.settle_ms", "Settling time", _WAIT, "The wait after each move."),
        ("sweep.mains_hz", "Mains frequency", {"50 Hz": 50, "60 Hz": 60, "No flicker": 0},
         "Metering prefers whole mains periods, to cancel the lamp's flicker."),
        ("sweep.check_polarizer", "Check the polarizer", bool,
         "Start only once the image shows that it is fitted."),
        ("mount.zero_deg", "Polarizer's zero", NumberRange(-720, 720, 2, "°"),
         "The mount's angle at which the polarizer now lies along the image's rows."),
        ("mount.clockwise", "Turns clockwise", bool, "In the image, as the mount's angle rises."),
        ("camera.black_dn", "Dark level",
         NumberRange(-1, 65535, 1, " counts", 1, "as the camera reports", lowest_is_none=True),
         "The mean of a frame with the lens capped."),
    ),
    _page(
        "Rig's cables", True,
        ("rig.primary", "Primary", _named(*ROLES), "The camera whose strobe triggers the others."),
        ("rig.strobe_line", "Strobe line", _named("Line1", "Line2"), "The primary's output."),
        ("rig.trigger_line", "Trigger line", _named("Line0", "Line2", "Line3"),
         "The others' input. Line3 takes at most 3.6 V."),
        ("rig.edge", "Edge", _named("rising", "falling"), "The edge on which the others fire."),
        ("rig.invert_strobe", "Invert the strobe", bool, "For a circuit that inverts it too."),
        ("rig.supply_3v3", "Line2 supplies 3.3 V", bool, "To the strobe's pull-up resistor."),
        ("rig.bandwidth_mb_per_s", "Bandwidth", NumberRange(10, 500, 0, " MB/s"),
         "For each camera. Lower it if sets are dropped."),
        ("rig.max_spread_us", "Greatest sync spread", NumberRange(1, 20_000, 0, " µs"),
         "Frames that began further apart are not of one trigger."),
        presets={
            "Line1, with a pull-up": _cable("Line1", supply_3v3=True),
            "Line2, wired straight": _cable("Line2", supply_3v3=False),
        },
    ),
    _page(
        "Turntable", True,
        (HAS_TABLE, "Use a turntable", bool, "It sets the poses of a shot list."),
        ("turntable.driver", "Make", TURNTABLES, "A plug-in package can add others."),
        ("turntable.address", "Bus address", {"as from the factory": None} | _ADDRESSES,
         "On the mount's port it must differ from the mount's."),
        ("turntable.port", "Port", str, "Leave it empty if it shares the mount's."),
        ("turntable.speed_percent", "Speed", NumberRange(25, 100, 0, " %"),
         "A slow stage may stall; on a fast one the object may slide."),
        ("turntable.settle_ms", "Settling time", _WAIT,
         "The wait after each turn, for an object that wobbles."),
    ),
    _page(
        "Lamp or changer", True,
        ("operator.driver", "Plug-in", OPERATORS,
         "It switches lamps or moves the polarizer in your place."),
    ),
)
# fmt: on

FIELDS = {one.key: (page, one) for page in PAGES for one in page.fields}
_ELSEWHERE = {f"rig.{role}_serial": f"“{role.capitalize()}”" for role in ROLES}
# Not within a file's name, nor before the colon of a complaint about the settings file itself.
_KEY = re.compile(r"(?<=[ (])([a-z]+\.\w+)(?![\w:]|\.\w)( to false)?")


def with_labels(text: str) -> str:
    """`text`, with each setting named by its label and its place in the window.

    >>> with_labels("Lower mount.duty_cycle.")
    'Lower “Duty cycle” under File > Project settings > Mount and camera.'
    """

    def labelled(found: re.Match[str]) -> str:
        if found[1] not in FIELDS:
            return _ELSEWHERE.get(found[1], found[0])
        page, one = FIELDS[found[1]]
        off = " to off" if found[2] else ""
        return f"“{one.label}”{off} under File > Project settings > {page.title}"

    return _KEY.sub(labelled, text)
