"""Reading one of our files whole, against the checksums that it was written with."""

from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError, UnreadableError
from ..core.findings import Finding
from ..core.maps import PLANE_NAMES
from ..core.rig import ROLES
from .checksums import CHECKSUM, checksum
from .frame_table import FrameTable, title_of
from .hdf import ForeignFileError, attribute_faults, file_kind, open_hdf, require_no_faults
from .shapes import SHOT_DATASETS, require_shapes
from .sweep_datasets import groups_of


def require_intact(path: Path) -> int:
    """Check a file against its checksums, and return its count of raw frames.

    `InputError` names what has changed. What a user added to the file is not looked at.
    """
    with open_hdf(path) as file:
        require_shapes(file)
        kind, faults, frames = str(file.attrs["kind"]), attribute_faults(file), 0
        if kind in ("sweep", "rgb"):
            for group in ("rgb/",) if kind == "rgb" else groups_of(file):
                table = FrameTable(file, group)
                faults += [title_of(group, slot) for slot in table.damaged_slots(file)]
                frames += int(np.count_nonzero(table.columns["done"]))
        else:
            frames = len(ROLES) if kind == "shot" else 0
            names = SHOT_DATASETS if kind == "shot" else {"stokes", *PLANE_NAMES} & set(file)
            faults += [f"'{name}'" for name in sorted(names) if not _meets_checksum(file[name])]
        # A placeholder's pixels, and so their faults, are those of its copy in the backup.
        require_no_faults(path if "its attributes" in faults else file.path, kind, faults)
    return frames


def damage_finding(error: InputError) -> Finding:
    return Finding(code="damaged", severity="retake", message=error.cause, remedy=error.remedy)


def damage_findings(path: Path) -> tuple[Finding, ...]:
    """A file's damage as findings, for work that goes on with what the file still holds."""
    try:
        require_intact(path)
    except UnreadableError:
        raise
    except InputError as error:
        return (damage_finding(error),)
    return ()


def _meets_checksum(dataset: Any) -> bool:
    total = 0
    try:
        for part in dataset if dataset.ndim == 4 else [dataset[()]]:
            total = checksum(part, total)
    except OSError:  # a compressed block that does not unpack
        return False
    return bool(dataset.attrs[CHECKSUM] == total)


def our_kind(path: Path) -> str | None:
    """A file's kind; None if it is another program's. A damaged one raises `InputError`."""
    if path.suffix.lower() not in (".h5", ".hdf5") or path.name.startswith("."):
        return None
    try:
        return file_kind(path)
    except ForeignFileError:
        return None
