"""Samples as the network's inputs, kept on disk so that a set need not fit in memory."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...reconstruction.rig.network import features
from ...reconstruction.rig.network.features import RAY_STEP_PX, EstimateArrays
from ...storage.files import atomic_output

PARTS = ("planes", "rig", "target")


@dataclass(frozen=True)
class TrainingExample:
    """One shot's `FeaturePlanes`, and its (h, w, 3) target: q, u and the mask."""

    planes: np.ndarray
    rig: np.ndarray
    target: np.ndarray
    may_flip: bool = True

    def window(self, top: int, left: int, side_px: int) -> "TrainingExample":
        """A square patch of the example. All three arguments are multiples of 8."""
        rows, columns = (
            slice(start // RAY_STEP_PX, (start + side_px) // RAY_STEP_PX) for start in (top, left)
        )
        within = np.s_[top : top + side_px, left : left + side_px]
        planes, rig, target = self.planes[within], self.rig[rows, columns], self.target[within]
        return TrainingExample(planes, rig, target, self.may_flip)


def example_of(sample: EstimateArrays) -> TrainingExample:
    made = features.features_of(sample)
    return TrainingExample(made.planes.astype(np.float16), made.rig, sample["network_target"])


class StoredExamples(Sequence[TrainingExample]):
    """Examples cached on disk. No file stays open, as a large set would exceed the limit."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.keys: list[str] = []
        self._may_flip: list[bool] = []

    def add(self, sample: EstimateArrays, may_flip: bool = True) -> None:
        """Add a sample, reusing the files that an earlier run made of the same arrays."""
        sums = [zlib.crc32(np.ascontiguousarray(sample[name]).data) for name in sorted(sample)]
        key = f"{features.FEATURES_VERSION}-{zlib.crc32(str(sums).encode()):08x}{sums[0]:08x}"
        if not all(path.exists() for path in self._paths(key)):
            example = example_of(sample)
            for path, part in zip(self._paths(key), PARTS, strict=True):
                with atomic_output(path, True) as temporary, temporary.open("wb") as file:
                    np.save(file, getattr(example, part))
        self.keys.append(key)
        self._may_flip.append(may_flip)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: int) -> TrainingExample:  # pyright: ignore[reportIncompatibleMethodOverride]
        planes, rig, target = (np.load(path, "r") for path in self._paths(self.keys[index]))
        return TrainingExample(planes, rig, target, self._may_flip[index])

    def _paths(self, key: str) -> list[Path]:
        return [self._folder / f"{key}.{part}.npy" for part in PARTS]


def analyzers_of(examples: Sequence[TrainingExample]) -> set[tuple[int, int]]:
    """The examples' pairs of analyzer angles, left and right, to the nearest 5°."""
    pairs = set()
    for example in examples:
        cosines, sines = example.rig[0, 0, -4:].astype(float).reshape(2, 2).T
        left, right = (5 * round(angle / 10) for angle in np.degrees(np.arctan2(sines, cosines)))
        pairs.add((left, right))
    return pairs
