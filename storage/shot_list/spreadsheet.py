"""Reading a shot list from a CSV file, however a spreadsheet saved it."""

import csv
import io
from pathlib import Path

from ...core.capture import SceneDescription
from ..files import PathLike
from ..records import read_limited
from .rows import ShotList, ShotRow

MAX_BYTES = 8 * 2**20


def read_shot_list(path: PathLike) -> ShotList:
    """Read a CSV file with a heading `object`."""
    text = read_limited(Path(path), MAX_BYTES, "a shot list").decode("utf-8-sig")
    scenes = (SceneDescription.checked(row, str(path)) for row in csv.DictReader(io.StringIO(text)))
    return ShotList(rows=tuple(ShotRow(scene=scene) for scene in scenes))
