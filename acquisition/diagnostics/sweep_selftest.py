"""The sweep bench's self-test: it measures what the drivers had to assume without a device."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from ...core.bayer import split_cells
from ...core.checks import Check
from ...core.control import NO_CONTROL, Clock
from ...core.errors import DeviceError
from ...core.frames import Exposure, RawFrame
from ...core.retry import with_retries
from ...core.settings import CameraSettings, MountSettings, Settings
from ...drivers.driver import Confirm
from ...drivers.interfaces import Camera, Rotator, grab_checked
from ...drivers.registry import CAMERAS, MOUNTS
from ...reconstruction.bad_pixels import find_bad_pixels
from .linearity import check_linearity
from .selftest import identity, opened_and_checked


def self_test(
    settings: Settings,
    confirm: Confirm,
    open_camera: Callable[[], Camera] | None = None,
    open_mount: Callable[[], Rotator] | None = None,
    clock: Clock | None = None,
    *,
    optional: bool = False,
) -> Iterator[Check]:
    """Test the mount, then the camera. By default the settings' drivers open them.

    `optional` is for a lab that may own only the rig: a device that is neither named in the
    settings nor found is then absent rather than failed.
    """
    mount, camera, clock = settings.mount, settings.camera, clock or Clock()
    yield from opened_and_checked(
        "Mount",
        open_mount or (lambda: MOUNTS.open(mount)),
        lambda opened: _test_mount(opened, mount, clock, confirm),
        optional and not mount.port and mount.driver == MountSettings().driver,
    )
    yield from opened_and_checked(
        "Camera",
        open_camera or (lambda: CAMERAS.open(camera)),
        lambda opened: _test_camera(opened, settings, clock, confirm),
        optional and not camera.serial and camera.driver == CameraSettings().driver,
    )


def _test_mount(
    rotator: Rotator, settings: MountSettings, clock: Clock, confirm: Confirm
) -> Iterator[Check]:
    if rotator.is_turned_by_hand:
        yield identity("Mount", rotator)
        return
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
    yield from MOUNTS.get(settings.driver).self_test(rotator, confirm, clock)


def _test_camera(
    camera: Camera, settings: Settings, clock: Clock, confirm: Confirm
) -> Iterator[Check]:
    yield identity("Camera", camera)
    limits, sensor = camera.limits, camera.sensor
    camera.set_region(limits.region_for(settings.camera))
    frames, frame_s = with_retries(lambda: _five_frames(camera, clock), "Triggering", NO_CONTROL)
    height_px, width_px = frames[0].pixels.shape
    yield Check.judged(
        "One frame per trigger",
        all(b.frame_id == a.frame_id + 1 for a, b in itertools.pairwise(frames)),
        f"{width_px} × {height_px} px of {limits.sensor_width_px} × {limits.sensor_height_px}, "
        f"{sensor.pattern_name}, white {sensor.white_dn:g}; {frame_s:.3f} s a frame.",
        "Use a short USB 3 cable straight into the computer.",
    )
    unasked = with_retries(lambda: camera.count_untriggered_frames(1.0), "Waiting", NO_CONTROL)
    yield Check.judged(
        "No frame without a trigger", not unasked, f"{unasked} in 1 s.", "Report this as a bug."
    )
    yield check_linearity(
        "Linearity",
        lambda time_us: [_take(camera, time_us)],
        sensor,
        settings.sweep.mains_hz,
        clock,
    )
    if sensor.bayer:
        yield from _test_colour_gain(camera)
    converged = camera.run_automatics()
    outcome = f"They converge, at {camera.exposure}." if converged else "stokeslab meters instead."
    yield Check(name="Camera's automatics", status="ok" if converged else "absent", detail=outcome)
    yield from CAMERAS.get(settings.camera.driver).self_test(camera, confirm, clock)
    if confirm("Cap the lens."):
        yield _test_dark_level(camera, settings.camera)
    else:
        yield Check.left_out("Dark level")
    if confirm("Unplug the camera's cable."):
        yield _test_unplugging(camera)
    else:
        yield Check.left_out("Unplugging")


def _five_frames(camera: Camera, clock: Clock) -> tuple[list[RawFrame], float]:
    """Five frames in a row, and the seconds that each took."""
    grab_checked(camera)
    start_s = clock.now_s()
    frames = [camera.grab() for _ in range(5)]
    return frames, (clock.now_s() - start_s) / len(frames)


def _take(camera: Camera, exposure_us: float, red_gain: float = 1.0) -> RawFrame:
    camera.set_exposure(Exposure(exposure_us=exposure_us, white_balance=(red_gain, 1, 1)))
    return with_retries(lambda: grab_checked(camera), "A frame", NO_CONTROL)


def _test_colour_gain(camera: Camera) -> Iterator[Check]:
    """Compare red with green, which a flickering lamp changes alike."""
    sensor, exposure_us = camera.sensor, camera.exposure.exposure_us / 3
    plain, raised = (
        split_cells(_take(camera, exposure_us, gain).pixels, sensor.bayer, 2) - sensor.black_dn
        for gain in (1.0, 1.5)
    )
    usable = (plain.min(-1) > 0.02 * sensor.range_dn) & (raised.max(-1) < 0.9 * sensor.range_dn)
    if usable.any() and camera.exposure.white_balance[0] != 1:  # or it has no colour gains
        red, green, _ = raised[usable].sum(0) / plain[usable].sum(0)
        detail = f"A red gain of 1.5 scales raw red by {red / green:.2f}."
        yield Check(name="Colour gain", status="ok", detail=f"{detail} Sweeps hold it at 1.")


def _test_dark_level(camera: Camera, settings: CameraSettings) -> Check:
    sensor, frame = camera.sensor, _take(camera, 20_000).pixels
    bad_pixels = find_bad_pixels(frame, sensor.black_dn, sensor.white_dn)
    dark = bad_pixels.filled(frame)
    used_dn = sensor.black_dn if settings.black_dn is None else settings.black_dn
    return Check.judged(
        "Dark level",
        abs(dark.mean() - used_dn) < 0.0005 * sensor.white_dn,
        f"{dark.mean():.1f} ± {dark.std():.1f} counts, where {used_dn:g} is assumed. Bad pixels "
        f"left out: {len(bad_pixels)}.",
        f"If the lens was capped, set camera.black_dn = {dark.mean():.1f}.",
    )


def _test_unplugging(camera: Camera) -> Check:
    try:
        camera.grab()
    except DeviceError as error:
        return Check(name="Unplugging", status="ok", detail=f"Reported as: {error.cause}")
    return Check(name="Unplugging", status="warn", detail="The camera still sent a frame.")
