"""What the self-tests of all devices share."""

import logging
from collections.abc import Callable, Iterable, Iterator

from ...core.checks import Check
from ...core.errors import DeviceNotFoundError, SdkMissingError, as_stokeslab_error
from ...drivers.interfaces import Device, DeviceT

log = logging.getLogger(__name__)


def opened_and_checked(
    name: str,
    open_device: Callable[[], DeviceT],
    check_device: Callable[[DeviceT], Iterable[Check]],
    optional: bool = False,
) -> Iterator[Check]:
    """Open a device and check it. Any failure becomes the last check, so that others go on.

    An `optional` device that is not found counts as absent rather than failed.
    """
    try:
        with open_device() as device:
            yield from check_device(device)
    except Exception as error:
        check = failure(name, error)
        is_absent = optional and isinstance(error, DeviceNotFoundError | SdkMissingError)
        yield check.model_copy(update={"status": "absent"}) if is_absent else check


def failure(name: str, error: Exception) -> Check:
    """A failed check for any error: the report matters most when nobody foresaw it."""
    if (known := as_stokeslab_error(error)) is not error:
        log.error("The check of %s broke off.", name, exc_info=error)
    return Check.failed(name, known)


def identity(name: str, device: Device) -> Check:
    """Report a device's model, serial number and settings."""
    info = device.info
    facts = "; ".join(f"{key}: {value}" for key, value in device.readback().items())
    label = "SIMULATED " if info.simulated else ""
    return Check(name=name, status="ok", detail=f"{label}{info.model} {info.serial}. {facts}")
