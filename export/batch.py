"""Bringing the maps beside many captures up to date."""

from dataclasses import dataclass, replace
from pathlib import Path

from natsort import natsorted

from ..core.calibration import RigCalibration, SweepCalibration
from ..core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ..core.findings import Verdict, verdict_of
from ..storage.capture_layout import beside
from ..storage.capture_reader import Capture
from ..storage.files import remove_leftovers, require_writable
from ..storage.maps_file import read_maps_info, write_maps
from ..storage.project import SETTINGS_NAME
from ..storage.settings_file import load_settings
from ..storage.shot_file import AnyCapture, Shot, open_capture
from .captures import (
    AS_TAKEN,
    Product,
    Sources,
    bytes_to_process,
    gather_captures,
    maps_product,
    truth_product,
)
from .maps import MapsOutput
from .processing import Processing
from .runner import require_runnable, run_jobs


@dataclass(frozen=True)
class Refreshed:
    """One maps file. `reason` is why it was outdated, and empty if it was not."""

    path: Path
    reason: str
    verdict: Verdict | None
    """None if the maps are outdated and were left so."""
    reverted: bool = False
    """Whether they had another calibration, and none was given for their instrument."""


@dataclass(frozen=True)
class BatchReport:
    maps: list[Refreshed]
    problems: dict[Path, str]
    """Captures that are damaged, or that could not be processed."""
    left_out: dict[str, list[Path]]


@dataclass(frozen=True)
class _Job:
    path: Path
    processing: Processing
    force: bool
    dry_run: bool


def run_batch(
    sources: Sources,
    processing: Processing = AS_TAKEN,
    *,
    force: bool = False,
    dry_run: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> BatchReport:
    """The maps themselves say how they were made, so a killed run needs no journal to go on."""
    require_runnable(workers, scheduler)
    gathered = gather_captures(sources, control)
    folders = {entry.path.parent for entry in gathered.entries if isinstance(entry.capture, Shot)}
    chosen = {folder: _with_method_of(folder, processing) for folder in folders}
    jobs = [
        _Job(entry.path, chosen.get(entry.path.parent, processing), force, dry_run)
        for entry in gathered.entries
    ]
    maps: list[Refreshed] = []
    problems = dict(gathered.problems)
    on_progress(0, len(jobs))
    outcomes = run_jobs(
        _refresh_capture,
        jobs,
        workers=workers,
        scheduler=scheduler,
        control=control,
        job_bytes=bytes_to_process(gathered.entries),
    )
    for done, outcome in enumerate(outcomes, 1):
        maps += outcome.result or ()
        if outcome.problem:
            problems[outcome.job.path] = outcome.problem
        on_progress(done, len(jobs))
    left_out = {why: paths for why, paths in gathered.left_out.items() if why != "damaged"}
    return BatchReport(
        natsorted(maps, lambda one: one.path), dict(natsorted(problems.items())), left_out
    )


def _with_method_of(project: Path, processing: Processing) -> Processing:
    """Unless a method or weights are given, those that the project's settings name hold."""
    if processing.method or processing.weights or not (project / SETTINGS_NAME).exists():
        return processing
    rig = load_settings(project / SETTINGS_NAME).rig
    return replace(
        processing, method=rig.method, weights=Path(rig.weights) if rig.weights else None
    )


def _refresh_capture(job: _Job) -> list[Refreshed]:
    capture = open_capture(job.path)
    done = [_refresh(maps_product(capture, job.processing, NO_CONTROL), capture, job)]
    if isinstance(capture, Shot) and (truth := truth_product(capture, job.processing, NO_CONTROL)):
        done.append(_refresh(truth, capture, job))
    return done


def _refresh(product: Product, capture: AnyCapture, job: _Job) -> Refreshed:
    path = product.path
    if not (reason := "forced" if job.force else product.why_outdated()):
        return Refreshed(path, "", verdict_of(read_maps_info(path)[0].findings))
    kind = RigCalibration if isinstance(capture, Shot) else SweepCalibration
    reverted = reason == "other calibration" and not job.processing.calibration_of(kind)
    if job.dry_run:
        return Refreshed(path, reason, None, reverted)
    require_writable(path, overwrite=True)
    maps = product.make()
    remove_leftovers(path.parent)
    # Pictures of the old maps go first: once the maps are saved, nothing is looked at again.
    outputs = MapsOutput(path, beside(path, "-pictures").is_dir(), beside(path, "-tiff").is_dir())
    outputs.save_extras(maps, capture if isinstance(capture, Capture) else None, replaced=True)
    write_maps(path, maps, overwrite=True)
    return Refreshed(path, reason, maps.verdict, reverted)
