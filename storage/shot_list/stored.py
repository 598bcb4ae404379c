"""The shot list that a project keeps."""

from collections.abc import Callable
from pathlib import Path

from ..files import PathLike
from ..records import load_record, save_record
from ..sharing import taking_turns
from .rows import ShotList

LIST_NAME = "shot-list.json"
MAX_STORED_BYTES = 256 * 2**20


def load_shot_list(folder: PathLike) -> ShotList:
    """The list of the project in `folder`. It has no rows if none was imported or made."""
    path = Path(folder) / LIST_NAME
    return load_record(path, ShotList, MAX_STORED_BYTES) if path.exists() else ShotList()


def change_shot_list(folder: PathLike, change: Callable[[ShotList], ShotList]) -> ShotList:
    """Apply `change` to the list as it is on the disk now, then save and return the result."""
    folder = Path(folder)
    with taking_turns(folder):
        before = load_shot_list(folder)
        if (after := change(before)).rows != before.rows:
            save_record(folder / LIST_NAME, after)
    return after


def import_shot_list(folder: PathLike, shots: ShotList) -> ShotList:
    """Make `shots` the project's list, and return it. Rows that were skipped stay so.

    What was taken stays taken, since the captures say that. If the rows are those that the project
    has already, they keep the order that they were given there.
    """

    def replace(stored: ShotList) -> ShotList:
        fresh, rows = shots, dict(zip(shots.ids, shots.rows, strict=True))
        if rows.keys() == set(stored.ids):
            fresh = ShotList(rows=tuple(rows[row_id] for row_id in stored.ids))
        return fresh.with_skipped([row.id for row in stored.rows if row.skipped])

    return change_shot_list(folder, replace)
