"""The rig's self-test: it measures what a driver had to assume without a device."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...core.checks import Check
from ...core.control import NO_CONTROL, Clock, RunControl
from ...core.errors import DeviceError, TransientDeviceError
from ...core.frames import Exposure, clip_level_dn, dark_level_dn
from ...core.retry import with_retries
from ...core.rig import FrameSet, by_role
from ...core.settings import RigSettings, SweepSettings
from ...drivers.driver import Confirm
from ...drivers.interfaces import Rig, checked_set
from ...drivers.registry import RIGS
from ...reconstruction.bad_pixels import without_bad_pixels
from .linearity import check_linearity
from .selftest import identity, opened_and_checked

SHORT_US, LONG_US = 1000, 50_000
DEFAULTS = RigSettings()
DEFAULT_MAINS_HZ = SweepSettings().mains_hz


def self_test_rig(
    settings: RigSettings,
    confirm: Confirm,
    open_rig: Callable[[], Rig] | None = None,
    mains_hz: int = DEFAULT_MAINS_HZ,
) -> Iterator[Check]:
    """Open the rig, by default with the settings' driver, and test it."""
    opener = open_rig or (lambda: RIGS.open(settings))
    return opened_and_checked(
        "Rig", opener, lambda rig: check_rig(rig, confirm, settings, mains_hz)
    )


def check_rig(
    rig: Rig, confirm: Confirm, settings: RigSettings = DEFAULTS, mains_hz: int = DEFAULT_MAINS_HZ
) -> Iterator[Check]:
    """Test an open rig that looks at a lit scene. Its exposures are left as they were."""
    rig.set_region(rig.limits.rig_region_for(settings))
    yield identity("Rig", rig)
    yield from RIGS.get(settings.driver).self_test(rig, confirm, Clock())
    synchronization = check_synchronization(rig, NO_CONTROL, settings.max_spread_us)
    yield synchronization
    if synchronization.status == "fail":  # everything else needs whole sets
        return
    yield _check_timestamps(rig, settings.max_spread_us)
    yield (white_level := _check_white_level(rig))
    if white_level.status == "ok":  # or the levels that it judges by are in doubt
        yield check_linearity(
            "Rig's linearity", lambda us: _shoot(rig, us).frames, rig.sensor, mains_hz, Clock()
        )
    if confirm("Pull the synchronization cable from the primary camera."):
        pulled = _check_pulled_cable(rig)
        confirm("Plug the synchronization cable in again.")
        yield pulled
    else:
        yield Check.left_out("Sync cable")
    if confirm("Cap the rig's three lenses."):
        yield _check_dark_level(rig)
    else:
        yield Check.left_out("Rig's dark level")


