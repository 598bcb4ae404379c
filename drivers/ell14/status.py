"""The ELL14's status codes, in words."""

from ...core.errors import DeviceError, TransientDeviceError

OK = 0x00
BUSY = 0x09

_MEANINGS = {
    0x01: "a communication time-out",
    0x02: "a stall (mechanical time-out)",
    0x03: "an unsupported command",
    0x04: "a value out of range",
    0x05: "that it is isolated",
    0x06: "that it left isolation",
    0x07: "an initialisation error",
    0x08: "overheating",
    0x09: "that it is busy",
    0x0A: "a sensor error",
    0x0B: "a motor error",
    0x0C: "a target beyond its travel",
    0x0D: "over-current",
}
# Driving on after these could damage the motor.
NEVER_RETRY = {
    0x08: "Let it cool for ten minutes, and lower mount.duty_cycle.",
    0x0D: "Switch it off, and check that it turns freely and carries under 50 g.",
}
CLEANING = (
    "The mount reports that it is busy, as it is while it cleans itself or tunes its motors.",
    "That takes some minutes. Leave it switched on, and connect again once it stands still.",
)
"""The cause and the remedy for a mount that stays busy."""
FREE_THE_MOUNT = "Check that nothing rubs on the polarizer, and that no magnet is near the mount."


def status_error(status: int) -> DeviceError:
    cause = f"The mount reports {_MEANINGS.get(status, 'an unknown error')}, code {status:02X}."
    if status in NEVER_RETRY:
        return DeviceError(cause, NEVER_RETRY[status])
    return TransientDeviceError(cause, FREE_THE_MOUNT)
