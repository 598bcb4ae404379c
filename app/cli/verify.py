"""stokeslab verify"""

from pathlib import Path

from . import options as opt
from .terminal import ProgressLine, conclude


def verify(
    sources: list[Path] = opt.argument("PATH...", "Captures, projects or archives."),
    workers: int | None = opt.WORKERS,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Check every frame against the checksum that it was taken with.

    Also checks the maps, that every side file has its capture, and that an archive still has all
    its files. Nothing is written.

    \b
    Example:
      stokeslab verify my-project
    """
    from ...export.upkeep.verification import verify_files

    with ProgressLine() as progress:
        found = verify_files(sources, workers=workers, on_progress=progress.titled("Verifying"))
    result = {"kind": "verification", "intact": not found.problems}
    result |= {"files": found.files, "frames": found.frames}
    result |= {"orphans": list(map(str, found.orphans))}
    notes = [why for path, why in found.orphans.items() if path not in found.problems]
    conclude(result, [*notes, found.summary], found.problems, as_json)
