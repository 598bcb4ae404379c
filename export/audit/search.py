"""Finding the captures that one split shares with another."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np

from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ...core.errors import InputError
from ...core.wording import counted
from ...storage.files import PathLike
from ..sets import likeness
from ..sets.capture_pictures import CapturePicture, read_capture_picture, samples_by_capture
from ..sets.reader import open_set
from ..sets.splits import SPLITS

MAX_CAPTURES = 10_000
NEAREST = 2
"""How many partners each search proposes for each capture."""
MAX_HASH_BITS = 12
MAX_FEATURE_DISTANCE = 0.2
STANDS_OUT = 0.4
"""Features count if they are within this share of the distance to each one's third nearest."""

REASONS = {
    "object": "one object or capture lies in both splits",
    "copy": "the pictures are identical",
    "near copy": "the same view, but for noise, compression or exposure",
    "shifted": "the same scene, a little moved",
    "features": "their DINOv2 features are far closer than those of other captures",
}

FeatureExtractor = Callable[[np.ndarray], np.ndarray]
IndexPair = tuple[int, int]


@dataclass(frozen=True)
class Pair:
    """Two captures in different splits that may show one scene."""

    first: CapturePicture
    """The capture in the earlier split, with its `name`, `split`, `samples` and small `picture`."""
    second: CapturePicture
    """The capture in the later split."""
    reason: str
    """"object", "copy", "near copy", "shifted" or "features"."""
    hash_bits: int
    """How many of the 64 bits of their perceptual hashes differ."""
    overlay: likeness.PictureMatch | None
    """The `shift` as a share of the side, and the share of the area `changed`, if they matched."""
    feature_similarity: float | None
    """The cosine between their DINOv2 features."""


@dataclass(frozen=True)
class Audit:
    """The result of `audit_set`."""

    folder: Path
    """The set's folder."""
    pairs: tuple[Pair, ...]
    """The suspect pairs, the surest first."""
    captures: int
    """How many captures were compared."""
    splits: tuple[str, ...]
    """The splits that hold a capture."""
    blank: tuple[str, ...]
    """Captures that show too little to be compared by more than their exact hash."""
    without_picture: int
    """How many samples have no picture, and were not compared."""
    with_features: bool
    """Whether DINOv2 features were compared too."""
    simulated: bool
    """Whether the set holds simulated samples."""

    @property
    def summary(self) -> str:
        """The result in a few sentences."""
        count = len(self.pairs)
        means = "hashes and DINOv2 features" if self.with_features else "hashes"
        pairs = counted(count, "suspect pair") if count else "no suspect pairs"
        text = f"The audit by {means} found {pairs} across the splits of {self.captures} captures."
        if len(self.splits) < 2:
            text = "The audit had nothing to compare: no two splits hold pictures."
        if self.blank:
            text += f" Blank captures, compared only exactly: {len(self.blank)}."
        if self.without_picture:
            text += f" Samples with no picture, not compared: {self.without_picture}."
        return text


