"""Taking a sweep's spoiled angles again, while the polarizer and the scene are still in place."""

from ...storage.capture_reader import Capture
from ..hooks import Progress
from .recorder import Recorder
from .stepper import Stepper

MAX_FAILURES = 2
"""After so many retakes that are no better, the cause is taken to be lasting."""


def retake_spoiled(stepper: Stepper, capture: Capture, recorder: Recorder) -> None:
    """Replace each spoiled frame, or pair of a bracket, by a new one that fits the others."""
    if not stepper.settings.sweep.retake_spoiled or not (spoiled := recorder.spoiled_frames()):
        return
    planned, failures = capture.frames_planned, 0
    with stepper.bracketing(capture.header.long_exposure):
        for index in spoiled:
            angle_deg = stepper.settings.sweep.angles_deg[index]
            stepper.hooks.on_progress(Progress("retaking", planned, planned, angle_deg))
            if recorder.fits_the_others(index, taken := stepper.take_at(angle_deg)):
                recorder.replace(index, taken)
                continue
            recorder.log(f"The frame at {angle_deg:g}° is spoiled, and a retake was no better.")
            if (failures := failures + 1) == MAX_FAILURES:
                return
