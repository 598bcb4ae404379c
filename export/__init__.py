"""From maps to the files that people and other programs read."""

from .pictures import save_pictures, save_tiffs
from .shots import reconstruct_shot
from .study import Study, run_study
from .study_files import save_study

__all__ = ["Study", "reconstruct_shot", "run_study", "save_pictures", "save_study", "save_tiffs"]
