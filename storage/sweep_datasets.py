"""The datasets of a sweep's capture file. docs/formats.md describes them for users."""

from typing import Any, Literal

import h5py
import numpy as np

from ..core.capture import SweepHeader
from ..core.frames import AngleFrame

Group = Literal["", "long/", "repeat/", "repeat/long/", "rgb/"]
"""The sweep's frames lie at the root; the others have the same datasets in a group."""

LONG_GROUPS: dict[Group, Group] = {"": "long/", "repeat/": "repeat/long/"}
"""Where a bracketed sweep keeps each group's long frames."""

LOG_LINES = 500
TEXTS = {"ending": ((), "S16"), "ending_detail": ((), "S1000"), "log": ((LOG_LINES,), "S200")}
COLUMNS = {
    "done": ((), "u1"),
    "commanded_deg": ((), "<f8"),
    "reached_deg": ((), "<f8"),
    "time_s": ((), "<f8"),
    "frame_id": ((), "<u8"),
    "camera_time_ns": ((), "<u8"),
    "exposure_us": ((), "<f8"),
    "gain": ((), "<f8"),
    "white_balance": ((3,), "<f8"),
    "mean_dn": ((), "<f8"),
    "crc32": ((), "<u4"),
}
FRAME_DTYPE = "<u2"


def frame_counts(angles: int, is_bracketed: bool) -> dict[Group, int]:
    """A sweep's groups, in the order of capture, and the count of frames in each."""
    if is_bracketed:
        return {"": angles, "long/": angles, "repeat/": 1, "repeat/long/": 1, "rgb/": 1}
    return {"": angles, "repeat/": 1, "rgb/": 1}


def groups_of(file: Any, angles: int = 0) -> dict[Group, int]:
    """`frame_counts` of an open sweep, by its header: a group that is missing is then noticed."""
    return frame_counts(angles, file.attrs.get("long_exposure", "null") != "null")


def column_path(group: Group, name: str) -> str:
    """The two frames of an angle share one `done` flag, so a kill cannot leave half a pair."""
    return (group.removesuffix("long/") if name == "done" else group) + name


def column_values(taken: AngleFrame) -> dict[str, Any]:
    """One frame's entry in every column but `done` and `crc32`."""
    frame = taken.frame
    return {
        "commanded_deg": taken.commanded_deg,
        "reached_deg": taken.reached_deg,
        "time_s": taken.time_s,
        "frame_id": frame.frame_id,
        "camera_time_ns": frame.camera_time_ns,
        **dict(frame.exposure),
        "mean_dn": frame.pixels[::3].mean(dtype=float),  # an odd step meets every colour
    }


def lay_out(file: Any, header: SweepHeader) -> None:
    """Give every dataset its final place, so that no later write touches HDF5's own structure."""
    angles_deg = header.settings.sweep.angles_deg
    counts = frame_counts(len(angles_deg), header.long_exposure is not None)
    for name, (shape, dtype) in TEXTS.items():
        file[name] = np.full(shape, b"unfinished" if name == "ending" else b"", dtype)
    for group, count in counts.items():
        for name, (shape, dtype) in COLUMNS.items():
            if (path := column_path(group, name)) not in file:
                file[path] = np.full((count, *shape), np.nan if "f" in dtype else 0, dtype)
    file["commanded_deg"][:] = angles_deg
    # Last and in order of capture, since NTFS zero-fills whatever a write skips.
    for group, count in counts.items():
        reserve(file, f"{group}frames", (count, *header.region.shape), np.dtype(FRAME_DTYPE))


def reserve(file: Any, name: str, shape: tuple[int, ...], dtype: np.dtype) -> int:
    """Create a dataset without filling it, and return the offset of its bytes in the file."""
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    properties.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    properties.set_obj_track_times(False)
    space, datatype = h5py.h5s.create_simple(shape), h5py.h5t.py_create(dtype, logical=True)
    return h5py.h5d.create(file.id, name.encode(), datatype, space, properties).get_offset()
