"""One group of a sweep's frames with their entries, read against their checksums."""

from typing import Any

import numpy as np

from .checksums import CHECKSUM, frame_checksum
from .sweep_datasets import COLUMNS, Group, column_path

_TITLES = {
    "": "frame {}",
    "long/": "long frame {}",
    "repeat/long/": "the repeated long frame",
    "repeat/": "the repeated frame",
    "rgb/": "the RGB frame",
}


def title_of(group: Group, slot: int) -> str:
    return _TITLES[group].format(slot)


def lost_slots(file: Any, group: Group) -> list[int]:
    """The frames whose `done` flag has changed."""
    if (file[column_path(group, "done")][:] == 1).all():
        return []
    # The flags are read again after this, since a sweep may be running: it sets them all first.
    completed = "ending" in file and file["ending"][()] == b"completed"
    flags = file[column_path(group, "done")][:]
    lost = flags > 1
    # A frame's checksum is stored ahead of its flag, so only a kill leaves one without the other.
    if completed and not flags.all():
        lost |= (flags == 0) & (file[group + CHECKSUM][:] != 0)
    return np.flatnonzero(lost).tolist()


class FrameTable:
    """The angles, exposures and checksums of one group of frames. It keeps no file open."""

    def __init__(self, file: Any, group: Group) -> None:
        self.group: Group = group
        self.columns: dict[str, np.ndarray] = {
            name: file[column_path(group, name)][:] for name in COLUMNS
        }

    def entries(self, slot: int) -> dict[str, Any]:
        return {name: column[slot] for name, column in self.columns.items()}

    def meets_checksum(self, slot: int, pixels: np.ndarray) -> bool:
        entries = self.entries(slot)
        return bool(frame_checksum(entries | {"frames": pixels}) == entries[CHECKSUM])

    def damaged_slots(self, file: Any) -> list[int]:
        """The indices of the frames that fail their checksums. It reads every finished frame."""
        frames, damaged = file[f"{self.group}frames"], set(lost_slots(file, self.group))
        for slot in np.flatnonzero(self.columns["done"] == 1).tolist():
            try:
                if not self.meets_checksum(slot, frames[slot]):
                    damaged.add(slot)
            except OSError:  # a compressed block that does not unpack
                damaged.add(slot)
        return sorted(damaged)
