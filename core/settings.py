"""The settings of both instruments, section by section as in the TOML file."""

from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from .angles import MAX_ANGLE_DEG, MAX_ANGLES, interleave, parse_angles, require_three_orientations
from .errors import InputError
from .findings import Box
from .formats import VERSION_KEY, Values
from .model import Model
from .rig import Method, Role

MAX_SIDE_PX = 16384
MAX_GAIN = 1000
MAX_BRACKET = 64


def _digits_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _line_name(value: Any) -> Any:
    """Turn 3, "line3" or "Line 3" into the maker's "Line3"."""
    return "Line" + str(value).lower().removeprefix("line").strip()


def _printable(text: str) -> str:
    if any(letter < " " for letter in text):
        raise ValueError(
            "it holds a control character. Put a Windows path in single quotes, since \\n, \\r "
            "and \\t mean something else in double ones"
        )
    return text.strip()


Text = Annotated[str, AfterValidator(_printable)]
Identifier = Annotated[Text, BeforeValidator(_digits_as_text)]
AnyCase = BeforeValidator(_lower_case)
DriverName = Annotated[Identifier, AnyCase]
BusAddress = Annotated[str, Field(pattern="^[0-9A-Fa-f]$"), BeforeValidator(_digits_as_text)]
OptionValue = bool | int | float | str


class SettingsSection(Model):
    @field_validator("*", mode="before")
    @classmethod
    def _refuse_switch_as_number(cls, value: Any, info: ValidationInfo) -> Any:
        """Refuse `exposure_us = true`, which pydantic would read as 1 µs."""
        if (
            isinstance(value, bool)
            and cls.model_fields[str(info.field_name)].annotation is not bool
        ):
            raise ValueError("it takes a value, not true or false")
        return value

    @classmethod
    def as_recorded(cls, values: Values) -> "SettingsSection":
        """Read a capture's section: drop unknown keys, and keep values past today's limits."""
        known: Values = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in values.items()
            if key in cls.model_fields
        }
        try:
            return cls.model_validate(known)
        except ValidationError as error:
            problems = error.errors()
            if any(one["type"].endswith(("_type", "_parsing", "_number")) for one in problems):
                raise  # a value of the wrong type was never a setting
        if not all(problem["loc"] for problem in problems):
            return cls.model_construct(**known)
        past_limits = {str(problem["loc"][0]) for problem in problems}
        kept = {key: known.pop(key) for key in past_limits}
        return cls.as_recorded(known).model_copy(update=kept)


class DeviceSettings(SettingsSection):
    """What the sections of all devices have."""

    driver: DriverName = ""
    """The make, by its name in `stokeslab.drivers`' registry."""
    options: dict[DriverName, dict[str, OptionValue]] = Field(default_factory=dict)
    """Each driver's own settings, under its name, so that choosing another loses none."""


class CameraSettings(DeviceSettings):
    driver: DriverName = "ids"
    serial: Identifier | None = None
    """The serial number; None takes the only camera that is connected."""
    width_px: int = Field(default=2500, ge=16, le=MAX_SIDE_PX)
    height_px: int = Field(default=2500, ge=16, le=MAX_SIDE_PX)
    left_px: int | None = Field(default=None, ge=0, le=MAX_SIDE_PX, multiple_of=2)
    top_px: int | None = Field(default=None, ge=0, le=MAX_SIDE_PX, multiple_of=2)
    exposure_us: float | None = Field(default=None, gt=0, le=60e6)
    """A fixed exposure; None meters before each sweep."""
    max_exposure_us: float = Field(default=500_000, gt=0, le=60e6)
    gain: float = Field(default=1.0, ge=1, le=MAX_GAIN)
    black_dn: float | None = Field(default=None, ge=0, le=65535)
    """A measured dark level, to use instead of the one that the camera reports."""


class MountSettings(DeviceSettings):
    driver: DriverName = "ell14"
    port: Text | None = None
    address: BusAddress = "0"
    duty_cycle: float = Field(default=0.4, ge=0.05, le=0.6)
    zero_deg: float = Field(default=0.0, ge=-720, le=720)
    """The mount's angle at which the polarizer's axis lies along the image's rows."""
    clockwise: bool = False
    """True if rising mount angles turn the polarizer clockwise as the image is shown."""

    def analyzer_deg(self, mount_deg: float) -> float:
        """The polarizer's axis in the image, for an angle of the mount."""
        return self.zero_deg - mount_deg if self.clockwise else mount_deg - self.zero_deg


class TurntableSettings(DeviceSettings):
    """The stage that sets the poses. There is one if its port, address or driver is given."""

    driver: DriverName = "elliptec"
    port: Text | None = None
    """None shares the mount's port."""
    address: BusAddress | None = None
    """None is the factory's 0, which needs a port of its own."""
    speed_percent: int = Field(default=50, ge=25, le=100)
    settle_ms: float = Field(default=500, ge=0, le=60_000)
    """The wait after each turn, for an object that wobbles."""

    @property
    def is_named(self) -> bool:
        """Whether these settings say that there is a turntable."""
        is_plug_in = self.driver != TurntableSettings.model_fields["driver"].default
        return bool(self.port or self.address or is_plug_in)


