"""The shot list that a project keeps."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from ...core.errors import InputError, UnreadableError
from ..files import PathLike
from ..records import load_record, save_record
from ..sharing import taking_turns
from .rows import ShotList, ShotRow, scene_key

LIST_NAME = "shot-list.json"
MAX_STORED_BYTES = 256 * 2**20


def load_shot_list(folder: PathLike) -> ShotList:
    """The list of the project in `folder`. It has no rows if none was imported or made."""
    path = Path(folder) / LIST_NAME
    try:
        return load_record(path, ShotList, MAX_STORED_BYTES) if path.exists() else ShotList()
    except UnreadableError:
        raise
    except InputError as error:
        remedy = "Restore it, or delete it and import the list again: what was taken stays taken."
        raise InputError(error.cause, remedy) from error


def change_shot_list(folder: PathLike, change: Callable[[ShotList], ShotList]) -> ShotList:
    """Apply `change` to the list as it is on the disk now, then save and return the result."""
    folder = Path(folder)
    with taking_turns(folder):
        before = load_shot_list(folder)
        after = change(before)
        telling = sorted(before.all_telling_fields() | after.all_telling_fields())
        after = after.model_copy(update={"telling_fields": tuple(telling)})
        if after.to_stored() != before.to_stored():
            save_record(folder / LIST_NAME, after)
    return after


def import_shot_list(folder: PathLike, shots: ShotList) -> ShotList:
    """Make `shots` the list of the project in `folder`, and return that.

    What was taken stays taken, since the captures say so, and what was skipped stays skipped. If
    the same rows were imported last time, the order and the rows given since then stay too.
    """
    return change_shot_list(folder, lambda stored: after_import(stored, shots))


def after_import(stored: ShotList, shots: ShotList) -> ShotList:
    old = dict(zip(stored.ids, stored.rows, strict=True))
    old_by_key = {scene_key(row.scene): row_id for row_id, row in old.items()}
    namesakes = Counter(scene_key(row.scene) for row in (*stored.rows, *shots.rows))
    rows: dict[str, ShotRow] = {}
    for row_id, row in zip(shots.ids, shots.rows, strict=True):
        key = scene_key(row.scene)
        was = row_id if row_id in old or namesakes[key] != 2 else old_by_key.get(key, row_id)
        # The file's own mark counts only where it has changed.
        if was in old and row.skipped == stored.imported.get(was, False):
            row = row.model_copy(update={"skipped": old[was].skipped})
        rows[row_id] = row
    first_order = shots.ids
    if tuple(stored.imported) == shots.ids:
        rows, first_order = old | rows, shots.ids + stored.first_order
    imported = {row_id: row.skipped for row_id, row in zip(shots.ids, shots.rows, strict=True)}
    values = {"rows": tuple(rows.values()), "imported": imported}
    return ShotList.checked(values | {"first_order": tuple(dict.fromkeys(first_order))}, "The list")
