"""From captures and projects to a training set."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.calibration import RigCalibration, SweepCalibration
from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ...core.errors import InputError, StorageError
from ...core.stack import StackInfo
from ...core.wording import about_file
from ...storage.capture_layout import maps_path_for, truth_path_for
from ...storage.capture_reader import Capture
from ...storage.files import PathLike, require_free_space
from ...storage.maps_file import read_maps_info
from ...storage.project import Entry, read_entry
from ...storage.shot_file import Shot
from ..captures import AS_TAKEN, Sources, bytes_to_process, gather_captures
from ..processing import Processing
from ..runner import require_runnable, run_jobs
from .card import left_out_text
from .jobs import Job, Receipt, export_capture
from .layouts import plain_name, windows_of
from .manifest import MAX_SAMPLES, Manifest, Recipe, Source
from .reader import TrainingSet
from .splits import group_of
from .staging import Stage, require_room_for_set, staging

USUAL = Recipe()
BYTES_PER_PIXEL = {
    "stokeslab": (89, 89, 150),
    "polaranything": (37, 0, 37),
    "easypolar": (0, 22, 35),
}
"""Of a sweep, a shot, and a shot with truth."""
RAYS_BYTES_PER_PIXEL = 72
"""In our own layout, once for each calibration of the rig."""


@dataclass(frozen=True)
class Exported:
    set: TrainingSet
    problems: dict[Path, str]
    """Why each capture that is damaged, or that failed, is missing from it."""
    unlike_their_maps: tuple[Path, ...] = ()
    """Captures whose stored maps have another calibration or other corrections than the set."""

    @property
    def warning_lines(self) -> list[str]:
        if not (unlike := self.unlike_their_maps):
            return []
        return [
            f"The maps beside {len(unlike)} of the captures, such as {unlike[0].name}, were made "
            "with another calibration or other corrections than this set. If you reprocessed "
            "them, export again with the same choices."
        ]

    @property
    def problem_lines(self) -> list[str]:
        return [f"Not exported: {about_file(*problem)}" for problem in self.problems.items()]


def export_set(
    sources: Sources,
    folder: PathLike,
    recipe: Recipe = USUAL,
    processing: Processing = AS_TAKEN,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> Exported:
    """Nothing is written beside the captures. After a stop or a kill, the same call goes on."""
    folder = Path(folder)
    require_runnable(workers, scheduler)
    require_room_for_set(folder, overwrite)
    gathered = gather_captures(sources, control)
    left_out, problems, entries = gathered.left_out, gathered.problems, []
    _require_copies_agree(gathered.entries, left_out.get("repeated", ()))
    for entry in gathered.entries:
        if reason := _why_unfit(entry, recipe):
            left_out.setdefault(reason, []).append(entry.path)
        else:
            entries.append(entry)
    _require_some(entries, left_out, problems)
    stage = Stage(folder.absolute())
    _require_space(entries, recipe, processing, stage)
    jobs = _jobs(entries, recipe, processing, stage)
    receipts: dict[str, Receipt] = {}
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
            else:
                left_out.setdefault("retake" if receipt else "failed", []).append(job.path)
            if outcome.problem:
                problems[job.path] = outcome.problem
            on_progress(done, len(jobs))
        control.check()
        _require_some(list(receipts), left_out, problems)
        ordered = [receipts[name] for name in sorted(receipts)]
        manifest = Manifest(
            layout=recipe.layout,
            simulated=any(receipt.source.simulated for receipt in ordered),
            recipe=recipe,
            left_out={why: tuple(sorted(map(str, left_out[why]))) for why in sorted(left_out)},
            captures=tuple(receipt.source for receipt in ordered),
            samples=tuple(sample for receipt in ordered for sample in receipt.samples),
        )
        unlike = tuple(Path(s.path) for s in manifest.captures if _unlike_its_maps(s, processing))
        return Exported(stage.publish(manifest), dict(sorted(problems.items())), unlike)


def _unlike_its_maps(source: Source, processing: Processing) -> bool:
    """Only by what the export was not told, since the rest is meant."""
    is_shot, path = source.kind == "shot", Path(source.path)

    def stored(maps_path: Path) -> StackInfo | None:
        with contextlib.suppress(InputError):
            info, _ = read_maps_info(maps_path)
            return info if info.capture_id == source.capture_id else None
        return None

    maps = stored(maps_path_for(path))
    target = stored(truth_path_for(path)) if is_shot else maps
    told = processing.calibration_of(RigCalibration if is_shot else SweepCalibration)
    if maps and not told and maps.calibration != source.calibration:
        return True
    return bool(target and target.corrections is not None and source.corrections is None)


def _require_copies_agree(entries: Sequence[Entry], repeated: Sequence[Path]) -> None:
    """Or the order of the sources would choose a capture's split."""
    taken = {
        entry.review.capture_id: (entry.path, entry.review) for entry in entries if entry.review
    }
    for copy in map(read_entry, repeated):
        assert copy and copy.review
        path, review = taken[copy.review.capture_id]
        names = review.scene.object, copy.review.scene.object
        if len({group_of(name, review.capture_id) for name in names}) > 1:
            raise InputError(
                f"{path} and {copy.path} are one capture, but its object is '{names[0]}' in one "
                f"and '{names[1]}' in the other.",
                "Give both the same object, or leave one out.",
            )


