"""Reading an exported set, in any layout."""

from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from ...core import remedies
from ...core.errors import InputError
from ...storage.files import PathLike
from .arrays import load_array
from .layouts import LAYOUTS
from .layouts.layout import Truth
from .manifest import MANIFEST_NAME, Manifest, Sample, Source, load_manifest
from .splits import SPLITS


class TrainingSet:
    """An exported set, with its `folder`, `manifest` and `samples`. It keeps no file open."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest, self.samples = folder, manifest, manifest.samples
        self._sources = {source.capture_id: source for source in manifest.captures}

    def in_split(self, split: str) -> list[Sample]:
        """The samples of "train", "validation" or "test"."""
        if split not in SPLITS:
            raise InputError(f"'{split}' is not a split.", "Use train, validation or test.")
        return [sample for sample in self.samples if sample.split == split]

    def source_of(self, sample: Sample) -> Source | None:
        """The capture that the sample was made from, if any."""
        return self._sources.get(sample.capture_id)

    def may_flip(self, sample: Sample) -> bool:
        """Whether the sample may be mirrored and turned, which needs a known AoLP zero."""
        source = self.source_of(sample)
        return source is None or source.zero_calibrated

    def part_of_frame(self, sample: Sample) -> float:
        """The sample's shorter side over that of its capture: 0.5 for a quadrant."""
        if not (sample.window and sample.capture_id):
            return 1.0
        return min(sample.window[2:]) / int(self._frame_shapes[sample.capture_id].min())

    @cached_property
    def _frame_shapes(self) -> dict[str, np.ndarray]:
        shapes: dict[str, np.ndarray] = {}
        for sample in self.samples:
            if sample.window:
                end = np.add(sample.window[:2], sample.window[2:])
                shapes[sample.capture_id] = np.maximum(shapes.get(sample.capture_id, 0), end)
        return shapes

    def picture_path(self, sample: Sample) -> Path | None:
        """The path of a small 8-bit picture of the sample's input, if it has one."""
        return self.folder / sample.picture if sample.picture else None

    def read(self, sample: Sample, names: Iterable[str] | None = None) -> dict[str, np.ndarray]:
        """The named arrays, or all, as stored: shapes and units are in the set's data card.

        They may be read-only. A PNG gives float32 from 0 to 1, and `mask` is bool.
        """
        held = {name: path for name, path in sample.files.items() if not path.endswith(".txt")}
        names = list(held if names is None else names)
        if missing := [name for name in names if name not in held]:
            raise InputError(
                f"The sample {sample.name} has no {', '.join(missing)}.",
                f"It has {', '.join(held)}.",
            )
        arrays = {name: load_array(self.folder / held[name]) for name in names}
        if "mask" in arrays:
            arrays["mask"] = arrays["mask"].astype(bool, copy=False)
        return arrays

    def _read_checked(self, sample: Sample, *names: str) -> Iterable[np.ndarray]:
        """Arrays of ground truth, which must be of the mask's size and hold plain numbers."""
        arrays = self.read(sample, names)
        size = arrays["mask"].shape
        for name, values in arrays.items():
            shapes = {"stokes": [(3, *size, 1), (3, *size, 3)], "target": [(*size, 3)]}
            fits = len(size) == 2 and values.shape in shapes.get(name, [size, (*size, 3)])
            if not (fits and values.size and -1e6 < values.min() <= values.max() < 1e6):
                raise InputError(
                    f"{self.folder / sample.files[name]} is damaged, or does not go with its mask.",
                    "Export the set again.",
                )
        return arrays.values()

    def read_truth(self, sample: Sample) -> Truth | None:
        """The sample's measured polarization, in any layout; None if it has none."""
        if not sample.has_truth:
            return None
        return LAYOUTS[self.manifest.layout].read_truth(partial(self._read_checked, sample))


def is_set(folder: PathLike) -> bool:
    """Whether the folder holds a finished training set."""
    return Path(folder, MANIFEST_NAME).is_file()


def open_set(folder: PathLike) -> TrainingSet:
    """Open the training set in a folder. Only its manifest is read."""
    if not is_set(folder):
        raise InputError(
            f"{folder} is not a training set: it holds no {MANIFEST_NAME}.",
            f"{remedies.GIVE_SET} If the export was stopped, run it again.",
        )
    return TrainingSet(Path(folder), load_manifest(Path(folder, MANIFEST_NAME)))
