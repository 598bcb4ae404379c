"""The hardware self-test: it measures what the drivers had to assume without a device."""

import itertools
import logging
from collections.abc import Callable, Iterator

import numpy as np

from ...core.bayer import split_cells
from ...core.checks import Check
from ...core.control import Clock
from ...core.errors import DeviceError, DeviceNotFoundError, SdkMissingError, as_stokeslab_error
from ...core.frames import Exposure, clip_level_dn
from ...core.settings import Settings
from ...drivers.ell14.mount import POWER_UP_S
from ...drivers.interfaces import Camera, Device, Rotator
from ...drivers.simulated.bench import SimulatedBench
from ..bench import open_camera, open_rotator

log = logging.getLogger(__name__)

Confirm = Callable[[str], bool]
"""Asks for something to be done by hand; False leaves that part of the test out."""


def self_test(
    settings: Settings,
    confirm: Confirm,
    simulator: SimulatedBench | None = None,
    *,
    optional: bool = False,
) -> Iterator[Check]:
    """Test each device on its own, so that one that is missing does not hide the other.

    `optional` is for a lab that may own only the rig: a device that is neither named in the
    settings nor found is then absent rather than failed.
    """
    clock = simulator.clock if simulator else Clock()
    try:
        with open_rotator(settings, simulator) as rotator:
            yield from _test_mount(rotator, clock, confirm)
    except Exception as error:
        yield failure("Mount", error, optional and not settings.mount.port)
    try:
        with open_camera(settings, simulator) as camera:
            yield identity("Camera", camera)
            yield from _test_camera(camera, settings, clock, confirm)
    except Exception as error:
        yield failure("Camera", error, optional and not settings.camera.serial)


def failure(name: str, error: Exception, optional: bool = False) -> Check:
    """Also of an error that nobody foresaw, since that is when the report matters most."""
    if (known := as_stokeslab_error(error)) is not error:
        log.error("The check of %s broke off.", name, exc_info=error)
    if optional and isinstance(known, DeviceNotFoundError | SdkMissingError):
        return Check(name=name, status="absent", detail=known.cause, remedy=known.remedy)
    return Check.failed(name, known)


def identity(name: str, device: Device) -> Check:
    info = device.info
    facts = "; ".join(f"{key}: {value}" for key, value in device.readback().items())
    label = "SIMULATED " * info.simulated
    return Check(name=name, status="ok", detail=f"{label}{info.model} {info.serial}. {facts}")


def left_out(name: str) -> Check:
    return Check(name=name, status="absent", detail="Left out: it needs a hand at the bench.")


def _test_mount(rotator: Rotator, clock: Clock, confirm: Confirm) -> Iterator[Check]:
    start_s = clock.now_s()
    rotator.home()
    homing_s = clock.now_s() - start_s
    yield identity("Mount", rotator)
    yield Check(name="Homing", status="ok", detail=f"{homing_s:.2f} s")
    errors_deg, times_s = [], []
    for angle_deg in (*range(11), 45, 90, 179, 350, 0):
        start_s = clock.now_s()
        errors_deg.append(abs(rotator.move_to(angle_deg) - angle_deg))
        times_s.append(clock.now_s() - start_s)
        rotator.confirm_angle()
    yield Check.judged(
        "Moves",
        not rotator.repeated_moves,
        f"Landed within {max(errors_deg):.3f}°. A 1° step with its rest takes "
        f"{np.median(times_s[2:11]):.2f} s; the slowest move took {max(times_s):.2f} s. "
        f"{rotator.repeated_moves} had to be repeated.",
        "See the log, and check that nothing rubs on the polarizer.",
    )
    if not confirm(
        "Switch the mount's power off and on, leaving USB in. The test then waits 20 s."
    ):
        yield left_out("Power cycle")
        return
    clock.sleep(POWER_UP_S)  # the silence of a mount that still starts up would prove nothing
    try:
        rotator.confirm_angle()
    except DeviceError:
        yield Check(name="Power cycle", status="ok", detail="It is noticed, even at 0°.")
    else:
        yield Check(
            name="Power cycle",
            status="warn",
            detail="It goes unnoticed while the mount stands at 0°.",
            remedy="If the mount loses power while a sweep is paused at 0°, start that sweep anew.",
        )


