"""stokeslab verify"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from .processing import Workers, conclude
from .terminal import AsJson, ProgressLine, reporting_failures


def verify(
    sources: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Captures, projects or archives.")
    ],
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Check every frame against the checksum that it was taken with.

    Also checks the maps, that every side file has its capture, and that an archive still has all
    its files. Nothing is written.

    \b
    Example:
      stokeslab verify my-project
    """
    with reporting_failures(as_json):
        from ...export.upkeep.verification import verify_files

        with ProgressLine() as progress:
            found = verify_files(
                sources, workers=workers, on_progress=partial(progress.show, "Verifying")
            )
        result = {"kind": "verification", "intact": not found.problems}
        result |= {"files": found.files, "frames": found.frames}
        result |= {"orphans": list(map(str, found.orphans))}
        notes = [why for path, why in found.orphans.items() if path not in found.problems]
        conclude(result, [*notes, found.summary], found.problems, as_json)
