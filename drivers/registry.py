"""The installed drivers by name: stokeslab's own, and those of other packages' entry points."""

import contextlib
import logging
from dataclasses import dataclass
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Generic, TypeVar, get_type_hints

from pydantic import create_model

from ..core.control import NO_CONTROL, RunControl
from ..core.errors import DeviceError, InputError, SdkMissingError, StokeslabError
from ..core.settings import DeviceSettings, SettingsSection
from .driver import CameraDriver, Driver, MountDriver, OperatorDriver, RigDriver, TurntableDriver
from .guarding import guard

log = logging.getLogger(__name__)

DriverT = TypeVar("DriverT", bound=Driver[Any, Any])

_MEND_PLUG_IN = "Update or uninstall that package; the log has the details."


@dataclass(frozen=True)
class InstalledDriver(Generic[DriverT]):
    """One entry point, with its `driver` if it loads and its `problem` if not."""

    name: str
    package: str | None
    """The plug-in's package and version; None for stokeslab's own drivers."""
    driver: DriverT | None = None
    problem: DeviceError | None = None

    @property
    def title(self) -> str:
        """What a list of choices shows."""
        return self.driver.title if self.driver else f"{self.name} (does not load)"


class Registry(Generic[DriverT]):
    """The drivers of one kind of device. A plug-in is imported only when it is listed or chosen."""

    def __init__(self, kind: str, base: type[DriverT], **own: str) -> None:
        self.kind = kind
        self._base = base
        self._group = f"stokeslab.{kind}s"
        self._own = [EntryPoint(name, target, self._group) for name, target in own.items()]

    def names(self) -> list[str]:
        """What the setting `driver` may be, with stokeslab's own first."""
        return list(dict.fromkeys(map(_name_of, self._entry_points())))

    def installed(self) -> list[InstalledDriver[DriverT]]:
        """Load every driver. One that is broken carries its problem, and hinders no other."""
        entries, found = self._entry_points(), []
        for entry in entries:
            name, package = _name_of(entry), _package_of(entry)
            try:
                found.append(InstalledDriver(name, package, self._load(entry, entries)))
            except DeviceError as problem:
                found.append(InstalledDriver(name, package, problem=problem))
        return found

    def get(self, name: str) -> DriverT:
        """Load one driver. Raises `InputError` if it is unknown, `DeviceError` if it is broken."""
        entries = self._entry_points()
        for entry in entries:
            if _name_of(entry) == name:
                return self._load(entry, entries)
        raise self.unknown(name)

    def loaded(self, name: str) -> DriverT | None:
        """Like `get`, but None for a driver that is unknown or broken."""
        try:
            return self.get(name)
        except StokeslabError:
            return None

    def open(self, settings: DeviceSettings, control: RunControl = NO_CONTROL) -> Any:
        """Open the device that a section of the settings names, with its driver's options."""
        driver = self.get(settings.driver)
        options = self._options(driver, settings)
        try:
            device = driver.open(settings, options, control)
            _require_interface(device, driver.device_type)
        except StokeslabError:
            raise
        except Exception as error:
            raise self.failure(settings.driver, error) from error
        if settings.driver not in map(_name_of, self._own):
            guard(device, driver.device_type, partial(self.failure, settings.driver))
        return device

    def unknown(self, name: str) -> InputError:
        """The error for a name that no driver has, which lists the choices."""
        cause = f"No {self.kind} driver named '{name:.60}' is installed."
        if not (names := ", ".join(self.names())):
            return InputError(cause, "Install the package that adds it.")
        return InputError(cause, f"Choose one of: {names}. Or install the package that adds it.")

    def failure(self, name: str, error: Exception) -> DeviceError:
        """Log an error that a driver did not translate, and word it with the driver's name."""
        log.error("The %s driver '%s' failed.", self.kind, name, exc_info=error)
        cause = f"The {self.kind} driver '{name}' failed ({_described(error)})."
        if isinstance(error, ImportError):
            return SdkMissingError(cause, "Install the package that it needs.")
        return DeviceError(cause, "Report this to the driver's author, with the log.")

    def _entry_points(self) -> list[EntryPoint]:
        return [*self._own, *sorted(entry_points(group=self._group), key=_name_of)]

    def _load(self, entry: EntryPoint, entries: list[EntryPoint]) -> DriverT:
        name, package = _name_of(entry), _package_of(entry)
        try:
            # The order of packages is arbitrary, so it must not decide which device is opened.
            if package and sum(_name_of(other) == name for other in entries) > 1:
                raise ValueError("another driver has the same name")
            made = entry.load()
            if not (isinstance(made, type) and issubclass(made, self._base)):
                raise TypeError(f"{entry.value} is not a subclass of {self._base.__name__}")
            driver = made()
            if not isinstance(getattr(driver, "title", None), str):
                raise TypeError(f"{entry.value} has no title")
        except (Exception, SystemExit) as error:  # a plug-in's import may do anything
            log.info("The %s driver '%s' does not load.", self.kind, name, exc_info=error)
            cause = f"The {self.kind} driver '{name}' of {package or 'stokeslab'} does not load"
            raise DeviceError(f"{cause} ({_described(error)}).", _MEND_PLUG_IN) from error
        return driver

    def _options(self, driver: DriverT, settings: DeviceSettings) -> dict[str, Any]:
        for name in settings.options.keys() - {settings.driver}:
            if name not in self.names():  # a misspelt table would silently leave the defaults
                cause = (
                    f"The settings hold {self.kind}.options.{name}, but no driver has that name."
                )
                raise InputError(cause, f"Remove them, or use one of: {', '.join(self.names())}.")
        fields: dict[str, Any] = {
            key: (type(default), default) for key, default in driver.default_options.items()
        }
        model = create_model("Options", __base__=SettingsSection, **fields)
        subject = f"The settings {self.kind}.options.{settings.driver}"
        return dict(model.checked(settings.options.get(settings.driver, {}), subject))


def _name_of(entry: EntryPoint) -> str:
    return entry.name.lower()


def _package_of(entry: EntryPoint) -> str | None:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else None


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).rstrip('.')}"


def _require_interface(device: Any, interface: type[Any]) -> None:
    """A forgotten attribute is better named now than in the middle of a sweep."""
    if not isinstance(device, interface):
        raise TypeError(f"it gave a {type(device).__name__}, not a {interface.__name__}")
    needed = get_type_hints(interface)
    if missing := sorted(name for name in needed if not hasattr(device, name)):
        with contextlib.closing(device):
            raise TypeError(f"its {interface.__name__} does not set {', '.join(missing)}")


CAMERAS = Registry(
    "camera",
    CameraDriver,
    ids="stokeslab.drivers.ids.driver:IdsDriver",
    flir="stokeslab.drivers.flir.driver:FlirCameraDriver",
    basler="stokeslab.drivers.basler.driver:BaslerDriver",
)
MOUNTS = Registry(
    "mount",
    MountDriver,
    ell14="stokeslab.drivers.ell14.driver:Ell14Driver",
    hand="stokeslab.drivers.hand:HandDriver",
)
RIGS = Registry("rig", RigDriver, flir="stokeslab.drivers.flir.driver:FlirDriver")
TURNTABLES = Registry(
    "turntable", TurntableDriver, elliptec="stokeslab.drivers.ell14.table:ElliptecTableDriver"
)
OPERATORS = Registry("operator", OperatorDriver)
REGISTRIES = (CAMERAS, RIGS, MOUNTS, TURNTABLES, OPERATORS)
