"""Listing and opening serial ports. Listing sends nothing to any of them."""

import errno

import serial
from serial.tools import list_ports

from ...core.errors import DeviceNotFoundError
from ..driver import SerialPort

ELLIPTEC_USB_ID = (0x0403, 0x6015)
READ_SLICE_S = 0.05
"""The longest that one read blocks, which bounds the delay of a cancel."""


def list_serial_ports() -> list[SerialPort]:
    """USB serial ports, the likely mounts first."""
    ports = [
        SerialPort(port.device, port.description, (port.vid, port.pid) == ELLIPTEC_USB_ID)
        for port in list_ports.comports()
        if port.vid is not None
    ]
    return sorted(ports, key=lambda port: (not port.may_be_mount, port.name))


def describe_likely_ports() -> str:
    likely = [port.name for port in list_serial_ports() if port.may_be_mount]
    if likely:
        return f"These ports could be the mount: {', '.join(likely)}."
    return "No port looks like the mount: check its USB cable and its power supply."


def open_serial_port(name: str) -> serial.SerialBase:
    """Open a port or a pyserial URL for this process alone; `elliptec` would only log a failure."""
    try:
        return serial.serial_for_url(
            name.strip(), baudrate=9600, timeout=READ_SLICE_S, write_timeout=0.5, exclusive=True
        )
    except (OSError, ValueError) as error:
        code = getattr(error, "errno", None)
        if code == errno.EACCES:
            remedy = "Add your user to the group that owns the port (dialout), and log in again."
        elif code in (errno.EAGAIN, errno.EBUSY) or "PermissionError" in str(error):
            remedy = "Another program is using it: close Thorlabs ELLO or the other stokeslab."
        else:
            remedy = f"Check the port's name. {describe_likely_ports()}"
        reason = getattr(error.__context__, "strerror", None) or error
        raise DeviceNotFoundError(
            f"The mount's port {name} cannot be opened ({reason}).", remedy
        ) from error
