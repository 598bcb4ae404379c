"""Checking captures, projects and archives against their checksums."""

from dataclasses import dataclass, field
from pathlib import Path

from natsort import natsorted

from ...core import remedies
from ...core.choices import Choices
from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ...core.errors import InputError
from ...storage.archive_record import files_below, is_set_aside, load_archive_record
from ...storage.files import file_sha256
from ...storage.hdf import file_kind
from ...storage.integrity import our_kind, require_intact
from ...storage.owners import CHOICES, MAPS, REVIEW, suffix_of
from ...storage.records import load_record
from ...storage.review import Review
from ...storage.side_files import side_paths, why_orphaned
from ..jobs.paths import CapturePaths, as_paths
from ..jobs.runner import run_jobs

JOB_BYTES = 5e8
ORPHAN_REMEDY = "Move it to its capture's folder, or delete it if you no longer need it."


@dataclass(frozen=True)
class Verification:
    files: int
    frames: int
    """The raw frames of the files that are intact."""
    problems: dict[Path, str]
    orphans: dict[Path, str] = field(default_factory=dict)
    """Side files that no capture uses. Those that may mean a lost capture are problems too."""

    @property
    def summary(self) -> str:
        counts = f"Files checked: {self.files:,}. Raw frames: {self.frames:,}."
        if self.problems:
            return f"Problems: {len(self.problems)}, in the {self.files:,} files that were checked."
        if self.orphans:
            return f"No file is damaged. Used by no capture: {len(self.orphans):,}. {counts}"
        return f"All is intact. {counts}"


def verify_files(
    sources: CapturePaths,
    *,
    workers: int | None = None,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> Verification:
    """Check captures and their side files, or all below a folder, against their checksums.

    Nothing is written. The result has the `problems` by path, and a `summary`.
    """
    expected: dict[Path, str | None] = {}
    problems: dict[Path, str] = {}
    orphans: dict[Path, str] = {}
    for path in (named := as_paths(sources)):
        if not path.is_dir():
            expected |= dict.fromkeys([path, *(() if suffix_of(path.name) else side_paths(path))])
            continue
        ours = (file for file in files_below(path) if suffix_of(file.name) is not None)
        found: dict[Path, str | None] = dict.fromkeys(ours)
        try:
            record = load_archive_record(path)
        except InputError as error:
            record, problems[path] = None, str(error)
        for side in found:
            control.check()
            if not is_set_aside(side.relative_to(path).as_posix()) and (why := why_orphaned(side)):
                orphans[side] = why
                # Maps are often kept alone, and an archive's record tells what it has lost.
                if suffix_of(side.name) != MAPS and not record:
                    problems[side] = f"{why} {ORPHAN_REMEDY}"
        if record:
            found |= {path / name: file.sha256 for name, file in record.files.items()}
            if not record.completed_utc:
                problems[path] = f"The archive {path} is unfinished. {remedies.ARCHIVE_AGAIN}"
        elif not found:
            raise InputError(f"{path} holds no capture.", "Give captures, a project or an archive.")
        expected |= found
    jobs = [(path, sha256, path in named) for path, sha256 in expected.items()]
    frames = 0
    on_progress(0, len(jobs))
    outcomes = run_jobs(_verify, jobs, workers=workers, control=control, job_bytes=JOB_BYTES)
    for done, outcome in enumerate(outcomes, 1):
        frames += outcome.result or 0
        if outcome.problem:
            problems[outcome.job[0]] = outcome.problem
        on_progress(done, len(jobs))
    return Verification(len(jobs), frames, dict(natsorted(problems.items())), orphans)


def require_readable_record(path: Path) -> None:
    """Refuse a damaged review or record of choices. Any other file passes."""
    if model := {REVIEW: Review, CHOICES: Choices}.get(suffix_of(path.name) or ""):
        load_record(path, model)


def _verify(job: tuple[Path, str | None, bool]) -> int:
    path, sha256, named = job
    if not path.exists():
        raise InputError(f"{path} is missing.", "Archive the project again, if it still stands.")
    require_readable_record(path)
    kind = file_kind(path) if named and path.suffix != ".json" else our_kind(path)
    frames = require_intact(path) if kind else 0
    # Maps may be made again inside an archive; their own checksums vouch for them.
    if sha256 and kind != "maps" and file_sha256(path) != sha256:
        raise InputError(
            f"{path} is not as it was archived.", "Unless someone edited it, restore it."
        )
    return frames
