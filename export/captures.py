"""Which captures a command is to work on, and their maps."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from natsort import natsorted

from ..core.calibration import RigCalibration, SweepCalibration
from ..core.control import NO_CONTROL, RunControl
from ..core.errors import InputError
from ..core.maps import Maps
from ..core.settings import Settings
from ..core.stack import StackInfo
from ..reconstruction.rig.truth import register_truth, truth_made_from
from ..reconstruction.stack_fit import fit_stack
from ..storage.capture_layout import (
    maps_path_for,
    rgb_path_for,
    truth_path_for,
    truth_sweep_path_for,
)
from ..storage.capture_reader import Capture
from ..storage.entry import may_be_capture
from ..storage.files import PathLike, reporting_read_errors
from ..storage.integrity import require_intact
from ..storage.maps_file import read_maps, read_maps_info
from ..storage.project import RECORD_NAME, Entry, Project, ProjectRecord, read_entry
from ..storage.shot_file import AnyCapture, Shot
from ..storage.stacks import open_stack
from .processing import Processing, why_outdated
from .shots import calibration_for, made_from, reconstruct_shot

Sources = PathLike | Iterable[PathLike]
AS_TAKEN = Processing()
TRUTH_GAP_S = 3600
"""A sweep that began longer before a shot is not taken for its ground truth."""


@dataclass(frozen=True)
class Gathered:
    """Paths are absolute, and every entry has its `capture` and its `review`."""

    entries: list[Entry]
    left_out: dict[str, list[Path]]
    """By reason: rejected, partial, damaged, repeated, not a capture, in a subfolder."""
    problems: dict[Path, str] = field(default_factory=dict)
    """What is wrong with each damaged one."""


def as_paths(sources: Sources) -> list[Path]:
    paths = [
        Path(one) for one in ([sources] if isinstance(sources, str | os.PathLike) else sources)
    ]
    for path in paths:
        with reporting_read_errors(path):
            path.stat()
    return [path.absolute() for path in paths]


def captures_in(folder: Path) -> list[Path]:
    return Project(folder, ProjectRecord(), Settings()).capture_paths()


def holds_captures(folder: Path) -> bool:
    entries = map(read_entry, captures_in(folder))
    return (folder / RECORD_NAME).exists() or any(entry and entry.capture for entry in entries)


def _captures_below(folder: Path) -> list[Path]:
    """Those one folder down, which are not taken, but must not be missed silently."""
    paths = natsorted(path for path in folder.glob("[!.]*/*") if may_be_capture(path.name))
    return [path for path in paths if (entry := read_entry(path)) and entry.capture]


def gather_captures(paths: Sources, control: RunControl = NO_CONTROL) -> Gathered:
    """The finished captures that were not rejected, each once. Nothing is written."""
    files: list[Path] = []
    below: list[Path] = []
    for path in as_paths(paths):
        found = captures_in(path) if path.is_dir() else [path]
        below += (nested := _captures_below(path))
        if not (found or (path / RECORD_NAME).exists()):
            remedy = "Give captures, or a project's folder."
            raise InputError(
                f"{path} holds no capture.",
                f"Name its folders, such as {nested[0].parent}." if nested else remedy,
            )
        files += found
    side_files = {truth_sweep_path_for(path) for path in files}
    unnamed = natsorted(set(below) - set(files))
    gathered, seen = Gathered([], {"in a subfolder": unnamed} if unnamed else {}), set[str]()
    entries: dict[Path, Entry | None] = {}
    for path in dict.fromkeys(files):
        control.check()
        entries[path] = None if path in side_files else read_entry(path)
    reviews = (entry.review for entry in entries.values() if entry and entry.review)
    rejected = {review.capture_id for review in reviews if review.decision == "rejected"}
    for path, entry in entries.items():
        if entry is None:
            reason = "not a capture"
        elif (capture := entry.capture) is None:
            reason, gathered.problems[path] = "damaged", entry.problem
        elif capture.header.capture_id in rejected:  # in any copy of it
            reason = "rejected"
        elif entry.status == "partial" or (isinstance(capture, Capture) and not capture.done.all()):
            reason = "partial"
        elif capture.header.capture_id in seen:
            reason = "repeated"
        else:
            seen.add(capture.header.capture_id)
            gathered.entries.append(entry)
            continue
        gathered.left_out.setdefault(reason, []).append(path)
    return gathered


def bytes_to_process(entries: Iterable[Entry]) -> float:
    """The memory that the largest of them takes, for `run_jobs`."""
    needs = [0]
    for capture in (entry.capture for entry in entries if entry.capture):
        height, width = capture.header.region.shape
        needs.append(height * width * (360 if isinstance(capture, Shot) else 200))
    return 3e8 + max(needs)


@dataclass(frozen=True)
class Product:
    """A maps file that belongs beside a capture."""

    path: Path
    wanted: StackInfo
    corrected: bool
    raw_files: tuple[Path, ...]
    work: Callable[[], Maps]

    def why_outdated(self) -> str:
        return why_outdated(self.path, self.wanted, self.corrected)

    def make(self) -> Maps:
        """Never from frames that fail their checksums."""
        for path in self.raw_files:
            require_intact(path)
        return self.work()

    def read_or_make(self) -> Maps:
        return self.make() if self.why_outdated() else read_maps(self.path)


def maps_product(capture: AnyCapture, options: Processing, control: RunControl) -> Product:
    path = capture.path
    if isinstance(capture, Shot):
        rig = calibration_for(capture, options.calibration_of(RigCalibration))
        sensor = capture.header.sensor
        wanted = StackInfo(
            angles_deg=(),
            bayer=sensor.bayer,
            black_dn=rig.black_dn_for(sensor.white_dn) or sensor.black_dn,
            white_dn=sensor.white_dn,
            capture_id=capture.header.capture_id,
            calibration=rig.calibration_id,
            made_from=made_from(rig, options.method, options.weights),
        )
        return Product(
            maps_path_for(path),
            wanted,
            False,
            (path,),
            lambda: reconstruct_shot(
                capture, rig, options.method, weights=options.weights, control=control
            ),
        )
    stack = open_stack(path, calibration=options.calibration_of(SweepCalibration))
    return Product(
        maps_path_for(path),
        stack.info,
        options.correct,
        (path, rgb_path_for(path)) if stack.info.made_from else (path,),
        lambda: fit_stack(stack, control=control, correct=options.correct),
    )


def truth_product(shot: Shot, options: Processing, control: RunControl) -> Product | None:
    """None unless the sweep of this shot's ground truth lies beside it."""
    if not truth_sweep_path_for(shot.path).exists():
        return None
    sweep = Capture(truth_sweep_path_for(shot.path))
    if not _taken_together(shot, sweep):
        return None
    rig = options.calibration_of(RigCalibration) or shot.header.calibration
    black_dn = rig.black_dn_for(sweep.header.sensor.white_dn) if rig else None
    stack = open_stack(sweep.path, black_dn=black_dn)
    about = truth_made_from(stack.info, rig)
    return Product(
        truth_path_for(shot.path),
        stack.info.model_copy(update={"capture_id": shot.header.capture_id, "made_from": about}),
        options.correct,
        (shot.path, sweep.path),
        lambda: register_truth(
            fit_stack(stack, control=control, correct=options.correct), shot.read_views(), rig
        ),
    )


