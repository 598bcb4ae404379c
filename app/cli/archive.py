"""stokeslab archive"""

from pathlib import Path

from . import options as opt
from .terminal import ProgressLine, conclude


def archive(
    project: Path = opt.argument("PROJECT", "The project's folder."),
    output: Path = opt.output("DIR", "A new folder, or its earlier archive."),
    workers: int | None = opt.WORKERS,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Make a verified, losslessly compressed copy of a project.

    Every command reads the copy. The last line says whether the project may be cleared from its
    disk; this command deletes nothing. Run it again to go on, or to add new captures; what
    the project no longer has is then moved aside within the archive.

    \b
    Example:
      stokeslab archive my-project -o E:/archive/my-project
    """
    from ...export.upkeep.archive import archive_project

    with ProgressLine() as progress:
        report = archive_project(
            project, output, workers=workers, on_progress=progress.titled("Archiving")
        )
    result = {"kind": "archive", "may_clear": report.may_clear, "advice": report.advice}
    result |= vars(report) | {"project": str(report.project), "folder": str(report.folder)}
    result["removed"] = list(map(str, report.removed))
    conclude(result, [report.summary, report.advice], report.problems, as_json)