class OperatorSettings(DeviceSettings):
    """A lab's own lamp or polarizer changer. Without a driver, a person does everything."""


class SweepSettings(SettingsSection):
    angles: int | tuple[float, ...] = 180
    """A count, spread evenly over the half turn, or a list in degrees."""
    order: Annotated[Literal["sequential", "interleaved"], AnyCase] = "sequential"
    settle_ms: float = Field(default=30, ge=0, le=60_000)
    retries: int = Field(default=3, ge=0, le=20)
    mains_hz: Literal[0, 50, 60] = 50
    clipped_share: float = Field(default=5e-5, ge=0, le=0.2)
    """The share of pixels that metering lets clip, for pinpoint glints. Bad pixels do not count."""
    metering_area: Box | None = None
    """Left, top, right and bottom of what is metered, as shares of the frame; None for all."""
    bracket: float = Field(default=1.0, ge=1, le=MAX_BRACKET)
    """Each angle gets a second frame of this many times the exposure; 1 for none."""
    check_polarizer: bool = True
    """Whether a sweep starts only once the image has shown that the polarizer is fitted."""
    stop_early: bool = True
    """Whether a sweep is stopped once it is certain that no correction could save it."""
    retake_spoiled: bool = True
    """Whether spoiled angles are taken again before the capture is complete."""
    rgb: bool = True
    calibration: Text | None = None
    """The calibration in force, which replaces the zero, the sense and the dark level."""

    @field_validator("angles", mode="before")
    @classmethod
    def _read_angles(cls, angles: Any) -> Any:
        try:
            if isinstance(angles, str):
                angles = int(angles) if angles.strip().isdecimal() else parse_angles(angles)
            if type(angles) is int:
                if not 3 <= angles <= MAX_ANGLES:
                    raise ValueError(f"a count of angles must lie between 3 and {MAX_ANGLES}")
                return angles
            if not hasattr(angles, "__len__") or len(angles) > MAX_ANGLES:
                raise ValueError(f"give a whole count, or a list of up to {MAX_ANGLES} angles")
            listed = tuple(float(angle) for angle in angles)
            if not all(abs(angle) <= MAX_ANGLE_DEG for angle in listed):
                raise ValueError("give them in degrees")
            require_three_orientations(listed)
        except (InputError, TypeError, OverflowError) as error:
            raise ValueError(str(error)) from error
        return listed

    @field_validator("bracket")
    @classmethod
    def _require_useful_ratio(cls, ratio: float) -> float:
        if 1 < ratio < 2:
            raise ValueError(f"give a ratio from 2 to {MAX_BRACKET}, or 1 for no second frame")
        return ratio

    @field_validator("metering_area", mode="before")
    @classmethod
    def _read_area(cls, area: Any) -> Any:
        if isinstance(area, str):
            area = None if area.strip().lower() in ("", "all") else area.replace(",", " ").split()
        if area is None:
            return None
        try:
            left, top, right, bottom = (float(share) for share in area)
            if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
                return left, top, right, bottom
        except (TypeError, ValueError, OverflowError):
            pass
        raise ValueError("give left, top, right and bottom from 0 to 1, such as 0.2,0.2,0.8,0.8")

    @property
    def angles_deg(self) -> tuple[float, ...]:
        """The mount's angles, in the order in which they are taken."""
        planned = self.angles
        if isinstance(planned, int):
            planned = tuple(180 * index / planned for index in range(planned))
        return interleave(planned) if self.order == "interleaved" else planned


