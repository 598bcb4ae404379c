"""Captures, maps, settings and other labs' stacks, on disk."""

from .capture_reader import Capture
from .maps_file import read_maps, write_maps
from .project import Project
from .settings_file import load_settings, save_settings
from .stacks import open_stack

__all__ = [
    "Capture",
    "Project",
    "load_settings",
    "open_stack",
    "read_maps",
    "save_settings",
    "write_maps",
]
