"""Which captures a set takes. The library's count, the goal and the export all ask here."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from ...core.calibration import RigCalibration
from ...core.control import NO_CONTROL, RunControl
from ...core.errors import InputError
from ...core.findings import Finding, verdict_of
from ...core.wording import counted, first_few, folded
from ...storage.entry import Entry, read_entry
from ...storage.files import format_bytes
from ...storage.outside.options import ReadOptions
from ..jobs.captures import CaptureSelection, gather_captures
from ..jobs.outside_stacks import OutsideEntry
from ..jobs.paths import CapturePaths
from ..processing.options import AS_CHOSEN, Processing
from .card import left_out_text, split_line
from .cutting import windows_of
from .flaws import flaws_among
from .layouts import LAYOUTS
from .layouts.layout import CaptureKind
from .manifest import Cut, Recipe
from .splits import SPLITS, group_of, is_unnamed, split_of

DEFAULT_RECIPE = Recipe()
NAMED_CAPTURES = 3
RAYS_BYTES_PER_PIXEL = 72
"""Needed once for each calibration of the rig, in a layout that holds rays."""
DOUBTS = ("flawed", "retake", "not calibrated")
"""The reasons that rest on the maps beside a capture, or on their absence."""
UNPLACED = "unplaced"
"""Stands for the split of a capture that names no object, which its picture will decide."""


@dataclass(frozen=True)
class SetPlan:
    """What an export would take and leave out. It is the result of `plan_set`."""

    recipe: Recipe
    """The options that it was made for."""
    taken: list[Entry]
    """The captures that become samples."""
    left_out: dict[str, list[Path]]
    """The other captures, by reason."""
    problems: dict[Path, str]
    """What is wrong with each damaged one."""
    doubted: list[Entry]
    """Those left out as flawed, to retake or not calibrated, which the export examines again."""
    unjudged: list[Path]
    """Unreviewed ones without maps for this processing, whose verdict only the export finds."""

    @cached_property
    def reasons(self) -> dict[Path, str]:
        """Why each capture of `left_out` is there, by its path."""
        return {path: why for why, paths in self.left_out.items() for path in paths}

    @property
    def kept_count(self) -> int:
        """How many of `taken` were kept. The others are unreviewed."""
        return sum(entry.status == "kept" for entry in self.taken)

    @property
    def sample_count(self) -> int:
        """How many samples the set will hold."""
        return sum(_cut(entry, self.recipe)[0] for entry in self.taken)

    @property
    def size_bytes(self) -> int:
        """About how many bytes the set takes; PNG files compress, and take fewer."""
        layout, size_bytes, ray_pixels = LAYOUTS[self.recipe.layout], 0, {}
        for entry in self.taken:
            pixels = _cut(entry, self.recipe)[1]
            size_bytes += layout.bytes_per_pixel[_kind_of(entry)] * pixels
            if layout.with_rays and entry.summary and entry.summary.kind == "shot":
                ray_pixels[entry.summary.calibration_id] = pixels
        return size_bytes + RAYS_BYTES_PER_PIXEL * sum(ray_pixels.values())

    @property
    def splits(self) -> dict[str, dict[str, int]]:
        """The objects, captures and samples of each split, and under "unplaced" the unnamed."""
        counts = {split: Counter(objects=0, captures=0, samples=0) for split in (*SPLITS, UNPLACED)}
        recipe, placed = self.recipe, dict[str, str]()
        for entry in self.taken:
            assert entry.review
            group = group_of(entry.review.scene.object, entry.review.capture_id)
            if not (group in placed or is_unnamed(group)):
                placed[group] = split_of(group, recipe.seed, recipe.shares)
                counts[placed[group]]["objects"] += 1
            counts[placed.get(group, UNPLACED)].update(captures=1, samples=_cut(entry, recipe)[0])
        return {split: dict(count) for split, count in counts.items()}

    @property
    def headline(self) -> str:
        """The count of captures, with how many are kept and how many unreviewed."""
        kept, total = self.kept_count, len(self.taken)
        parts = (f"{n:,} {word}" for n, word in ((kept, "kept"), (total - kept, "unreviewed")) if n)
        return f"{counted(total, 'capture')} ({', '.join(parts)})" if total else "no capture"

    @property
    def summary(self) -> str:
        """Sentences with the counts of those taken and of those left out."""
        left_out = f" Left out: {left_out_text(self.left_out)}." if self.left_out else ""
        unjudged = f", with {len(self.unjudged):,} yet to be judged" if self.unjudged else ""
        return f"An export takes {self.headline}{unjudged}.{left_out}"

    @property
    def size_line(self) -> str:
        """A sentence with the counts of captures and samples, and the size."""
        size = f": {counted(self.sample_count, 'sample')}, about {format_bytes(self.size_bytes)}"
        return f"The set takes {self.headline}{size if self.taken else ''}."

    @property
    def split_lines(self) -> list[str]:
        """A line for each split."""
        lines = []
        for split, count in self.splits.items() if self.taken else ():
            if split != UNPLACED:
                lines.append(split_line(split, count))
            elif count["captures"]:
                unnamed = counted(count["captures"], "capture")
                lines.append(f"  Split later, by their pictures: {unnamed} with no object named")
        return lines

    @property
    def left_out_lines(self) -> list[str]:
        """A heading, and for each reason its count and first captures; none if all are taken."""
        lines = ["Left out:"] if self.left_out else []
        for why, paths in sorted(self.left_out.items()):
            names = first_few([path.stem for path in paths], NAMED_CAPTURES)
            lines.append(f"  {len(paths):,} {why}: {names}")
        return lines

    @property
    def cautions(self) -> list[str]:
        """Sentences on the `unjudged`, the offloaded, and the first doubted outside stack."""
        lines = []
        # No library shows an outside stack's findings, and its scenes mostly share them.
        if first := next((one for one in self.doubted if isinstance(one, OutsideEntry)), None):
            flaws = flaws_among(first.findings or (), self.recipe.layout)
            lines.append(f"{first.outside.name}: {' '.join(map(str, flaws))}")
        if self.unjudged:
            count = counted(len(self.unjudged), "unreviewed capture")
            lines.append(f"The export has yet to judge {count}, and takes those without a flaw.")
        if away := sum(bool(entry.summary and entry.summary.offloaded) for entry in self.taken):
            lines.append(f"It needs the backup's disk, for {counted(away, 'offloaded capture')}.")
        return lines


def plan_set(
    sources: CapturePaths,
    recipe: Recipe = DEFAULT_RECIPE,
    processing: Processing = AS_CHOSEN,
    *,
    reading: ReadOptions | None = None,
    control: RunControl = NO_CONTROL,
) -> SetPlan:
    """What `export_set` would make of the same arguments. It fits nothing and writes nothing."""
    selection = gather_captures(sources, control, reading or ReadOptions())
    _require_copies_agree(selection.entries, selection.left_out.get("repeated", ()))
    return choose_captures(selection, recipe, processing)


def choose_captures(
    selection: CaptureSelection, recipe: Recipe = DEFAULT_RECIPE, processing: Processing = AS_CHOSEN
) -> SetPlan:
    """Decide what a set takes. It opens no file, so a window can ask after every change."""
    left_out = {why: list(paths) for why, paths in selection.left_out.items()}
    plan = SetPlan(recipe, [], left_out, dict(selection.problems), [], [])
    wants_real = not recipe.with_simulated and any(not one.simulated for one in selection.entries)
    for entry in selection.entries:
        if not (reason := _why_unwanted(entry, recipe, wants_real) or _why_unfit(entry, recipe)):
            reason, is_judged = _why_doubted(entry, recipe, processing)
            (plan.doubted if reason else plan.taken).append(entry)
            plan.unjudged.extend([] if is_judged else [entry.path])
        if reason:
            left_out.setdefault(reason, []).append(entry.path)
    return plan


def accepts_flaws(entry: Entry, recipe: Recipe) -> bool:
    return recipe.with_retakes or entry.status == "kept"


def reason_for(flaws: Iterable[Finding]) -> str:
    """The reason under which a capture with these flaws is left out."""
    return "retake" if verdict_of(flaws) == "retake" else "flawed"


def _require_copies_agree(entries: Sequence[Entry], repeated: Sequence[Path]) -> None:
    """Refuse copies of a capture that name other objects, or their order would choose its split."""
    taken = {
        entry.review.capture_id: (entry.path, entry.review) for entry in entries if entry.review
    }
    for copy in map(read_entry, repeated):
        if not (copy and copy.review):
            continue  # an outside stack, which names no object
        path, review = taken[copy.review.capture_id]
        names = review.scene.object, copy.review.scene.object
        if len({group_of(name, review.capture_id) for name in names}) > 1:
            raise InputError(
                f"{path} and {copy.path} are one capture, but its object is '{names[0]}' in one "
                f"and '{names[1]}' in the other.",
                "Give both the same object, or leave one out.",
            )


def _why_unwanted(entry: Entry, recipe: Recipe, wants_real: bool) -> str:
    assert entry.review
    wanted = recipe.collection
    if wanted is not None and folded(entry.review.scene.collection) != folded(wanted):
        return "in another collection"
    if recipe.only_kept and entry.status != "kept":
        return "not kept"
    return "simulated" if wants_real and entry.simulated else ""


def _why_unfit(entry: Entry, recipe: Recipe) -> str:
    assert entry.summary
    reason = LAYOUTS[recipe.layout].why_unfit(_kind_of(entry))
    if reason or entry.summary.kind == "shot":
        return reason
    if not entry.summary.has_rgb:
        return "without RGB frame"
    return "" if _cut(entry, recipe)[0] else "smaller than a tile"


def _why_doubted(entry: Entry, recipe: Recipe, processing: Processing) -> tuple[str, bool]:
    """What the maps beside a capture hold against it, and whether the export's will agree."""
    summary = entry.summary
    assert summary
    is_raw = summary.kind == "shot" and not summary.calibrated
    has_chosen_one = entry.findings is not None and not processing.as_taken
    if is_raw and not (has_chosen_one or processing.calibration_of(RigCalibration)):
        return "not calibrated", True
    if accepts_flaws(entry, recipe):
        return "", True
    flaws = flaws_among((*(entry.findings or ()), *summary.truth_findings), recipe.layout)
    is_reprocessed = processing.calibration or processing.as_taken or processing.correct is not None
    is_judged = entry.findings is not None and not (summary.has_old_maps or is_reprocessed)
    return reason_for(flaws) if flaws else "", is_judged


def _kind_of(entry: Entry) -> CaptureKind:
    assert entry.summary
    return "shot with truth" if entry.has_truth else entry.summary.kind


def _cut(entry: Entry, recipe: Recipe) -> tuple[int, int]:
    """How many samples a capture gives, and how many pixels they hold together."""
    assert entry.summary
    height, width = shape = entry.summary.shape
    if entry.summary.kind == "shot":
        return 1, height * width
    return _cut_sweep(shape, recipe.cut, recipe.tile_px)


@lru_cache(maxsize=64)
def _cut_sweep(shape: tuple[int, int], cut: Cut, tile_px: int) -> tuple[int, int]:
    windows = windows_of(shape, Recipe(cut=cut, tile_px=tile_px)).values()
    return len(windows), sum(height * width for _, _, height, width in windows)
