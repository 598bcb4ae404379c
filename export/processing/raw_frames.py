"""The raw frames behind maps, in the order in which a person looks through them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core.findings import FrameKey
from ...core.frames import RawFrame
from ...core.rig import ROLES
from ...core.stack import StackInfo
from ...storage.capture_reader import Capture
from ...storage.shot_file import Shot
from ...storage.spooled_stack import SpooledStack


@dataclass(frozen=True)
class StoredFrame:
    title: str
    read: Callable[[], np.ndarray]
    """Gives the (H, W) or (H, W, 3) counts, with black not subtracted."""
    angle_deg: float | None = None
    """The analyzer's angle, if the frame is one of those that were fitted."""


RawFrames = dict[FrameKey | str, StoredFrame]
"""By the keys that findings use, and by names for the frames that no finding points to."""


def frames_of_stack(stack: SpooledStack, info: StackInfo) -> RawFrames:
    return _by_angle(stack.kept_frame, info)


def frames_of_sweep(capture: Capture, info: StackInfo) -> RawFrames:
    """The fitted frames, the repeated angle, a bracket's long frames, and the RGB frame."""
    frames = _by_angle(capture.read_frame, info)
    if capture.has_repeat:
        title = f"{info.frame_name(0)} again, at the end"
        frames["repeat"] = StoredFrame(title, partial(_pixels, capture.read_repeat))
    for index in range(capture.frames_done if capture.bracket_ratio > 1 else 0):
        read = partial(capture.read_frame, index, long=True)
        frames[f"long {index}"] = StoredFrame(f"{info.frame_name(index)}, long exposure", read)
    if capture.has_rgb:
        frames["rgb"] = StoredFrame("RGB frame, as taken", partial(_pixels, capture.read_rgb))
    return frames


def frames_of_shot(shot: Shot) -> RawFrames:
    def read(index: int) -> np.ndarray:
        return shot.read_frames().frames[index].pixels

    return {
        role: StoredFrame(f"{role.capitalize()} camera", partial(read, index))
        for index, role in enumerate(ROLES)
    }


def _by_angle(read: Callable[[int], np.ndarray], info: StackInfo) -> RawFrames:
    frames: RawFrames = {}
    for index, angle_deg in enumerate(info.angles_deg):
        title = info.frame_name(index) + (f", {angle_deg:g}°" if info.frame_names else "")
        frames[index] = StoredFrame(title, partial(read, index), angle_deg)
    return frames


def _pixels(read: Callable[[], RawFrame | None]) -> np.ndarray:
    frame = read()
    assert frame
    return frame.pixels
