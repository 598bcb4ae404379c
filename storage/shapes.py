"""Whether the datasets of one of our files fit together, checked before any of them is read."""

from typing import Any

import h5py

from ..core.angles import MAX_ANGLES
from ..core.maps import PLANE_NAMES
from ..core.rig import ROLES
from ..core.settings import MAX_SIDE_PX
from .outside.readers.contents import MAX_PIXELS
from .sweep_datasets import COLUMNS, TEXTS, Group, column_path, groups_of

Shape = tuple[int, ...]
_SHOT_COLUMNS = ("start_offset_us", "frame_id", "camera_time_ns", "exposure_us", "gain")
SHOT_DATASETS = (*ROLES, *_SHOT_COLUMNS, "time_s")
_VECTOR_PLANES = ("normals", "fused_normals", "stokes_error")


def require_shapes(file: Any, region: Shape | None = None) -> None:
    """Raise `ValueError` unless the datasets' shapes agree. `region` is the header's (H, W)."""
    for name, wanted in _wanted_shapes(file, region).items():
        dataset = h5py.h5d.open(file.id, name.encode())
        if dataset.shape != wanted:
            raise ValueError(f"'{name}' has the shape {dataset.shape}, not {wanted}")
        # The same bytes, and so the same checksum, would stand for other counts.
        if name.rpartition("/")[2] in ("frames", *ROLES) and dataset.dtype.kind != "u":
            raise ValueError(f"'{name}' has the type {dataset.dtype}")


def shape_of(file: Any, name: str) -> Shape:
    """A dataset's shape, also in a placeholder. It is quicker than `file[name].shape`."""
    return h5py.h5d.open(file.id, name.encode()).shape


def _wanted_shapes(file: Any, region: Shape | None) -> dict[str, Shape]:
    kind = file.attrs["kind"]
    if kind == "maps":
        return _maps_shapes(file)
    main = {"sweep": "frames", "rgb": "rgb/frames", "shot": ROLES[0]}[kind]
    stored = shape_of(file, main)
    region = region or stored[-2:]
    if max(region) > MAX_SIDE_PX or (kind == "sweep" and stored[0] > MAX_ANGLES):
        raise ValueError(f"its frames of shape {stored} are past the limits")
    if kind == "shot":
        names = (*ROLES, *_SHOT_COLUMNS)
        sized = {name: region if name in ROLES else (len(ROLES),) for name in names}
        return sized | {"time_s": ()}
    shapes: dict[str, Shape] = {}
    counts: dict[Group, int] = {"rgb/": 1}
    if kind == "sweep":
        shapes |= {name: shape for name, (shape, _) in TEXTS.items()}
        counts = groups_of(file, stored[0])
    for group, count in counts.items():
        shapes[f"{group}frames"] = (count, *region)
        for name, (shape, _) in COLUMNS.items():
            shapes[column_path(group, name)] = (count, *shape)
    return shapes


def _maps_shapes(file: Any) -> dict[str, Shape]:
    stored = shape_of(file, "stokes")
    if len(stored) != 4 or not 0 < stored[1] * stored[2] <= MAX_PIXELS:
        raise ValueError(f"'stokes' has the shape {stored}")
    _, height, width, channels = stored
    held = {
        "dolp",
        "aolp",
        "valid",
        *(name for name in PLANE_NAMES if file.id.links.exists(name.encode())),
    }
    return {"stokes": (3, height, width, 1 if channels == 1 else 3)} | {
        name: (height, width, 3) if name in _VECTOR_PLANES else (height, width) for name in held
    }
