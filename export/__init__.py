"""From maps to the files that people and other programs read."""

from .jobs.captures import maps_for, truth_for
from .processing.options import Processing
from .processing.pictures import save_pictures, save_tiffs
from .processing.shots import reconstruct_shot
from .study.files import save_study
from .study.run import Study, run_study
from .upkeep.archive import archive_project
from .upkeep.batch import run_batch
from .upkeep.verification import verify_files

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
