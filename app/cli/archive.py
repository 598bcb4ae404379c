"""stokeslab archive"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from .processing import Workers, conclude
from .terminal import AsJson, ProgressLine, reporting_failures


def archive(
    project: Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="DIR", help="A new folder, or its earlier archive."),
    ],
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Make a verified, losslessly compressed copy of a project.

    Every command reads the copy. The last line says whether the project may be cleared from its
    disk; this command deletes nothing. Run it again to go on, or to add new captures; what
    the project no longer has is then moved aside within the archive.

    \b
    Example:
      stokeslab archive my-project -o E:/archive/my-project
    """
    with reporting_failures(as_json):
        from ...export.upkeep.archive import archive_project

        with ProgressLine() as progress:
            report = archive_project(
                project, output, workers=workers, on_progress=partial(progress.show, "Archiving")
            )
        result = {"kind": "archive", "may_clear": report.may_clear, "advice": report.advice}
        result |= vars(report) | {"project": str(report.project), "folder": str(report.folder)}
        result["removed"] = list(map(str, report.removed))
        conclude(result, [report.summary, report.advice], report.problems, as_json)
