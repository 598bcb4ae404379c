"""Which captures a command is to work on, and their maps."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from natsort import natsorted

from ...core.control import NO_CONTROL, RunControl
from ...core.errors import InputError
from ...core.maps import Maps
from ...storage.entry import capture_paths, may_be_capture
from ...storage.maps_file import read_maps_info
from ...storage.outside.options import ReadOptions
from ...storage.outside.sources import NOT_READ, READERS
from ...storage.project import RECORD_NAME, Entry, read_entry
from ...storage.shot_file import AnyCapture, Shot
from ...storage.side_files import truth_path_for, truth_sweep_path_for
from ...storage.stacks import is_own_file
from ..processing.choosing import choices_for
from ..processing.derived_files import maps_file_of, truth_file_of
from ..processing.options import AS_CHOSEN, Processing
from .outside_stacks import OutsideEntry, OutsideScene, outside_entries
from .paths import CapturePaths, as_paths


@dataclass(frozen=True)
class CaptureSelection:
    """The captures to work on, each with its `capture` and `review`. Paths are absolute."""

    entries: list[Entry]
    left_out: dict[str, list[Path]]
    """By reason: rejected, partial, damaged, unreadable, repeated, not a capture, in a subfolder.

    Only a scene of an outside stack is called unreadable.
    """
    problems: dict[Path, str] = field(default_factory=dict)
    """What is wrong with each damaged or unreadable one."""


def _captures_below(folder: Path) -> list[Path]:
    """The captures one folder down. They are not taken, but the user is told of them."""
    paths = natsorted(path for path in folder.glob("[!.]*/*") if may_be_capture(path.name))
    return [path for path in paths if (entry := read_entry(path)) and entry.capture]


def _is_outside(path: Path) -> bool:
    """Whether it can only be another lab's stack. Maps saved among its images do not count."""
    if not path.is_dir():
        return path.suffix.lower() in READERS | NOT_READ and not is_own_file(path)
    has_captures = any(is_own_file(one) and read_entry(one) for one in capture_paths(path))
    return not (has_captures or (path / RECORD_NAME).exists() or _captures_below(path))


def _gather_outside(path: Path, reading: ReadOptions, control: RunControl) -> list[Entry]:
    """A file that cannot be read is one problem among many; a folder is a wrong argument."""
    try:
        return outside_entries(path, reading, control)
    except InputError as error:
        if path.is_dir():
            raise
        return [OutsideEntry(path, problem=str(error), outside=OutsideScene(path, reading))]


def gather_captures(
    paths: CapturePaths, control: RunControl = NO_CONTROL, reading: ReadOptions | None = None
) -> CaptureSelection:
    """The finished captures that were not rejected, each once. Nothing is written.

    With `reading`, the scenes of other labs' stacks are taken too, each as an `OutsideEntry`.
    """
    files: list[Path] = []
    below: list[Path] = []
    outside: list[Entry] = []
    for path in as_paths(paths):
        if reading is not None and _is_outside(path):
            outside += _gather_outside(path, reading, control)
            continue
        found = capture_paths(path) if path.is_dir() else [path]
        below += (nested := _captures_below(path))
        if not (found or (path / RECORD_NAME).exists()):
            remedy = "Give captures, or a project's folder."
            raise InputError(
                f"{path} holds no capture.",
                f"Name its folders, such as {nested[0].parent}." if nested else remedy,
            )
        files += found
    if reading is not None and reading.given and not outside:
        raise InputError(
            "Options for reading images were given, but only captures to read.",
            "Leave them out: a capture is read as was last chosen for it.",
        )
    side_files = {truth_sweep_path_for(path) for path in files}
    unnamed = natsorted(set(below) - set(files))
    entries: dict[Path, Entry | None] = {}
    for path in dict.fromkeys(files):
        control.check()
        entries[path] = None if path in side_files else read_entry(path)
    selection = select_finished(entries | {entry.path: entry for entry in outside})
    if unnamed:
        selection.left_out["in a subfolder"] = unnamed
    return selection


def select_finished(entries: Mapping[Path, Entry | None]) -> CaptureSelection:
    """What `gather_captures` makes of files that are read already. None is opened."""
    selection, seen = CaptureSelection([], {}), set[str]()
    reviews = (entry.review for entry in entries.values() if entry and entry.review)
    rejected = {review.capture_id for review in reviews if review.decision == "rejected"}
    for path, entry in entries.items():
        if entry is None:
            reason = "not a capture"
        elif entry.summary is None or entry.review is None:
            reason = "unreadable" if isinstance(entry, OutsideEntry) else "damaged"
            selection.problems[path] = entry.problem
        elif entry.review.capture_id in rejected:  # in any copy of it
            reason = "rejected"
        elif entry.status == "partial" or entry.summary.frames_done < entry.summary.frames_planned:
            reason = "partial"
        elif entry.review.capture_id in seen:
            reason = "repeated"
        else:
            seen.add(entry.review.capture_id)
            selection.entries.append(entry)
            continue
        selection.left_out.setdefault(reason, []).append(path)
    return selection


def bytes_to_process(entries: Iterable[Entry]) -> float:
    """The memory that processing the largest capture takes, for `run_jobs`."""
    needs = [0]
    for entry in entries:
        if summary := entry.summary:
            is_mosaic = summary.kind == "sweep" and not isinstance(entry, OutsideEntry)
            needs.append(summary.shape[0] * summary.shape[1] * (200 if is_mosaic else 360))
    return 3e8 + max(needs)


def maps_for(
    capture: AnyCapture, options: Processing = AS_CHOSEN, control: RunControl = NO_CONTROL
) -> Maps:
    """A capture's (H, W) maps: those saved beside it if up to date, or else new, unsaved ones."""
    choices = choices_for(capture, options)
    return maps_file_of(capture, choices, options.weights, control).read_or_make()


def truth_for(
    shot: Shot, options: Processing = AS_CHOSEN, control: RunControl = NO_CONTROL
) -> Maps | None:
    """A shot's (H, W) ground-truth maps, or None. If out of date they are fitted anew, unsaved.

    If the ground-truth sweep is gone, the stored maps are returned as they are.
    """
    choices = choices_for(shot, options)
    if file := truth_file_of(shot, choices, control):
        return file.read_or_make()
    if truth_path_for(shot.path).exists():
        read_maps_info(truth_path_for(shot.path))  # a damaged truth must not pass for none
    return shot.read_truth()
