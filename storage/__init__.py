"""Captures, maps, calibrations, settings and other labs' stacks, on disk."""

from typing import TYPE_CHECKING

from ..core.public_names import on_first_use

if TYPE_CHECKING:
    from .calibration_file import load_calibration, save_calibration
    from .capture_reader import Capture
    from .maps_file import read_maps, write_maps
    from .outside.choosing import OpenChoiceError
    from .outside.options import ReadOptions
    from .outside.preview import ReadPreview, preview_stack
    from .outside.views import read_views
    from .project import Project
    from .settings_file import load_settings, save_settings
    from .shot_file import Shot
    from .shot_list import (
        ListProgress,
        RowState,
        ShotList,
        ShotRow,
        import_shot_list,
        list_progress,
        load_shot_list,
        make_shot_list,
        read_shot_list,
    )
    from .stacks import open_stack
else:
    __getattr__, __dir__ = on_first_use(__name__)

__all__ = [
    "Capture",
    "ListProgress",
    "OpenChoiceError",
    "Project",
    "ReadOptions",
    "ReadPreview",
    "RowState",
    "Shot",
    "ShotList",
    "ShotRow",
    "import_shot_list",
    "list_progress",
    "load_calibration",
    "load_settings",
    "load_shot_list",
    "make_shot_list",
    "open_stack",
    "preview_stack",
    "read_maps",
    "read_shot_list",
    "read_views",
    "save_calibration",
    "save_settings",
    "write_maps",
]
