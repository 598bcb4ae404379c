"""From maps to the files that people and other programs read."""

from .pictures import save_pictures, save_tiffs

__all__ = ["save_pictures", "save_tiffs"]