def _test_camera(
    camera: Camera, settings: Settings, clock: Clock, confirm: Confirm
) -> Iterator[Check]:
    limits, sensor = camera.limits, camera.sensor
    camera.set_region(limits.region_for(settings.camera))
    camera.grab()
    start_s = clock.now_s()
    frames = [camera.grab() for _ in range(5)]
    frame_s = (clock.now_s() - start_s) / len(frames)
    height_px, width_px = frames[0].pixels.shape
    yield Check.judged(
        "One frame per trigger",
        all(b.frame_id == a.frame_id + 1 for a, b in itertools.pairwise(frames)),
        f"{width_px} × {height_px} px of {limits.sensor_width_px} × {limits.sensor_height_px}, "
        f"{sensor.bayer}, white {sensor.white_dn:g}; {frame_s:.3f} s a frame.",
        "Use a short USB 3 cable straight into the computer.",
    )
    unasked = camera.count_untriggered_frames(1.0)
    yield Check.judged(
        "No frame without a trigger", not unasked, f"{unasked} in 1 s.", "Report this as a bug."
    )
    yield from _test_response(camera)
    converged = camera.run_automatics()
    outcome = f"They converge, at {camera.exposure}." if converged else "stokeslab meters instead."
    yield Check(name="Camera's automatics", status="ok" if converged else "absent", detail=outcome)
    if confirm("Cap the lens."):
        camera.set_exposure(Exposure(exposure_us=20_000))
        dark = camera.grab().pixels
        used_dn = sensor.black_dn if settings.camera.black_dn is None else settings.camera.black_dn
        yield Check.judged(
            "Dark level",
            abs(dark.mean() - used_dn) < 0.0005 * sensor.white_dn,
            f"{dark.mean():.1f} ± {dark.std():.1f} counts, where {used_dn:g} is assumed.",
            f"If the lens was capped, set camera.black_dn = {dark.mean():.1f}.",
        )
    else:
        yield left_out("Dark level")
    if confirm("Unplug the camera's USB cable."):
        yield _test_unplugging(camera)
    else:
        yield left_out("Unplugging")


def _test_response(camera: Camera) -> Iterator[Check]:
    """Equal steps of exposure give equal steps of signal, whatever the black level."""
    sensor, granted_us = camera.sensor, []

    def colours(exposure_us: float, red_gain: float = 1.0) -> np.ndarray:
        wanted = Exposure(exposure_us=exposure_us, white_balance=(red_gain, 1, 1))
        granted_us.append(camera.set_exposure(wanted).exposure_us)
        return split_cells(camera.grab().pixels, sensor.bayer, 2)

    step_us = 20_000
    while np.median(colours(step_us)) > 0.25 * sensor.white_dn and step_us > 200:
        step_us //= 2
    first, second, third = (colours(count * step_us) for count in (1, 2, 3))
    usable = (second > sensor.black_dn + 0.05 * sensor.range_dn) & (second < 0.6 * sensor.white_dn)
    if usable[..., 0].mean() < 0.01:
        detail = f"Too {'bright' if np.median(second) > sensor.white_dn / 2 else 'dark'} to tell."
        remedy = "Change the light or the aperture, and run the test again."
        yield Check(name="Linearity", status="warn", detail=detail, remedy=remedy)
        return
    early_us, late_us = np.diff(granted_us[-3:])  # cameras round exposures to whole rows
    bend = (third - second)[usable].mean() / (second - first)[usable].mean() * early_us / late_us
    yield Check.judged(
        "Linearity",
        bool(abs(bend - 1) < 0.03),
        f"The second step of exposure adds {bend:.3f} times what the first did.",
        "Use a steady lamp; if it persists, gamma or a look-up table reaches the raw values.",
    )
    red = colours(step_us, red_gain=1.5)[..., 0]
    usable = usable[..., 0] & (red < clip_level_dn(sensor.white_dn))
    factor = (red[usable].mean() - sensor.black_dn) / (
        first[..., 0][usable].mean() - sensor.black_dn
    )
    detail = f"A red gain of 1.5 scales raw red by {factor:.2f}. Sweeps hold colour gains at 1."
    yield Check(name="Colour gain", status="ok", detail=detail)


def _test_unplugging(camera: Camera) -> Check:
    try:
        camera.grab()
    except DeviceError as error:
        return Check(name="Unplugging", status="ok", detail=f"Reported as: {error.cause}")
    return Check(name="Unplugging", status="warn", detail="The camera still sent a frame.")