def _why_unfit(entry: Entry, recipe: Recipe) -> str:
    if not isinstance(capture := entry.capture, Capture):
        return "without truth" if recipe.layout == "polaranything" and not entry.has_truth else ""
    if recipe.layout == "easypolar":
        return "not a shot"
    if not capture.has_rgb:
        return "without RGB frame"
    return "" if windows_of(capture.frame_shape, recipe) else "smaller than a tile"


def _require_some(
    usable: Sequence[object], left_out: dict[str, list[Path]], problems: dict[Path, str]
) -> None:
    if usable:
        return
    remedies = {
        "not a shot": "The layout easypolar is for the rig's shots.",
        "without truth": "The layout polaranything is for sweeps, and shots with ground truth.",
        "without RGB frame": "A sweep's input is its frame without the polarizer.",
        "smaller than a tile": "Choose smaller tiles.",
        "retake": "Keep those to retake in the library, or add --with-retakes.",
    }
    advice = [*(remedies[why] for why in remedies if why in left_out), *list(problems.values())[:1]]
    counted = f" Left out: {left_out_text(left_out)}." if left_out else ""
    remedy = " ".join(advice) or "Give sweeps, shots, or the project that holds them."
    raise InputError(f"There is no capture to export.{counted}", remedy)


def _require_space(
    entries: Sequence[Entry], recipe: Recipe, processing: Processing, stage: Stage
) -> None:
    count = 0
    needed_bytes = _rays_bytes(entries, processing) if recipe.layout == "stokeslab" else 0
    for entry in entries:
        assert entry.capture
        shape, is_sweep = entry.capture.header.region.shape, isinstance(entry.capture, Capture)
        windows = list(windows_of(shape, recipe).values()) if is_sweep else [(0, 0, *shape)]
        per_pixel = BYTES_PER_PIXEL[recipe.layout][0 if is_sweep else 1 + entry.has_truth]
        needed_bytes += per_pixel * sum(height * width for _, _, height, width in windows)
        if (count := count + len(windows)) > MAX_SAMPLES:
            raise InputError(f"That makes over {MAX_SAMPLES:,} samples.", "Choose larger tiles.")
    staged_bytes = sum(path.stat().st_size for path in stage.files.rglob("*.*"))
    require_free_space(stage.folder, needed_bytes - staged_bytes)


def _rays_bytes(entries: Sequence[Entry], processing: Processing) -> int:
    named, pixels = processing.calibration_of(RigCalibration), {}
    for shot in (entry.capture for entry in entries if isinstance(entry.capture, Shot)):
        if used := named or shot.header.calibration:
            pixels[used.calibration_id] = used.width_px * used.height_px
    return RAYS_BYTES_PER_PIXEL * sum(pixels.values())


def _jobs(
    entries: Sequence[Entry], recipe: Recipe, processing: Processing, stage: Stage
) -> list[Job]:
    jobs = [
        Job(
            entry.path,
            plain_name(entry.path.stem, entry.review.capture_id),
            entry.review.scene,
            recipe.with_retakes or entry.status == "kept",
            recipe,
            processing,
            stage,
        )
        for entry in entries
        if entry.review
    ]
    name, count = Counter(job.name.casefold() for job in jobs).most_common(1)[0]
    if count > 1:
        raise InputError(f"Two captures would both be named {name}.", "Rename one of the files.")
    return jobs
