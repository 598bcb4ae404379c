"""From captures and projects to a training set."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...core import remedies
from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ...core.errors import InputError, StorageError
from ...core.findings import Finding
from ...core.wording import about_file
from ...storage.files import PathLike, require_free_space
from ...storage.offloaded import require_within_reach
from ...storage.outside.options import ReadOptions
from ...storage.project import Entry
from ..jobs.captures import bytes_to_process
from ..jobs.outside_stacks import OutsideEntry
from ..jobs.paths import CapturePaths
from ..jobs.runner import require_runnable, run_jobs
from ..processing.options import AS_CHOSEN, Processing
from .card import left_out_text
from .cutting import plain_name
from .grouping import burst_predecessors, scene_groups
from .jobs import UNSPLIT, ExportJob, Receipt, export_capture
from .layouts import LAYOUTS
from .manifest import MAX_SAMPLES, WITHHELD, Manifest, Recipe, Sample
from .planning import DEFAULT_RECIPE, DOUBTS, accepts_flaws, plan_set, reason_for
from .reader import TrainingSet
from .splits import split_of
from .staging import StagingFolder, require_room_for_set, staging

LISTED_FLAWS = 3


@dataclass(frozen=True)
class Exported:
    """The result of `export_set`."""

    set: TrainingSet
    """The set that was written."""
    problems: dict[Path, str]
    """Why each capture that is damaged, or that failed, is missing from it."""
    left_out: dict[str, list[Path]] = field(default_factory=dict)
    """The captures left out, by reason. The set only counts them, unless it is `with_private`."""
    flaws: dict[Path, tuple[Finding, ...]] = field(default_factory=dict)
    """What is wrong with each capture that is left out as flawed or to retake."""

    @property
    def warning_lines(self) -> list[str]:
        """A sentence for each capture in `flaws`."""
        return [
            f"Left out {path.name}: {' '.join(map(str, flaws))}"
            for path, flaws in self.flaws.items()
        ]

    @property
    def problem_lines(self) -> list[str]:
        """A sentence for each capture in `problems`."""
        return [f"Not exported: {about_file(*problem)}" for problem in self.problems.items()]


def export_set(
    sources: CapturePaths,
    folder: PathLike,
    recipe: Recipe = DEFAULT_RECIPE,
    processing: Processing = AS_CHOSEN,
    *,
    reading: ReadOptions | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> Exported:
    """Write a training set into `folder`, from captures or folders of them, which are only read.

    A source may also be another lab's stack, which is read as `reading` says. Each of its scenes
    counts as a capture, and has S0 / 2 as its input.
    After a stop or a kill, the same call goes on. `workers` and `scheduler` are as in `run_batch`.
    """
    folder = Path(folder)
    require_runnable(workers, scheduler)
    require_room_for_set(folder, overwrite)
    plan = plan_set(sources, recipe, processing, reading=reading, control=control)
    if not (entries := plan.taken + plan.doubted):
        raise _nothing_to_export(recipe, plan.left_out, plan.problems, {})
    if plan.sample_count > MAX_SAMPLES:
        raise InputError(f"That makes over {MAX_SAMPLES:,} samples.", "Choose larger tiles.")
    require_within_reach(entry.path for entry in entries)  # or the set would quietly lack them
    stage = StagingFolder(folder.absolute())
    staged_bytes = sum(path.stat().st_size for path in stage.files.rglob("*.*"))
    require_free_space(stage.folder, plan.size_bytes - staged_bytes)
    # The doubted are judged again, since the maps beside them may be out of date.
    left_out = {why: paths for why, paths in plan.left_out.items() if why not in DOUBTS}
    problems = plan.problems
    jobs = _jobs(entries, recipe, processing, stage)
    receipts: dict[str, Receipt] = {}
    flaws: dict[Path, tuple[Finding, ...]] = {}
    outcomes = run_jobs(
        export_capture,
        jobs,
        workers=1 if len(jobs) == 1 and scheduler is None else workers,
        scheduler=scheduler,
        control=control,
        job_bytes=bytes_to_process(entries),
    )
    with staging(folder, overwrite), contextlib.closing(outcomes):
        on_progress(0, len(jobs))
        for done, outcome in enumerate(outcomes, 1):
            job, receipt = outcome.job, outcome.result
            if isinstance(receipt, StorageError):
                raise receipt
            if receipt and receipt.samples:
                receipts[job.name] = receipt
            elif receipt:
                flaws[job.path] = receipt.flaws
                left_out.setdefault(reason_for(receipt.flaws), []).append(job.path)
            else:
                left_out.setdefault("failed", []).append(job.path)
            if outcome.problem:
                problems[job.path] = outcome.problem
            on_progress(done, len(jobs))
        control.check()
        left_out = {why: sorted(left_out[why]) for why in sorted(left_out)}
        flaws = dict(sorted(flaws.items()))
        if not receipts:
            raise _nothing_to_export(recipe, left_out, problems, flaws)
        staged = _manifest([receipts[name] for name in sorted(receipts)], recipe, left_out, flaws)
        groups = scene_groups(
            TrainingSet(stage.files, staged),
            burst_predecessors([entry for entry in entries if entry.path not in problems]),
            stage.earlier_groups(),
            control,
        )
        samples = tuple(_in_split(one, groups[one.capture_id], recipe) for one in staged.samples)
        staged_as = {
            sample.files[array]: path
            for sample, before in zip(samples, staged.samples, strict=True)
            for array, path in before.files.items()
        }
        made = stage.publish(staged.model_copy(update={"samples": samples}), staged_as)
        return Exported(made, dict(sorted(problems.items())), left_out, flaws)


def _manifest(
    receipts: Sequence[Receipt],
    recipe: Recipe,
    left_out: dict[str, list[Path]],
    flaws: dict[Path, tuple[Finding, ...]],
) -> Manifest:
    sources = tuple(receipt.source for receipt in receipts if receipt.source)
    codes = Counter(code for found in flaws.values() for code in {flaw.code for flaw in found})
    return Manifest(
        layout=recipe.layout,
        simulated=any(source.simulated for source in sources),
        recipe=recipe,
        left_out={
            why: tuple(str(path) if recipe.with_private else WITHHELD for path in paths)
            for why, paths in left_out.items()
        },
        flaws_left_out=dict(sorted(codes.items())),
        captures=sources,
        samples=tuple(sample for receipt in receipts for sample in receipt.samples),
    )


def _in_split(staged: Sample, group: str, recipe: Recipe) -> Sample:
    split = split_of(group, recipe.seed, recipe.shares)
    folder = LAYOUTS[recipe.layout].folder_of(split, staged.has_truth)
    files = {
        array: folder + path.removeprefix(UNSPLIT) if path.startswith(f"{UNSPLIT}/") else path
        for array, path in staged.files.items()
    }
    return staged.model_copy(update={"group": group, "split": split, "files": files})


def _nothing_to_export(
    recipe: Recipe,
    left_out: dict[str, list[Path]],
    problems: dict[Path, str],
    flaws: dict[Path, tuple[Finding, ...]],
) -> InputError:
    takes = f"The layout {recipe.layout} is for {LAYOUTS[recipe.layout].takes}."
    by_reason = {
        **dict.fromkeys(("not a shot", "not a sweep", "without truth"), takes),
        "without RGB frame": "A sweep's input is its frame without the polarizer.",
        "smaller than a tile": "Choose smaller tiles.",
        "simulated": remedies.WITH_SIMULATED,
        "not kept": "Keep some captures, or take unreviewed ones too.",
        "in another collection": f"Check the name of the collection, '{recipe.collection}'.",
    }
    advice = [by_reason[why] for why in by_reason if why in left_out]
    advice += list(problems.values())[:1]
    counted = f" Left out: {left_out_text(left_out)}." if left_out else ""
    for path, found in list(flaws.items())[:LISTED_FLAWS]:
        counted += f" {path.name}: {' '.join(map(str, found))}"
    if flaws:
        advice.append(remedies.WITH_RETAKES)
    remedy = " ".join(advice) or "Give sweeps, shots, or the project that holds them."
    return InputError(f"There is no capture to export.{counted}", remedy)


def _jobs(
    entries: Sequence[Entry], recipe: Recipe, processing: Processing, stage: StagingFolder
) -> list[ExportJob]:
    jobs = []
    for entry in entries:
        review = entry.review
        assert review
        outside = entry.outside if isinstance(entry, OutsideEntry) else None
        stem = (
            f"{outside.source.stem} {outside.reading.scene or ''}" if outside else entry.path.stem
        )
        about = plain_name(stem, review.capture_id), review.capture_id, review.scene
        how = accepts_flaws(entry, recipe), recipe, processing, stage
        jobs.append(ExportJob(entry.path, *about, *how, outside))
    name, count = Counter(job.name.casefold() for job in jobs).most_common(1)[0]
    if count > 1:
        raise InputError(f"Two captures would both be named {name}.", "Rename one of the files.")
    return jobs