def check_synchronization(
    rig: Rig, control: RunControl = NO_CONTROL, max_spread_us: float = DEFAULTS.max_spread_us
) -> Check:
    """Check that the three exposures begin together. The rig's settings are left as they were.

    The exposure times are equal here, so the verdict holds whichever moment a timestamp marks.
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


@contextlib.contextmanager
def _exposing(rig: Rig, times_us: Sequence[float]) -> Iterator[None]:
    before = rig.exposures
    rig.set_exposures([Exposure(exposure_us=time_us) for time_us in times_us])
    try:
        yield
    finally:
        rig.set_exposures(before)


def _start_offsets_us(rig: Rig, control: RunControl) -> tuple[float, ...]:
    """Raises the last `TransientDeviceError` if every try fails: that is a finding, not a fault."""
    try:
        return with_retries(lambda: rig.measure_start_offsets(control), "The trigger", control)
    except DeviceError as error:
        if isinstance(error.__cause__, TransientDeviceError):
            raise error.__cause__ from None
        raise


def _spread_us(rig: Rig, times_us: Sequence[float], control: RunControl) -> float:
    with _exposing(rig, times_us):
        offsets_us = [_start_offsets_us(rig, control) for _ in range(3)]
    return float(np.ptp(np.median(offsets_us, axis=0)))


def _shoot(rig: Rig, exposure_us: float) -> FrameSet:
    with _exposing(rig, (exposure_us,) * 3):
        return checked_set(rig, with_retries(rig.shoot, "The shot", NO_CONTROL))


def _mosaics(shot: FrameSet) -> list[np.ndarray]:
    return [without_bad_pixels(frame.pixels, shot.sensor) for frame in shot.frames]


def _check_timestamps(rig: Rig, max_spread_us: float) -> Check:
    """Check with unequal exposures that the driver knows which moment a timestamp marks."""
    spread_us = _spread_us(rig, (LONG_US, SHORT_US, LONG_US / 2), NO_CONTROL)
    return Check.judged(
        "Timestamps",
        spread_us <= max_spread_us,
        f"Exposures of 50, 1 and 25 ms seem to begin {spread_us:.0f} µs apart.",
        "The driver misreads the timestamps. Keep both exposure ratios at 1, and report this.",
    )


def _check_white_level(rig: Rig) -> Check:
    name, white_dn = "White level", rig.sensor.white_dn
    # Without gain, since digital gain may fill the low bits, and lift a low ceiling.
    shot = _shoot(rig, 1e6)
    mosaics, raw = _mosaics(shot), [frame.pixels for frame in shot.frames]
    ceilings_dn = [int(mosaic.max()) for mosaic in mosaics]
    used_bits = int(np.bitwise_or.reduce([np.bitwise_or.reduce(each, axis=None) for each in raw]))
    zero_bits = max((used_bits & -used_bits).bit_length() - 1, 0)
    detail = (
        f"{by_role(ceilings_dn)} counts at most, where {white_dn:g} is assumed; the lowest "
        f"{zero_bits} bits are zero."
    )
    low = [
        (mosaic, ceiling_dn)
        for mosaic, ceiling_dn in zip(mosaics, ceilings_dn, strict=True)
        if ceiling_dn < clip_level_dn(white_dn)
    ]
    if not low:
        return Check(name=name, status="ok", detail=detail)
    # Clipping piles pixels up at the very top. So does darkness, if noise is under one step.
    lit_dn = rig.sensor.black_dn + dark_level_dn(rig.sensor.black_dn, white_dn)
    if any(top_dn > lit_dn and np.mean(mosaic >= 0.998 * top_dn) > 0.2 for mosaic, top_dn in low):
        remedy = "The cameras clip lower than assumed, so clipping would go unnoticed. Report this."
        return Check(name=name, status="fail", detail=detail, remedy=remedy)
    remedy = "Too dark to tell: aim the rig at a bright scene, and run the test again."
    return Check(name=name, status="warn", detail=detail, remedy=remedy)


def _check_pulled_cable(rig: Rig) -> Check:
    try:
        _start_offsets_us(rig, NO_CONTROL)
    except TransientDeviceError as error:
        return Check(name="Sync cable", status="ok", detail=f"Without it: {error.cause}")
    return Check(
        name="Sync cable",
        status="fail",
        detail="All three cameras still sent frames, so the cable is not what triggers them.",
        remedy="If it was pulled, look for another wire on the trigger line, or for noise on it.",
    )


def _check_dark_level(rig: Rig) -> Check:
    name, shot = "Rig's dark level", _shoot(rig, 20_000)
    mosaics, sensor = _mosaics(shot), shot.sensor
    levels = [f"{mosaic.mean():.0f} ± {mosaic.std():.0f}" for mosaic in mosaics]
    detail = f"{by_role(levels)} counts, where {sensor.black_dn:g} is assumed."
    if all(abs(mosaic.mean() - sensor.black_dn) < 0.002 * sensor.white_dn for mosaic in mosaics):
        return Check(name=name, status="ok", detail=detail)
    remedy = "If the lenses were capped, reconstruct only with a calibration that has dark frames."
    return Check(name=name, status="warn", detail=detail, remedy=remedy)
