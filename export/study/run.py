"""The angle study on captures, project folders and other labs' stacks."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from ...core import remedies
from ...core.awake import staying_awake
from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ...core.errors import InputError
from ...core.findings import Finding, verdict_of
from ...core.stack import Stack, StackInfo
from ...core.white_level import infer_white
from ...reconstruction.analysis import angle_study
from ...reconstruction.analysis.study_summary import Curve, summarize_scores
from ...reconstruction.sweep.bracket import merge_windows
from ...reconstruction.sweep.stack_fit import fit_stack
from ...storage.capture_reader import Capture
from ...storage.integrity import damage_findings
from ...storage.maps_file import read_maps_info
from ...storage.project import Entry
from ...storage.stacks import is_own_file, open_stack
from ..jobs.captures import gather_captures
from ..jobs.paths import CapturePaths, as_paths, holds_captures
from ..processing.choosing import choices_for
from ..processing.derived_files import maps_file_of
from ..sets.splits import group_of

_CODES_THAT_RAISE_ERRORS = (
    *("wander", "drift", "flicker", "moved", "spoiled-frames", "not-turning"),
    *("stray-light", "unexplained", "pedestal"),
)


@dataclass(frozen=True)
class StudiedStack:
    """One stack's (COUNTS, METRICS) `scores`. Without an `object` it counts as one of its own."""

    path: Path
    object: str
    pixels: int
    scores: np.ndarray
    simulated: bool
    findings: tuple[Finding, ...]

    @property
    def cluster(self) -> str:
        return group_of(self.object, str(self.path))


@dataclass(frozen=True)
class LeftOut:
    path: Path
    reason: str
    """A reason of `gather_captures`, or: not a sweep, unsuitable, retake, spoiled, simulated."""
    detail: str = ""


@dataclass(frozen=True)
class Study:
    """The result of `run_study`."""

    curves: dict[str, Curve]
    """By metric, its `mean`, `low` and `high` at 4, 8, 16, 32, 90 and 180 angles, each (6,)."""
    stacks: tuple[StudiedStack, ...]
    """The stacks that were studied, each with its `path`, `object` and own `scores`."""
    left_out: tuple[LeftOut, ...]
    """The other inputs, each with its `path`, `reason` and `detail`."""

    @property
    def objects(self) -> int:
        """How many different objects the stacks show."""
        return len({stack.cluster for stack in self.stacks})

    @property
    def simulated(self) -> bool:
        """Whether any stack is simulated."""
        return any(stack.simulated for stack in self.stacks)


def count_reasons(left_out: Iterable[LeftOut]) -> str:
    reasons = Counter(item.reason for item in left_out)
    return ", ".join(f"{count} {reason}" for reason, count in reasons.items())


@staying_awake()
def run_study(
    sources: CapturePaths,
    *,
    with_retakes: bool = False,
    with_simulated: bool = False,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
    **outside: Any,
) -> Study:
    """Study captures, folders of them, and outside stacks, one at a time.

    Stacks whose uncorrected verdict is retake are left out unless the operator kept them, and
    simulated ones beside real ones; `with_retakes` and `with_simulated` take them in.
    `outside` holds options of `open_stack`, and applies to the outside stacks alone.
    `on_progress` is told the stacks done and the stacks in all.
    """
    named = as_paths(sources)
    ours = [path for path in named if is_own_file(path) or (path.is_dir() and holds_captures(path))]
    others = [path for path in named if path not in ours]
    for path in others:  # a wrong name or option is reported before the long work
        open_stack(path, **outside)
    selection = gather_captures(ours, control)
    left_out = [
        LeftOut(path, reason, selection.problems.get(path, ""))
        for reason, paths in selection.left_out.items()
        for path in paths
    ]
    todo = [*selection.entries, *dict.fromkeys(path.resolve() for path in others)]
    if not with_simulated:  # last, when it is known whether any real stack is of use
        todo.sort(key=lambda source: isinstance(source, Entry) and source.simulated)
    stacks: list[StudiedStack] = []
    for done, source in enumerate(todo):
        on_progress(done, len(todo))
        control.check()
        among_real = not (with_simulated or all(stack.simulated for stack in stacks))
        if among_real and isinstance(source, Entry) and source.simulated:
            outcome = LeftOut(source.path, "simulated")
        else:
            outcome = _study_one(source, outside, with_retakes, control)
        if isinstance(outcome, LeftOut):
            left_out.append(outcome)
        else:
            stacks.append(outcome)
    left_out = natsorted(left_out, lambda item: item.path)
    if not stacks:
        raise _nothing_to_study(left_out)
    scores = np.array([stack.scores for stack in stacks])
    curves = summarize_scores(scores, [stack.cluster for stack in stacks])
    return Study(curves, tuple(stacks), tuple(left_out))


