"""The polarizer-off RGB frame, with the operator's two moves checked from the image."""

import contextlib
import logging
import math
import time

import numpy as np

from ...core.errors import DeviceError, InputError, StorageError
from ...core.frames import AngleFrame
from ...core.maps import Maps
from ...core.operator import PolarizerAction
from ...reconstruction.sweep.quality.rgb import with_rgb_findings
from ...storage.capture_reader import Capture
from ...storage.capture_writer import write_retaken_rgb
from ...storage.files import PathLike
from ...storage.maps_file import read_maps, write_maps
from ...storage.side_files import maps_path_for
from ..bench import Bench
from ..hooks import Hooks, Progress
from ..operators import Operators
from .comparisons import REMOVED_RATIO, brightness_ratio
from .metering import meter_rgb
from .stepper import Stepper

log = logging.getLogger(__name__)

COVERED_RATIO = 0.7
"""Below this brightness, relative to the sweep's darkest frame, something covers the lens."""
MAX_ASKS = 20


def require_operator(bench: Bench, hooks: Hooks) -> None:
    operators = Operators(bench.operator, hooks)
    operators.require_polarizer_mover("The RGB frame", ", or set sweep.rgb to false")


def take_rgb(stepper: Stepper, capture: Capture) -> AngleFrame | None:
    """Take the RGB frame, and restore the sweep's exposure; None if the operator skips it."""
    camera, hooks = stepper.bench.camera, stepper.hooks
    hooks.on_progress(Progress("rgb", capture.frames_done, capture.frames_planned))
    if not _move_and_check(stepper, capture, "remove"):
        hooks.control.warn("The operator skipped the RGB frame.")
        return None
    locked = camera.exposure
    try:
        if not camera.run_automatics(hooks.control):
            meter_rgb(stepper)
        time_s = time.time()
        return AngleFrame(stepper.take(), math.nan, math.nan, time_s)
    finally:
        # A failure here must not lose the frame, and the next procedure sets the exposure anew.
        with contextlib.suppress(DeviceError):
            camera.set_exposure(locked)


def retake_rgb(bench: Bench, capture_path: PathLike, hooks: Hooks | None = None) -> bool:
    """Take a capture's RGB frame again, into a file beside it; False if the operator skips."""
    capture = Capture(capture_path)
    taken = take_rgb(stepper_for(bench, capture, hooks or Hooks()), capture)
    if taken:
        write_retaken_rgb(capture.path, capture.header.capture_id, taken)
        # Maps that are missing, or hold a user's additions, are left to the next processing.
        with contextlib.suppress(InputError, StorageError):
            if capture.is_source_of((maps := read_maps(maps_path_for(capture.path))).info):
                examine_rgb(Capture(capture.path), maps)
    return taken is not None


def examine_rgb(capture: Capture, maps: Maps) -> Maps:
    """Add the RGB frame's findings to the maps beside a capture, which were saved before it."""
    if (frame := capture.read_rgb()) is None:
        return maps
    examined = with_rgb_findings(maps, frame.pixels).with_info(made_from=capture.info.made_from)
    if examined.info != maps.info:
        write_maps(maps_path_for(capture.path), examined, overwrite=True)
    return examined


def confirm_refitted(bench: Bench, capture_path: PathLike, hooks: Hooks | None = None) -> bool:
    """Have the polarizer refitted, and check it in the image; False if the operator skips.

    The capture's scene must still stand, since the image is compared with its frames.
    """
    return confirm_polarizer_move(bench, Capture(capture_path), hooks or Hooks(), "refit")


def confirm_polarizer_move(
    bench: Bench, capture: Capture, hooks: Hooks, action: PolarizerAction
) -> bool:
    return _move_and_check(stepper_for(bench, capture, hooks), capture, action)


def stepper_for(bench: Bench, capture: Capture, hooks: Hooks) -> Stepper:
    """A stepper with a capture's region, exposure and settings. Other devices are refused."""
    header = capture.header
    for kind, then, now in (
        ("camera", header.camera, bench.camera.info),
        ("mount", header.mount, bench.rotator.info),
    ):
        if (then.serial, then.simulated) != (now.serial, now.simulated):
            raise InputError(
                f"{capture.path} was taken with the {kind} {then.model} {then.serial}, not with "
                f"{now.model} {now.serial}.",
                f"Connect that {kind}, or start a new sweep.",
            )
    bench.camera.set_region(header.region)
    bench.camera.set_exposure(header.exposure)
    return Stepper(bench, header.settings, hooks)


def _move_and_check(stepper: Stepper, capture: Capture, action: PolarizerAction) -> bool:
    """Ask until the image, beside the sweep's darkest frame, shows the move; False if skipped."""
    bench, hooks = stepper.bench, stepper.hooks
    require_operator(bench, hooks)
    if not capture.frames_done:
        raise InputError(f"{capture.path} holds no frame to compare with.", "Resume the sweep.")
    darkest = int(np.argmin(capture.mean_dn))
    reference, angle_deg = capture.read_frame(darkest), float(capture.reached_deg[darkest])
    if action == "remove":  # after the removal the mount stays there, ready for the refit
        bench.rotator.move_to(angle_deg, hooks.control)
    complaint = ""
    for _ in range(MAX_ASKS):
        if not stepper.operators.move_polarizer(action, complaint):
            return False
        # Hands may have turned the mount, and a polarizer at another angle can look removed.
        ratio = brightness_ratio(stepper.take_at(angle_deg).frame.pixels, reference, stepper.sensor)
        if ratio < COVERED_RATIO:
            complaint = "The image is darker than in the sweep: is something in front of the lens?"
        elif (ratio >= REMOVED_RATIO) == (action == "remove"):
            return True
        elif action == "remove":
            complaint = "The image is no brighter, so the polarizer seems to be still in place."
        else:
            complaint = "The image is still bright, so the polarizer seems missing or turned."
        log.info("%s (brightness ratio %.2f)", complaint, ratio)
    raise InputError(complaint, "Check the polarizer and the lamp, then try again.")
