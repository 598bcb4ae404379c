"""The polarizer-off RGB frame, with the operator's two moves checked from the image."""

import contextlib
import math
import time
from collections.abc import Iterator

from ...core.errors import DeviceError, InputError, StorageError
from ...core.frames import AngleFrame
from ...core.maps import Maps
from ...reconstruction.sweep.quality.pose import POSE_MOVED
from ...reconstruction.sweep.quality.rgb import with_rgb_findings
from ...storage.capture_reader import Capture
from ...storage.capture_writer import write_retaken_rgb
from ...storage.files import PathLike
from ...storage.maps_file import read_maps, write_maps
from ...storage.side_files import maps_path_for
from ..bench import Bench
from ..hooks import Hooks, Progress
from .moves import move_and_check, stepper_for
from .pose_check import match_pose
from .rgb_metering import take_metered_rgb
from .stepper import Stepper
from .stored_maps import maps_beside


def have_removed(stepper: Stepper, capture: Capture) -> bool:
    """Have the polarizer taken out; False if the operator skips that."""
    stepper.hooks.on_progress(Progress("rgb", capture.frames_done, capture.frames_planned))
    if not (is_out := move_and_check(stepper, capture, "remove")):
        stepper.hooks.control.warn("The operator skipped the RGB frame.")
    return is_out


def take_rgb(stepper: Stepper, capture: Capture) -> AngleFrame | None:
    """Take the RGB frame, and restore the sweep's exposure; None if the operator skips it."""
    if not have_removed(stepper, capture):
        return None
    with _keeping_exposure(stepper):
        return AngleFrame(take_metered_rgb(stepper), math.nan, math.nan, time.time())


@contextlib.contextmanager
def _keeping_exposure(stepper: Stepper) -> Iterator[None]:
    camera = stepper.bench.camera
    locked = camera.exposure
    try:
        yield
    finally:
        # A failure here must not lose the frame, and the next procedure sets the exposure anew.
        with contextlib.suppress(DeviceError):
            camera.set_exposure(locked)


def retake_rgb(bench: Bench, capture_path: PathLike, hooks: Hooks | None = None) -> bool:
    """Take a capture's RGB frame again, into a file beside it; False if the operator skips."""
    capture = Capture(capture_path)
    stepper = stepper_for(bench, capture, hooks or Hooks())
    if capture.header.turntable:
        maps = maps_beside(capture, stepper.hooks)
        if is_out := have_removed(stepper, capture):
            add_posed_rgb(stepper, capture, maps)
        return is_out
    if taken := take_rgb(stepper, capture):
        write_retaken_rgb(capture.path, capture.header.capture_id, taken)
        # Maps that are missing, or hold a user's additions, are left to the next processing.
        with contextlib.suppress(InputError, StorageError):
            if capture.is_source_of((maps := read_maps(maps_path_for(capture.path))).info):
                examine_rgb(Capture(capture.path), maps)
    return taken is not None


def add_posed_rgb(stepper: Stepper, capture: Capture, maps: Maps) -> Maps:
    """With the polarizer out: add the RGB frame of a turntable's pose, held against its `maps`."""
    with _keeping_exposure(stepper):
        frame, findings = match_pose(stepper, maps, take_metered_rgb(stepper))
    taken = AngleFrame(frame, math.nan, math.nan, time.time())
    write_retaken_rgb(capture.path, capture.header.capture_id, taken, findings)
    return examine_rgb(Capture(capture.path), maps)


def with_rgb_of(capture: Capture, maps: Maps) -> Maps:
    """The maps with the findings of a capture's RGB frame. Their arrays stay as they are."""
    if (frame := capture.read_rgb()) is None:
        return maps
    examined = with_rgb_findings(maps, frame.pixels).with_info(made_from=capture.info.made_from)
    others = (one for one in examined.info.findings if one.code != POSE_MOVED)
    return examined.with_info(findings=(*others, *capture.rgb_findings))


def examine_rgb(capture: Capture, maps: Maps) -> Maps:
    """Add the RGB frame's findings to the maps beside a capture, which were saved before it."""
    if (examined := with_rgb_of(capture, maps)).info != maps.info:
        write_maps(maps_path_for(capture.path), examined, overwrite=True)
    return examined