def _study_one(
    source: Entry | Path, outside: dict[str, Any], with_retakes: bool, control: RunControl
) -> StudiedStack | LeftOut:
    stack: Stack
    if isinstance(source, Path):
        path, stack, object_name = source, open_stack(source, **outside), ""
    elif source.review and isinstance(source.capture, Capture):
        path, stack, object_name = source.path, source.capture, source.review.scene.object
        with_retakes |= source.status == "kept"
    else:
        return LeftOut(source.path, "not a sweep")
    if isinstance(stack, Capture):
        if damage := damage_findings(path):
            return LeftOut(path, "damaged", damage[0].message)
        stack = Capture(path, verify=False)
    try:
        info = stack.info
        if isinstance(stack, Capture):
            info = open_stack(stack, **choices_for(stack).reading).info
        frames = angle_study.dense_frames(info.angles_deg)
        examined = _examine_raw_frames(stack, control)
        if not with_retakes and (why := _flawed(path, examined)):
            return why
        lattice_dn, white_dn, notes = _read_lattice(stack, frames, control)
        ratio = stack.bracket_ratio if isinstance(stack, Capture) else 1.0
        if ratio > 1:
            long_dn = _read_lattice(stack, frames, control, long=True)[0]
            levels = info.model_copy(update={"bracket_ratio": ratio})
            lattice_dn = merge_windows(lattice_dn, long_dn, levels)
        white_dn = info.white_dn or white_dn
        samples = angle_study.usable_samples(lattice_dn, info.black_dn, white_dn, ratio)
    except InputError as error:
        return LeftOut(path, "unsuitable", str(error))
    scores = angle_study.score_samples(samples, np.array(info.angles_deg)[frames])
    uncorrected = (found for found in examined.findings if found.code in _CODES_THAT_RAISE_ERRORS)
    findings = (*info.findings, *notes, *uncorrected)
    return StudiedStack(path, object_name, samples.shape[1], scores, info.simulated, findings)


def _examine_raw_frames(stack: Stack, control: RunControl) -> StackInfo:
    """The findings before correction. The study fits raw frames, so corrected faults count."""
    if not isinstance(stack, Capture):
        return fit_stack(stack, correct=False, control=control).info
    choices = choices_for(stack)
    stored = maps_file_of(stack, choices, None, control)
    if not stored.why_outdated():
        info, _ = read_maps_info(stored.path)
        undone = {"movement_px", "lamp_range", "frames_left_out"} & set(info.corrections or ())
        if not undone or verdict_of(info.findings) == "retake":
            return info
    return maps_file_of(stack, choices.changed(correct=False), None, control).make().info


def _flawed(path: Path, examined: StackInfo) -> LeftOut | None:
    spoiled = [found for found in examined.findings if found.code == "spoiled-frames"]
    others = [found for found in examined.findings if found not in spoiled]
    if flaws := [found.message for found in others if found.severity == "retake"]:
        return LeftOut(path, "retake", f"Uncorrected, its verdict is retake. {flaws[0]}")
    return LeftOut(path, "spoiled", spoiled[0].message) if spoiled else None


def _read_lattice(
    stack: Stack, frames: np.ndarray, control: RunControl, long: bool = False
) -> tuple[np.ndarray, float, tuple[Finding, ...]]:
    """The lattice of those frames, the white level, and a note if that had to be inferred."""
    rows, columns = (angle_study.lattice_lines(size_px) for size_px in stack.frame_shape[:2])
    if isinstance(stack, Capture):  # only the lattice's rows are read from the disk
        lines = []
        for top in rows[::2].tolist():
            control.check()
            lines.append(
                stack.read_window(slice(top, top + 2), slice(None), long=long)[..., columns]
            )
        return np.concatenate(lines, 1)[frames], stack.header.sensor.white_dn, ()
    white_dn, lattice, peak = stack.info.white_dn, [], None
    for index in frames.tolist():
        control.check()
        frame = stack.read_frame(index)
        lattice.append(frame[np.ix_(rows, columns)])
        if white_dn is None:
            peak = frame if peak is None else np.fmax(peak, frame)
    if peak is None:
        return np.array(lattice), white_dn or 0.0, ()
    white_dn, note = infer_white(peak.astype(np.float32), peak.dtype.kind in "ui")
    return np.array(lattice), white_dn, (note,)


def _nothing_to_study(left_out: list[LeftOut]) -> InputError:
    cause = f"There is nothing to study ({count_reasons(left_out) or 'no captures'})."
    if first := next((item for item in left_out if item.detail), None):
        anyway = f" {remedies.WITH_RETAKES}" if first.reason in ("retake", "spoiled") else ""
        return InputError(cause, f"{first.path}: {first.detail}{anyway}")
    return InputError(cause, "Give finished sweeps of 180 angles that were not rejected.")
