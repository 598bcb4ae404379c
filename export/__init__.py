"""From maps to the files that people and other programs read."""

from .pictures import save_pictures, save_tiffs
from .shots import reconstruct_shot

__all__ = ["reconstruct_shot", "save_pictures", "save_tiffs"]
