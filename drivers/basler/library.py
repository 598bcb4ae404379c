"""Loading `pypylon`, and finding cameras with it."""

import contextlib
import importlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

from ...core.errors import SdkMissingError
from ...core.frames import DeviceInfo

USB, GIGE, EMULATED = "BaslerUsb", "BaslerGigE", "BaslerCamEmu"
EMULATOR_SWITCH = "PYLON_CAMEMU"
"""pylon's own count of emulated cameras. While it is set, no real one is looked for."""


def import_sdk() -> Any:
    try:
        return importlib.import_module("pypylon.pylon")
    except (ImportError, OSError) as error:
        raise SdkMissingError(
            f"The camera's Python package pypylon does not load ({error}).",
            'Run pip install ".[basler]" in the stokeslab folder.',
        ) from error


def how_to_connect() -> str:
    if EMULATOR_SWITCH in os.environ:
        return f"Only emulated cameras are looked for while the variable {EMULATOR_SWITCH} is set."
    return (
        "Check its cable and its power. On Linux, a USB camera needs the udev rules of Basler's "
        "pylon suite; a GigE camera needs an address in the computer's subnet."
    )


@contextlib.contextmanager
def discovered_devices(
    sdk: Any, layers: Sequence[str] = (USB, GIGE)
) -> Iterator[list[tuple[Any, Any]]]:
    """Each camera's transport layer and description, which are good within this context.

    Layers are asked one by one, since the factory's own search would load every GenTL producer.
    """
    factory, found = sdk.TlFactory.GetInstance(), []
    with contextlib.ExitStack() as held:
        for name in (EMULATED,) if EMULATOR_SWITCH in os.environ else layers:
            if (layer := factory.CreateTl(name)) is not None:
                held.callback(factory.ReleaseTl, layer)
                found += [(layer, device) for device in layer.EnumerateDevices()]
        yield found


def describe(device: Any) -> DeviceInfo:
    return DeviceInfo(
        model=f"Basler {device.GetModelName()}",
        serial=device.GetSerialNumber(),
        firmware=device.GetDeviceVersion(),
        simulated=device.GetDeviceClass() == EMULATED,
    )