def _taken_together(shot: Shot, sweep: Capture) -> bool:
    """Either may have been replaced under its name, by a retake that stopped halfway."""
    if sweep.ending != "completed":
        return False
    try:
        truth, _ = read_maps_info(truth_path_for(shot.path))
        return shot.is_source_of(truth) and truth.made_from.get("sweep") == sweep.header.capture_id
    except InputError:
        began, taken = (datetime.fromisoformat(one.header.created_utc) for one in (sweep, shot))
        in_time = 0 <= (taken - began).total_seconds() <= TRUTH_GAP_S
        return in_time and sweep.header.scene == shot.header.scene


def maps_for(
    capture: AnyCapture, options: Processing = AS_TAKEN, control: RunControl = NO_CONTROL
) -> Maps:
    """The maps beside a capture if they are up to date, or else new ones, which are not saved."""
    return maps_product(capture, options, control).read_or_make()


def truth_for(
    shot: Shot, options: Processing = AS_TAKEN, control: RunControl = NO_CONTROL
) -> Maps | None:
    """Likewise a shot's ground truth. Without its sweep, the stored truth stands as it is."""
    if product := truth_product(shot, options, control):
        return product.read_or_make()
    if truth_path_for(shot.path).exists():
        require_intact(truth_path_for(shot.path))
    return shot.read_truth()
