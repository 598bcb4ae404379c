"""Bringing the maps beside many captures up to date."""

from dataclasses import dataclass, replace
from pathlib import Path

from natsort import natsorted

from ...core.choices import Choices, LostChoiceError
from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ...core.findings import Verdict, verdict_of
from ...core.wording import first_few
from ...reconstruction.rig.truth import is_turned
from ...storage.additions import require_replaceable, set_aside_if_changed
from ...storage.capture_reader import Capture
from ...storage.files import remove_leftovers, require_writable
from ...storage.maps_file import read_maps_info, write_maps
from ...storage.shot_file import AnyCapture, Shot, open_capture
from ...storage.side_files import beside, gather_side_files, maps_path_for, truth_path_for
from ..jobs.captures import bytes_to_process, gather_captures
from ..jobs.paths import CapturePaths
from ..jobs.runner import require_runnable, run_jobs
from ..processing.choosing import choices_for, remember
from ..processing.derived_files import DerivedFile, maps_file_of, truth_file_of
from ..processing.inspection import own_maps
from ..processing.maps_output import MapsOutput
from ..processing.options import AS_CHOSEN, Processing


@dataclass(frozen=True)
class MapsStatus:
    """One maps file. `reason` is why it was outdated, and empty if it was not."""

    path: Path
    reason: str
    verdict: Verdict | None
    """None if the maps are outdated and were left so."""
    warning: str = ""


@dataclass(frozen=True)
class BatchReport:
    maps: list[MapsStatus]
    problems: dict[Path, str]
    """Captures that are damaged, or that could not be processed."""
    left_out: dict[str, list[Path]]

    @property
    def warnings(self) -> list[str]:
        concerned: dict[str, list[str]] = {}
        for maps in self.maps:
            concerned.setdefault(maps.warning, []).append(str(maps.path))
        return [f"{first_few(paths, 1)}: {text}" for text, paths in concerned.items() if text]


@dataclass(frozen=True)
class _Job:
    path: Path
    processing: Processing
    force: bool
    dry_run: bool


def run_batch(
    sources: CapturePaths,
    processing: Processing = AS_CHOSEN,
    *,
    force: bool = False,
    dry_run: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> BatchReport:
    """Bring the maps beside captures, or in folders of them, up to date.

    What `processing` names is remembered for each capture until it is chosen anew. `workers` counts
    processes, by default as many as fit; `scheduler` is a Dask address. The maps say how they were
    made, so a killed run needs no journal to go on.
    """
    require_runnable(workers, scheduler)
    selection = gather_captures(sources, control)
    jobs = [_Job(entry.path, processing, force, dry_run) for entry in selection.entries]
    maps: list[MapsStatus] = []
    problems = dict(selection.problems)
    on_progress(0, len(jobs))
    outcomes = run_jobs(
        _refresh_capture,
        jobs,
        workers=workers,
        scheduler=scheduler,
        control=control,
        job_bytes=bytes_to_process(selection.entries),
    )
    for done, outcome in enumerate(outcomes, 1):
        maps += outcome.result or ()
        if outcome.problem:
            problems[outcome.job.path] = outcome.problem
        on_progress(done, len(jobs))
    left_out = {why: paths for why, paths in selection.left_out.items() if why != "damaged"}
    return BatchReport(
        natsorted(maps, lambda one: one.path), dict(natsorted(problems.items())), left_out
    )


def _refresh_capture(job: _Job) -> list[MapsStatus]:
    if not job.dry_run:
        gather_side_files(job.path)
    capture, options = open_capture(job.path), job.processing
    choices = choices_for(capture, options)
    files: list[DerivedFile] = []
    done: list[MapsStatus] = []
    try:
        files.append(maps_file_of(capture, choices, options.weights, NO_CONTROL))
    except LostChoiceError as error:
        done.append(_left_as_made(capture, choices, job, error))
    truth = None
    if isinstance(capture, Shot) and not choices.lost_calibration:
        truth = truth_file_of(capture, choices, NO_CONTROL)
        files += [truth] if truth else []
    reasons = {file.path: "forced" if job.force else file.why_outdated() for file in files}
    for path in filter(reasons.get, reasons):
        require_replaceable(path)
    done += [_refresh(file, reasons[file.path], capture, choices, job) for file in files]
    if not (job.dry_run or any(reasons.values())):
        remember(capture, choices, options.weights)
    if isinstance(capture, Shot) and capture.has_truth and not job.dry_run:
        warning = done[-1].warning or _about_truth(capture, truth is not None)
        done[-1] = replace(done[-1], warning=warning)
    return done


def _refresh(
    file: DerivedFile, reason: str, capture: AnyCapture, choices: Choices, job: _Job
) -> MapsStatus:
    path = file.path
    if not reason:
        return MapsStatus(path, "", verdict_of(read_maps_info(path)[0].findings))
    if job.dry_run:
        return MapsStatus(path, reason, None)
    require_writable(path, overwrite=True)
    maps = file.make()
    # Only choices that gave maps are kept, and before the old maps go, which may alone hold some.
    remember(capture, choices, job.processing.weights)
    remove_leftovers(path.parent)
    # Pictures of the old maps go first: once the maps are saved, nothing is looked at again.
    outputs = MapsOutput(path, beside(path, "-pictures").is_dir(), beside(path, "-tiff").is_dir())
    outputs.save_extras(maps, capture if isinstance(capture, Capture) else None, replaced=True)
    aside = set_aside_if_changed(path)
    write_maps(path, maps, overwrite=True)
    warning = f"The old maps had been changed, and are kept as {aside.name}." if aside else ""
    return MapsStatus(path, reason, maps.verdict, warning)


def _left_as_made(
    capture: AnyCapture, choices: Choices, job: _Job, lost: LostChoiceError
) -> MapsStatus:
    """Keep maps whose calibration or weights are lost, unless other maps are asked for."""
    maps = None if job.force or choices != choices_for(capture) else own_maps(capture)
    if maps is None:
        raise lost
    return MapsStatus(maps_path_for(capture.path), "", maps.verdict, f"Its maps stay. {lost}")


def _about_truth(shot: Shot, has_sweep: bool) -> str:
    if not is_turned(read_maps_info(truth_path_for(shot.path))[0]):
        return ""
    remedy = "Too little in it is polarized for the rig to give it its zero."
    if not has_sweep:
        remedy = "Without its sweep, NAME.truth-sweep.h5, it cannot be repaired."
    return f"The ground truth may be turned against the rig's AoLP. {remedy}"
