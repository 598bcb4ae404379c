"""From maps to the files that people and other programs read."""

from .archive import archive_project
from .batch import run_batch
from .captures import maps_for, truth_for
from .pictures import save_pictures, save_tiffs
from .processing import Processing
from .shots import reconstruct_shot
from .study import Study, run_study
from .study_files import save_study
from .verification import verify_files

__all__ = [
    "Processing",
    "Study",
    "archive_project",
    "maps_for",
    "reconstruct_shot",
    "run_batch",
    "run_study",
    "save_pictures",
    "save_study",
    "save_tiffs",
    "truth_for",
    "verify_files",
]
