"""From maps to the files that people and other programs read."""

from typing import TYPE_CHECKING

from ..core.public_names import on_first_use

if TYPE_CHECKING:
    from .jobs.captures import maps_for, truth_for
    from .processing.options import Processing
    from .processing.pictures import save_pictures, save_tiffs
    from .processing.points import save_points
    from .processing.shots import reconstruct_shot
    from .study.files import save_study
    from .study.run import Study, run_study
    from .upkeep.archive import archive_project
    from .upkeep.backup import Backup
    from .upkeep.backup_folder import choose_backup
    from .upkeep.backup_status import BackupStatus
    from .upkeep.batch import run_batch
    from .upkeep.offload import bring_back, offload_captures
    from .upkeep.verification import verify_files
else:
    __getattr__, __dir__ = on_first_use(__name__)

__all__ = [
    "Backup",
    "BackupStatus",
    "Processing",
    "Study",
    "archive_project",
    "bring_back",
    "choose_backup",
    "maps_for",
    "offload_captures",
    "reconstruct_shot",
    "run_batch",
    "run_study",
    "save_pictures",
    "save_points",
    "save_study",
    "save_tiffs",
    "truth_for",
    "verify_files",
]
