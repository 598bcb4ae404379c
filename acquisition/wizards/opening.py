"""Opening a project's wizard for either instrument."""

from ...storage.project import Project
from ..bench import Bench, RigBench
from .rig import RigWizard
from .sweep import SweepWizard

FOLDER_NAME = "calibrations"


def open_wizard(bench: Bench | RigBench, project: Project) -> RigWizard | SweepWizard:
    if isinstance(bench, RigBench):
        return RigWizard(bench, project.folder / FOLDER_NAME, project.settings)
    return SweepWizard(bench, project.folder / FOLDER_NAME, project.settings)
