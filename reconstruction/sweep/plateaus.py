"""Outside frames that clip below their white level, or in each colour at a level of its own."""

import numpy as np

from ...core.frames import clip_level_dn
from ...core.stack import Stack, StackInfo
from ...core.white_level import find_plateau, infer_white, white_note


def _channels(frame: np.ndarray, is_mosaic: bool) -> list[np.ndarray]:
    """Views of each colour, or of each of a mosaic's four lattices."""
    if is_mosaic:
        return [frame[y::2, x::2] for y in (0, 1) for x in (0, 1)]
    return list(np.moveaxis(np.atleast_3d(frame), 2, 0))


class LevelledStack:
    """A stack whose values on any channel's plateau are raised to one white level."""

    def __init__(self, stack: Stack, plateaus_dn: list[float | None], white_dn: float) -> None:
        self._stack, self._plateaus_dn, self.frame_shape = stack, plateaus_dn, stack.frame_shape
        levels = dict.fromkeys(f"{level:g}" for level in plateaus_dn if level)
        where = "a colour's" if len(plateaus_dn) > 1 else "the"
        note = white_note(" and ".join(levels), f"{where} brightest values pile up there")
        changes = {"white_dn": white_dn, "findings": (*stack.info.findings, note)}
        self.info: StackInfo = stack.info.model_copy(update=changes)

    def read_frame(self, index: int) -> np.ndarray:
        frame = self._stack.read_frame(index).astype(np.float32)
        channels = _channels(frame, bool(self.info.bayer))
        for channel, plateau_dn in zip(channels, self._plateaus_dn, strict=True):
            if plateau_dn:
                channel[channel >= clip_level_dn(plateau_dn)] = self.info.white_dn
        return frame


def levelled(stack: Stack, peak: np.ndarray, whole_numbers: bool) -> LevelledStack | None:
    """`peak` has each raw value's highest. None if the white level tells what clips as it is."""
    channels = _channels(peak, bool(stack.info.bayer))
    plateaus_dn = [find_plateau(channel) for channel in channels]
    if not any(plateaus_dn):
        return None
    tops_dn = [
        plateau_dn or 1.05 * float(np.nanquantile(channel[::2, ::2], 0.9999, method="lower"))
        for plateau_dn, channel in zip(plateaus_dn, channels, strict=True)
    ]
    white_dn = stack.info.white_dn or infer_white(peak, whole_numbers)[0]
    is_missed = any(level and level < clip_level_dn(white_dn) for level in plateaus_dn)
    is_too_low = not stack.info.white_dn and max(tops_dn) > 1.06 * white_dn
    if not (is_missed or is_too_low):
        return None
    return LevelledStack(stack, plateaus_dn, min(max(tops_dn), stack.info.white_dn or np.inf))
