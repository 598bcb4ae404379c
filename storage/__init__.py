"""Captures, maps, calibrations, settings and other labs' stacks, on disk."""

from .calibration_file import load_calibration, save_calibration
from .capture_reader import Capture
from .maps_file import read_maps, write_maps
from .outside.views import read_views
from .project import Project
from .settings_file import load_settings, save_settings
from .shot_file import Shot
from .stacks import open_stack

__all__ = [
    "Capture",
    "Project",
    "Shot",
    "load_calibration",
    "load_settings",
    "open_stack",
    "read_maps",
    "read_views",
    "save_calibration",
    "save_settings",
    "write_maps",
]
