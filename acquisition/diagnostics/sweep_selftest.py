"""The sweep bench's self-test: it measures what the drivers had to assume without a device."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from ...core.bayer import split_cells
from ...core.checks import Check
from ...core.control import Clock
from ...core.errors import DeviceError
from ...core.frames import Exposure, clip_level_dn
from ...core.settings import CameraSettings, MountSettings, Settings
from ...drivers.driver import Confirm
from ...drivers.interfaces import Camera, Rotator, grab_checked
from ...drivers.registry import CAMERAS, MOUNTS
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
        lambda opened: _test_camera(opened, camera, clock, confirm),
        optional and not camera.serial and camera.driver == CameraSettings().driver,
    )


def _test_mount(
    rotator: Rotator, settings: MountSettings, clock: Clock, confirm: Confirm
) -> Iterator[Check]:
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
    camera: Camera, settings: CameraSettings, clock: Clock, confirm: Confirm
) -> Iterator[Check]:
    yield identity("Camera", camera)
    limits, sensor = camera.limits, camera.sensor
    camera.set_region(limits.region_for(settings))
    grab_checked(camera)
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
    yield from CAMERAS.get(settings.driver).self_test(camera, confirm, clock)
    if confirm("Cap the lens."):
        camera.set_exposure(Exposure(exposure_us=20_000))
        dark = camera.grab().pixels
        used_dn = sensor.black_dn if settings.black_dn is None else settings.black_dn
        yield Check.judged(
            "Dark level",
            abs(dark.mean() - used_dn) < 0.0005 * sensor.white_dn,
            f"{dark.mean():.1f} ± {dark.std():.1f} counts, where {used_dn:g} is assumed.",
            f"If the lens was capped, set camera.black_dn = {dark.mean():.1f}.",
        )
    else:
        yield Check.left_out("Dark level")
    if confirm("Unplug the camera's USB cable."):
        yield _test_unplugging(camera)
    else:
        yield Check.left_out("Unplugging")


def _test_response(camera: Camera) -> Iterator[Check]:
    """Check that equal steps of exposure give equal steps of signal, whatever the black level."""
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
    ratio = (third - second)[usable].mean() / (second - first)[usable].mean() * early_us / late_us
    yield Check.judged(
        "Linearity",
        bool(abs(ratio - 1) < 0.03),
        f"The second step of exposure adds {ratio:.3f} times what the first did.",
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