class RigSettings(DeviceSettings):
    """The rig's section. The lines default to the camera maker's wiring, in docs/hardware.md."""

    driver: DriverName = "flir"
    left_serial: Identifier | None = None
    middle_serial: Identifier | None = None
    right_serial: Identifier | None = None
    calibration: Text | None = None
    """The calibration in force; a relative path starts from the settings file's folder."""
    width_px: int | None = Field(default=None, ge=16, le=MAX_SIDE_PX, multiple_of=2)
    height_px: int | None = Field(default=None, ge=16, le=MAX_SIDE_PX, multiple_of=2)
    """The size of a centred region; None takes the whole sensor."""
    exposure_us: float | None = Field(default=None, gt=0, le=30e6)
    """The middle camera's exposure; None meters before each shot, burst or series."""
    max_exposure_us: float = Field(default=500_000, gt=0, le=30e6)
    left_exposure_ratio: float = Field(default=1.0, ge=0.1, le=10)
    right_exposure_ratio: float = Field(default=1.0, ge=0.1, le=10)
    gain: float = Field(default=1.0, ge=1, le=MAX_GAIN)
    primary: Annotated[Role, AnyCase] = "middle"
    strobe_line: Annotated[Literal["Line1", "Line2"], BeforeValidator(_line_name)] = "Line1"
    trigger_line: Annotated[Literal["Line0", "Line2", "Line3"], BeforeValidator(_line_name)] = (
        "Line3"
    )
    edge: Annotated[Literal["rising", "falling"], AnyCase] = "rising"
    invert_strobe: bool = False
    supply_3v3: bool = True
    """Whether the primary's Line2 powers the strobe's pull-up."""
    bandwidth_mb_per_s: float = Field(default=120, ge=10, le=500)
    """The limit on each camera's data rate."""
    max_spread_us: float = Field(default=2000, gt=0, le=20_000)
    """Frames that began further apart than this are not of one trigger."""
    method: Annotated[Method, AnyCase] | None = None
    """How the window and a batch reconstruct each shot; None is the most accurate method."""
    weights: Text | None = None
    """A lab's own network; a relative path starts from the settings file's folder."""

    @model_validator(mode="after")
    def _require_consistency(self) -> "RigSettings":
        named = [serial for serial in self.serials if serial]
        if len(set(named)) < len(named):
            raise ValueError("one serial number is given to two roles")
        if self.supply_3v3 and self.strobe_line == "Line2":
            raise ValueError("Line2 cannot be both strobe and supply, so set supply_3v3 = false")
        return self

    @property
    def serials(self) -> tuple[str | None, ...]:
        return self.left_serial, self.middle_serial, self.right_serial

    @property
    def is_named(self) -> bool:
        """Whether these settings say that there is a rig: by a serial number, or a plug-in."""
        return any(self.serials) or self.driver != RigSettings.model_fields["driver"].default

    @property
    def exposure_ratios(self) -> tuple[float, ...]:
        return self.left_exposure_ratio, 1.0, self.right_exposure_ratio


class Settings(Model):
    """The settings of both instruments; docs/settings.md lists every key with its unit.

    >>> Settings().changed(sweep={"angles": 4}).sweep.angles_deg
    (0.0, 45.0, 90.0, 135.0)
    """

    camera: CameraSettings = CameraSettings()
    """The sweep's camera: its driver, region, exposure and gain."""
    mount: MountSettings = MountSettings()
    """The rotation mount: its driver, port and zero."""
    sweep: SweepSettings = SweepSettings()
    """The angles of a sweep, and how it is taken."""
    rig: RigSettings = RigSettings()
    """The rig's three cameras, their wiring, and how shots are reconstructed."""

    turntable: TurntableSettings = TurntableSettings()
    """The second rotation stage, which sets the poses for either instrument."""
    operator: OperatorSettings = OperatorSettings()
    """The plug-in that switches lamps or moves the polarizer."""

    def table_on_its_port(self) -> TurntableSettings:
        """The turntable's section with its port filled in; `InputError` if it names the mount."""
        table, mount = self.turntable, self.mount
        is_elliptec = (table.driver, mount.driver) == ("elliptec", "ell14")
        port = table.port or (mount.port if is_elliptec else None)
        address = (table.address or "0").upper()
        if is_elliptec and port and (port, address) == (mount.port, mount.address.upper()):
            raise InputError(
                f"The turntable and the mount both have address {address} on {port}.",
                "Give the turntable another address, or a port of its own.",
            )
        return table.model_copy(update={"port": port})

    def changed(self, **sections: dict[str, Any]) -> "Settings":
        """A copy with some keys replaced; raises `InputError` on an unknown key or bad value."""
        values = self.model_dump()
        for name, changes in sections.items():
            values[name] = values.get(name, {}) | changes
        if (problems := _problems(values)) and problems <= _problems(self.model_dump()):
            return _as_recorded(values)  # a capture's settings, which met the limits of their day
        return Settings.checked(values, "The settings")


def _problems(values: Values) -> set[str]:
    try:
        Settings.model_validate(values)
    except ValidationError as error:
        # The input of a rule that spans a section is the whole section.
        return {
            repr((problem["loc"], problem["msg"], problem["loc"][1:] and problem["input"]))
            for problem in error.errors()
        }
    return set()


def _as_recorded(values: Values) -> Settings:
    sections = {
        name: field.default.as_recorded(values.get(name, {}))
        for name, field in Settings.model_fields.items()
    }
    return Settings.model_construct(**sections)


def _read_recorded(values: Any, info: ValidationInfo) -> Any:
    if not isinstance(values, dict):
        return values
    values = dict(values)
    version = values.pop(VERSION_KEY, 1)
    return _as_recorded(Settings.FORMAT.upgraded(values, version, info.context or "The header"))


RecordedSettings = Annotated[Settings, BeforeValidator(_read_recorded)]
"""The settings that a capture was taken with, which no later change to `Settings` may refuse.

A key that is renamed, or whose default is not what older captures did, needs a step in
`Settings.FORMAT`. That serves settings files too.
"""
