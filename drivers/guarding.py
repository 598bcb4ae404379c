"""Holding a plug-in's open device to its interface, so that its faults are named as its own."""

import functools
import inspect
import math
import numbers
from collections.abc import Callable
from typing import Any

from ..core.errors import DeviceError, StokeslabError
from .interfaces import Device, checked_frame, checked_set, wrong_result


def _checked_angle(mount: Device, angle_deg: Any) -> float:
    if not isinstance(angle_deg, numbers.Real) or not math.isfinite(angle_deg):
        raise wrong_result(mount, f"{angle_deg!r:.40}", "the angle that it reached")
    return float(angle_deg)


_RESULT_CHECKS: dict[str, Callable[[Any, Any], Any]] = {
    "grab": checked_frame,
    "shoot": checked_set,
    "preview": functools.partial(checked_set, dtype="uint8"),
    "move_to": _checked_angle,
}


def guard(device: object, interface: type, failure: Callable[[Exception], DeviceError]) -> None:
    """Make the interface's methods check their results, and raise `failure` of any foreign error.

    The device keeps its type, and the calls that it makes to itself are left as they are.
    """
    is_inside = False

    def guarded(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(*args: Any, **kwargs: Any) -> Any:
            nonlocal is_inside
            if is_inside:
                return method(*args, **kwargs)
            is_inside = True
            try:
                result = method(*args, **kwargs)
            except (StokeslabError, MemoryError):
                raise
            except Exception as error:
                named = failure(error)
                if name == "close":  # logged; raising would hide the error that led to closing
                    return None
                raise named from error
            finally:
                is_inside = False
            return _RESULT_CHECKS[name](device, result) if name in _RESULT_CHECKS else result

        return call

    for name, _ in inspect.getmembers(interface, inspect.isfunction):
        if not name.startswith("_"):
            vars(device)[name] = guarded(name, getattr(device, name))
