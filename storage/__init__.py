"""Captures, maps, settings and other labs' stacks, on disk."""

from .capture_reader import Capture
from .maps_file import read_maps, write_maps
from .settings_file import load_settings, save_settings
from .stacks import open_stack

__all__ = ["Capture", "load_settings", "open_stack", "read_maps", "save_settings", "write_maps"]
