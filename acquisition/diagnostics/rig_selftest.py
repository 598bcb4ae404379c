"""The rig's self-test: it measures what its driver had to assume without a device."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from ...core.checks import Check
from ...core.control import NO_CONTROL, RunControl
from ...core.errors import TransientDeviceError
from ...core.frames import Exposure, clip_level_dn
from ...core.rig import ROLES, FrameSet
from ...core.settings import RigSettings
from ...drivers.flir.rig import FlirRig
from ...drivers.interfaces import Rig
from ...drivers.simulated.rig import SimulatedRig
from .sweep_selftest import Confirm, failure, identity, left_out

ResultT = TypeVar("ResultT")

SHORT_US, LONG_US = 1000, 50_000
DEFAULT_SPREAD_US = RigSettings().max_spread_us
ATTEMPTS = 3


def self_test_rig(
    settings: RigSettings, confirm: Confirm, simulator: SimulatedRig | None = None
) -> Iterator[Check]:
    """Open the rig and test it. A failure of the device becomes the last check."""
    try:
        with simulator.open_rig(settings) if simulator else FlirRig(settings) as rig:
            if not simulator:
                rig.set_region(rig.limits.rig_region_for(settings))
            yield from check_rig(rig, confirm, max_spread_us=settings.max_spread_us)
    except Exception as error:
        yield failure("Rig", error)


def check_rig(
    rig: Rig,
    confirm: Confirm,
    control: RunControl = NO_CONTROL,
    max_spread_us: float = DEFAULT_SPREAD_US,
) -> Iterator[Check]:
    """Test an open rig that looks at a lit scene. Its exposures are left as they were."""
    yield identity("Rig", rig)
    speeds = rig.link_speeds()
    yield Check.judged(
        "Link speed",
        set(speeds) == {"SuperSpeed"},
        f"{_by_role(speeds)}.",
        "Give each camera that is not at SuperSpeed a USB 3 port, or another cable.",
    )
    synchronization = check_synchronization(rig, control, max_spread_us)
    yield synchronization
    if synchronization.status == "fail":  # everything else needs whole sets
        return
    yield _check_timestamps(rig, control, max_spread_us)
    yield _check_white_level(rig, control)
    if confirm("Pull the synchronization cable from the primary camera."):
        pulled = _check_pulled_cable(rig, control)
        confirm("Plug the synchronization cable in again.")
        yield pulled
    else:
        yield left_out("Sync cable")
    if confirm("Cap the rig's three lenses."):
        yield _check_dark_level(rig, control)
    else:
        yield left_out("Rig's dark level")


def check_synchronization(
    rig: Rig, control: RunControl = NO_CONTROL, max_spread_us: float = DEFAULT_SPREAD_US
) -> Check:
    """Whether the three exposures begin together. The rig's exposures are left as they were.

    The three are equal here, so the verdict holds whichever moment a timestamp marks.
    """
    name = "Synchronization"
    try:
        short_us = _spread_us(rig, (SHORT_US,) * 3, control)
        long_us = _spread_us(rig, (LONG_US,) * 3, control)
    except TransientDeviceError as error:
        return Check.failed(name, error)
    detail = f"The exposures begin {short_us:.0f} µs apart at 1 ms, and {long_us:.0f} µs at 50 ms."
    if long_us - short_us > (LONG_US - SHORT_US) / 2:
        return Check(
            name=name,
            status="fail",
            detail=f"{detail} The others start as the primary ends: the trigger edge is wrong.",
            remedy="Change rig.edge from rising to falling, or the other way round.",
        )
    return Check.judged(
        name,
        max(short_us, long_us) <= max_spread_us,
        f"{detail} The limit is {max_spread_us:g} µs.",
        "Try a smaller pull-up resistor. If the figures change from run to run, the computer "
        "reads the cameras' clocks unevenly: close other programs, or raise rig.max_spread_us.",
    )


def _by_role(values: Sequence[object]) -> str:
    listed = ", ".join(f"{role} {value}" for role, value in zip(ROLES, values, strict=True))
    return listed[0].upper() + listed[1:]


@contextlib.contextmanager
def _exposing(rig: Rig, times_us: Sequence[float], gain: float = 1.0) -> Iterator[None]:
    before = rig.exposures
    rig.set_exposures([Exposure(exposure_us=time_us, gain=gain) for time_us in times_us])
    try:
        yield
    finally:
        rig.set_exposures(before)


def _patiently(take: Callable[[RunControl], ResultT], control: RunControl) -> ResultT:
    for _ in range(ATTEMPTS - 1):
        with contextlib.suppress(TransientDeviceError):
            return take(control)
    return take(control)


def _spread_us(rig: Rig, times_us: Sequence[float], control: RunControl) -> float:
    with _exposing(rig, times_us):
        offsets_us = [_patiently(rig.measure_start_offsets, control) for _ in range(3)]
    return float(np.ptp(np.median(offsets_us, axis=0)))


def _shoot(rig: Rig, exposure_us: float, gain: float, control: RunControl) -> FrameSet:
    with _exposing(rig, (exposure_us,) * 3, gain):
        return _patiently(rig.shoot, control)


def _check_timestamps(rig: Rig, control: RunControl, max_spread_us: float) -> Check:
    """Only unequal exposures show whether the driver knows which moment a timestamp marks."""
    spread_us = _spread_us(rig, (LONG_US, SHORT_US, LONG_US / 2), control)
    return Check.judged(
        "Timestamps",
        spread_us <= max_spread_us,
        f"Exposures of 50, 1 and 25 ms seem to begin {spread_us:.0f} µs apart.",
        "The driver misreads the timestamps. Keep both exposure ratios at 1, and report this.",
    )


def _check_white_level(rig: Rig, control: RunControl) -> Check:
    name, white_dn = "White level", rig.sensor.white_dn
    # Without gain, since digital gain may fill the low bits, and lift a low ceiling.
    mosaics = [frame.pixels for frame in _shoot(rig, 1e6, 1.0, control).frames]
    ceilings_dn = [int(mosaic.max()) for mosaic in mosaics]
    used_bits = int(np.bitwise_or.reduce([np.bitwise_or.reduce(m, axis=None) for m in mosaics]))
    zero_bits = max((used_bits & -used_bits).bit_length() - 1, 0)
    detail = (
        f"{_by_role(ceilings_dn)} counts at most, where {white_dn:g} is assumed; the lowest "
        f"{zero_bits} bits are zero."
    )
    low = [
        (mosaic, ceiling_dn)
        for mosaic, ceiling_dn in zip(mosaics, ceilings_dn, strict=True)
        if ceiling_dn < clip_level_dn(white_dn)
    ]
    if not low:
        return Check(name=name, status="ok", detail=detail)
    # Clipping piles pixels up at the very top, where noise alone leaves few.
    if any(np.mean(mosaic >= 0.998 * ceiling_dn) > 0.2 for mosaic, ceiling_dn in low):
        remedy = "The cameras clip lower than assumed, so clipping would go unnoticed. Report this."
        return Check(name=name, status="fail", detail=detail, remedy=remedy)
    remedy = "Too dark to tell: aim the rig at a bright scene, and run the test again."
    return Check(name=name, status="warn", detail=detail, remedy=remedy)


def _check_pulled_cable(rig: Rig, control: RunControl) -> Check:
    try:
        _patiently(rig.measure_start_offsets, control)
    except TransientDeviceError as error:
        return Check(name="Sync cable", status="ok", detail=f"Without it: {error.cause}")
    return Check(
        name="Sync cable",
        status="fail",
        detail="All three cameras still sent frames, so the cable is not what triggers them.",
        remedy="If it was pulled, look for another wire on the trigger line, or for noise on it.",
    )


def _check_dark_level(rig: Rig, control: RunControl) -> Check:
    name, shot = "Rig's dark level", _shoot(rig, 20_000, 1.0, control)
    mosaics, sensor = [frame.pixels for frame in shot.frames], shot.sensor
    levels = [f"{mosaic.mean():.0f} ± {mosaic.std():.0f}" for mosaic in mosaics]
    detail = f"{_by_role(levels)} counts, where {sensor.black_dn:g} is assumed."
    if all(abs(mosaic.mean() - sensor.black_dn) < 0.002 * sensor.white_dn for mosaic in mosaics):
        return Check(name=name, status="ok", detail=detail)
    remedy = "If the lenses were capped, reconstruct only with a calibration that has dark frames."
    return Check(name=name, status="warn", detail=detail, remedy=remedy)
