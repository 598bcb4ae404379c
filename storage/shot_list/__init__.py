"""Shot lists: the scenes that a campaign is to take, and which of them it has taken."""

from typing import TYPE_CHECKING

from ...core.public_names import on_first_use

if TYPE_CHECKING:
    from .poses import next_pose, repeats_of
    from .progress import ListProgress, RowState, list_progress, retake_row
    from .rows import ShotList, ShotRow, make_shot_list
    from .spreadsheet import read_shot_list
    from .stored import change_shot_list, import_shot_list, load_shot_list
else:
    __getattr__, __dir__ = on_first_use(__name__)

__all__ = [
    "ListProgress",
    "RowState",
    "ShotList",
    "ShotRow",
    "change_shot_list",
    "import_shot_list",
    "list_progress",
    "load_shot_list",
    "make_shot_list",
    "next_pose",
    "read_shot_list",
    "repeats_of",
    "retake_row",
]