def audit_set(
    folder: PathLike,
    features: FeatureExtractor | None = None,
    *,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> Audit:
    """Look for captures in different splits of a set that show one scene. Nothing is written.

    `features` turns an (H, W, 3) uint8 picture into a vector, as `load_dinov2` gives.
    """
    training_set = open_set(folder)
    captures = samples_by_capture(training_set)
    if (count := len(captures)) > MAX_CAPTURES:
        raise InputError(
            f"{folder} holds {count:,} captures, and the audit compares at most {MAX_CAPTURES:,}.",
            "Export and audit a few collections at a time.",
        )

    def in_pass(number: int, items: Sequence) -> Iterator:
        """Iterate with progress; each of the four passes counts one step for every capture."""
        for done, item in enumerate(items):
            control.check()
            on_progress(number * count + done * count // len(items), 4 * count)
            yield item

    views = [read_capture_picture(training_set, samples) for samples in in_pass(0, captures)]
    uses = Counter(view.name for view in views)
    views = [  # projects name their files alike
        replace(view, name=f"{view.name} ({view.samples[0].capture_id[:8]})")
        if uses[view.name] > 1
        else view
        for view in views
    ]
    splits = tuple(name for name in SPLITS if any(view.split == name for view in views))
    blank = np.array([likeness.is_blank(view.picture) for view in views], bool)
    return Audit(
        training_set.folder,
        _find_pairs(views, blank, features, in_pass) if len(splits) > 1 else (),
        count,
        splits,
        tuple(view.name for view, empty in zip(views, blank, strict=True) if empty),
        len(training_set.samples) - sum(map(len, captures)),
        features is not None,
        training_set.manifest.simulated,
    )


def _find_pairs(
    views: list[CapturePicture],
    blank: np.ndarray,
    features: FeatureExtractor | None,
    in_pass: Callable[[int, Sequence], Iterator],
) -> tuple[Pair, ...]:
    splits = np.array([SPLITS.index(view.split) for view in views])
    across = (splits[:, None] != splits) & ~blank[:, None] & ~blank
    signs = np.array([likeness.perceptual_hash(view.picture) for view in views]) * np.float32(2) - 1
    bits = (64 - signs @ signs.T) / 2
    reasons = dict.fromkeys(_sharing(views, [view.sha256 for view in views]), "copy")
    for keys in ([v.group for v in views], [v.samples[0].capture_id or v.name for v in views]):
        reasons |= dict.fromkeys(_sharing(views, keys), "object")
    proposed = _nearest(bits, across & (bits <= MAX_HASH_BITS))
    distances, alike = None, set()
    if features:
        vectors = np.array([features(view.picture) for view in in_pass(1, views)], np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        distances = 1 - vectors @ vectors.T
        close = _nearest(distances, across & (distances <= MAX_FEATURE_DISTANCE))
        proposed, alike = proposed | close, _standing_out(close, distances, views)
    correlations = _correlations(views, in_pass(2, np.flatnonzero(splits > 0).tolist()))
    proposed |= _nearest(-correlations, across & (correlations >= likeness.LEAST_CORRELATION))

    overlays: dict[IndexPair, likeness.PictureMatch] = {}
    for one, other in in_pass(3, sorted(proposed - set(reasons))):
        if overlay := likeness.same_scene(views[one].picture, views[other].picture):
            overlays[one, other] = overlay
            moved = overlay.parallax or overlay.shift > 0.002
            reasons[one, other] = "shifted" if moved else "near copy"
    reasons = dict.fromkeys(alike, "features") | reasons
    return tuple(
        Pair(
            *(views[index] for index in sorted(at, key=lambda index: splits[index])),
            reason=reasons[at],
            hash_bits=int(bits[at]),
            overlay=overlays.get(at),
            feature_similarity=None if distances is None else float(1 - distances[at]),
        )
        for at in sorted(reasons, key=lambda at: (list(REASONS).index(reasons[at]), at))
    )


def _sharing(views: list[CapturePicture], keys: Sequence[object]) -> Iterator[IndexPair]:
    """Pairs across splits with equal keys: enough to name each capture, not every combination."""
    holders: dict[object, dict[str, list[int]]] = {}
    for index, (view, key) in enumerate(zip(views, keys, strict=True)):
        holders.setdefault(key, {}).setdefault(view.split, []).append(index)
    for by_split in holders.values():
        for ones, others in combinations(by_split.values(), 2):
            for step in range(max(len(ones), len(others))):
                one, other = ones[step % len(ones)], others[step % len(others)]
                yield min(one, other), max(one, other)


def _nearest(distances: np.ndarray, allowed: np.ndarray) -> set[IndexPair]:
    pairs = set()
    for one, (row, open_to) in enumerate(zip(distances, allowed, strict=True)):
        others = np.flatnonzero(open_to)
        for other in others[np.argsort(row[others], kind="stable")[:NEAREST]].tolist():
            pairs.add((min(one, other), max(one, other)))
    return pairs


def _correlations(views: list[CapturePicture], held_out: Iterable[int]) -> np.ndarray:
    """The correlation of each held-out capture with every capture, at their best shift."""
    still = np.vstack([likeness.correlation_vectors(view.picture, False) for view in views])
    correlations = np.zeros((len(views), len(views)), np.float32)
    for index in held_out:
        shifted = likeness.correlation_vectors(views[index].picture, True)
        correlations[index] = (shifted @ still.T).max(0)
    return np.maximum(correlations, correlations.T)


def _standing_out(
    pairs: set[IndexPair], distances: np.ndarray, views: list[CapturePicture]
) -> set[IndexPair]:
    """The pairs that are far closer than other objects are; one backdrop makes all close."""
    groups = np.array([view.group for view in views])
    kept = set()
    for one, other in pairs:
        strangers = (groups != groups[one]) & (groups != groups[other])
        usual = np.sort(distances[[one, other]][:, strangers])[:, :3]
        if not usual.size or distances[one, other] <= STANDS_OUT * usual[:, -1].min():
            kept.add((one, other))
    return kept
