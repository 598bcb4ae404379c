"""The operator's moves of the polarizer, checked against a capture's frames."""

import logging

import numpy as np

from ...core.errors import InputError
from ...core.operator import PolarizerAction
from ...storage.capture_reader import Capture
from ..bench import Bench
from ..hooks import Hooks
from ..operators import Operators
from .comparisons import REMOVED_RATIO, brightness_ratio
from .stepper import Stepper

log = logging.getLogger(__name__)

COVERED_RATIO = 0.7
"""Below this brightness, relative to the sweep's darkest frame, something covers the lens."""
MAX_ASKS = 20


def require_operator(bench: Bench, hooks: Hooks) -> None:
    operators = Operators(bench.operator, hooks)
    operators.require_polarizer_mover("The RGB frame", ", or set sweep.rgb to false")


def confirm_polarizer_move(
    bench: Bench, capture: Capture, hooks: Hooks, action: PolarizerAction
) -> bool:
    return move_and_check(stepper_for(bench, capture, hooks), capture, action)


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


def move_and_check(stepper: Stepper, capture: Capture, action: PolarizerAction) -> bool:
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
