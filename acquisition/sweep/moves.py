"""The operator's moves of the polarizer, checked against a capture's frames."""

import logging

import cv2
import numpy as np

from ...calibration.polarizers.turn import LEAST_CELLS, read_cells
from ...core import remedies
from ...core.errors import InputError
from ...core.operator import PolarizerAction
from ...storage.capture_reader import Capture
from ..bench import Bench, MiddleCamera
from ..hooks import Hooks
from ..operators import Operators
from .comparisons import REMOVED_RATIO, brightness_ratio
from .history import note_removal, present_state
from .readings import WAY_BACK_DEG, take_cells
from .stepper import Stepper
from .watch import PolarizerWatch
from .zero import ZeroKeeper

log = logging.getLogger(__name__)

COVERED_RATIO = 0.7
"""Below this brightness, relative to the sweep's, something covers the lens."""
MAX_ASKS = 20


def require_operator(bench: Bench, hooks: Hooks) -> None:
    operators = Operators(bench.operator, hooks)
    operators.require_polarizer_mover("The RGB frame", remedies.NO_RGB)


def confirm_polarizer_move(
    bench: Bench, capture: Capture, hooks: Hooks, action: PolarizerAction
) -> bool:
    return move_and_check(stepper_for(bench, capture, hooks), capture, action)


def stepper_for(bench: Bench, capture: Capture, hooks: Hooks) -> Stepper:
    """A stepper with a capture's pose, light, exposure and settings. Other devices are refused."""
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
    bench.return_table(header, hooks.control)
    Operators(bench.operator, hooks).set_scene(header.scene)
    bench.camera.set_region(header.region)
    bench.camera.set_exposure(header.exposure)
    return Stepper(bench, header.settings, hooks)


def move_and_check(stepper: Stepper, capture: Capture, action: PolarizerAction) -> bool:
    """Ask until the image, beside the sweep's frames, shows the move; False if it is skipped."""
    bench = stepper.bench
    require_operator(bench, stepper.hooks)
    if not capture.frames_done:
        raise InputError(f"{capture.path} holds no frame to compare with.", "Resume the sweep.")
    was_in, complaint = not present_state(bench).is_out, ""
    note_removal(bench)
    watch = PolarizerWatch(stepper, action, capture)
    for _ in range(MAX_ASKS):
        if not watch.ask(complaint):
            if was_in and not isinstance(bench.camera, MiddleCamera):
                _settle_after_skip(stepper, capture, was_touched=bool(complaint))
            return False
        stepper.forget_scene()
        ratio = _brightness(stepper, capture, action)
        if ratio >= COVERED_RATIO and (ratio >= REMOVED_RATIO) == (action == "remove"):
            return True
        may_turn = action != "remove" and (complaint or not stepper.hand)
        if may_turn and _shows_polarization(stepper):  # in a scene that has changed
            return True
        if ratio < COVERED_RATIO:
            complaint = "The image is darker than in the sweep: is something in front of the lens?"
        elif action == "remove":
            complaint = "The image is no brighter, so the polarizer seems to be still in place."
        else:
            complaint = "The image is still bright, so the polarizer seems missing."
        log.info("%s (brightness ratio %.2f)", complaint, ratio)
    raise InputError(complaint, "Check the polarizer and the lamp, then try again.")


def _brightness(stepper: Stepper, capture: Capture, action: PolarizerAction) -> float:
    """The image's brightness over the sweep's. Two crossed angles give it in any seat."""
    if (
        stepper.hand
        and (ratio := PolarizerWatch(stepper, action, capture).brightness()) is not None
    ):
        return ratio
    first_deg = float(capture.reached_deg[0])
    crossed = int(np.argmin(np.abs((capture.reached_deg - first_deg) % 180 - 90)))
    now = [stepper.take_at(float(capture.reached_deg[at])).frame.pixels for at in (0, crossed)]
    then = [capture.read_frame(at) for at in (0, crossed)]
    fresh, stored = (cv2.addWeighted(one, 0.5, other, 0.5, 0) for one, other in (now, then))
    return brightness_ratio(fresh, stored, stepper.sensor)


def _shows_polarization(stepper: Stepper) -> bool:
    reading = read_cells(*take_cells(stepper, WAY_BACK_DEG))
    clear = reading.polarized & (np.abs(reading.polarization) > 0.1)
    return int(clear.sum()) >= LEAST_CELLS


def _settle_after_skip(stepper: Stepper, capture: Capture, was_touched: bool) -> None:
    """A polarizer that stayed in keeps its zero, which is checked while the scene stands."""
    keeper = ZeroKeeper.after(stepper, capture)
    stepper.forget_scene()
    is_in = COVERED_RATIO <= _brightness(stepper, capture, "refit") < REMOVED_RATIO
    is_trusted = stepper.hand and not was_touched  # three more turns would tell less
    if is_in and (is_trusted or not keeper.measure_against(capture)) and not was_touched:
        keeper.keep_seat()
