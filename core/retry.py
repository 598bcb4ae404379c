"""Trying a device's action again after a fault that may pass."""

from collections.abc import Callable
from typing import TypeVar

from .control import RunControl
from .errors import DeviceError, TransientDeviceError

T = TypeVar("T")
RETRIES = 3


def with_retries(
    attempt: Callable[[], T],
    subject: str,
    control: RunControl,
    retries: int = RETRIES,
    recover: Callable[[bool], None] = lambda will_retry: None,
) -> T:
    """Call `attempt` until it raises no `TransientDeviceError`, at most `retries` + 1 times.

    `subject`, such as "The shot", opens each retry's warning and the final `DeviceError`.
    `recover` is called after each fault, and told whether a retry follows.
    """
    failures = 0
    while True:
        try:
            return attempt()
        except TransientDeviceError as fault:
            failures += 1
            recover(failures <= retries)
            if failures > retries:
                cause = f"{subject} failed {failures} times. {fault.cause}"
                raise DeviceError(cause, fault.remedy, fault.roles) from fault
            control.warn(f"{subject} is being retried: {fault.cause}")
