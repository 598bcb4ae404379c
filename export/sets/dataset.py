"""A split of a training set, as PyTorch's DataLoader wants it. It needs no PyTorch itself."""

from collections.abc import Sequence

import numpy as np

from ...core.errors import InputError
from ...storage.files import PathLike
from .layouts import own
from .manifest import Sample
from .reader import open_set
from .transforms import OTHER_SIDE, PAIRS, Arrays, crop, is_shot, mirror, turn

SWEEP_ARRAYS = ("rgb", "target", "mask")
SHOT_ARRAYS = (
    *("left", "middle", "right", "left_aligned", "right_aligned", "prior", "normals", "rays"),
    *("target", "confidence_target", "mask"),
)


class PolarizationDataset:
    """One split of a set, for PyTorch. An item is a dict of `name` and (channels, H, W) arrays.

    It holds the samples that have all of `arrays`: by default a sweep's, or without sweeps those
    of a shot with truth. Shots alone add `analyzers_deg` and `baselines_m`, for left and right.
    Crops, flips and turns follow from `seed`, the index and `epoch`, whichever worker loads them.
    A sample whose zero was never calibrated is only cropped. Weigh a loss by `mask`, which is false
    where the target does not hold or the input is clipped.
    """

    def __init__(
        self,
        folder: PathLike,
        split: str | None = "train",
        *,
        arrays: Sequence[str] | None = None,
        crop_px: int | None = None,
        flips: bool = False,
        turns: bool = False,
        seed: int = 0,
    ) -> None:
        self.set = open_set(folder)
        if (layout := self.set.manifest.layout) != own.LAYOUT.name:
            raise InputError(
                f"{folder} is in the layout {layout}, which that project's loader reads.",
                "Export it in the layout stokeslab.",
            )
        has_sweeps = any("rgb" in sample.files for sample in self.set.samples)
        self.arrays = tuple(arrays or (SWEEP_ARRAYS if has_sweeps else SHOT_ARRAYS))
        if any(name.startswith("network_") for name in self.arrays):
            raise InputError(
                "The network_ arrays are for training the rig's network.", "Use open_set."
            )
        pool = self.set.samples if split is None else self.set.in_split(split)
        self.samples = [sample for sample in pool if set(self.arrays) <= set(sample.files)]
        if not self.samples:
            held = dict.fromkeys(name for sample in pool for name in sample.files)
            raise InputError(
                f"No sample in {split or folder} has all of {', '.join(self.arrays)}.",
                f"Choose `arrays` from {', '.join(held)}." if held else "It is empty.",
            )
        side_px = min((min(s.window[2:]) for s in self.samples if s.window), default=crop_px)
        if crop_px is not None and side_px is not None and not 0 < crop_px <= side_px:
            raise InputError(f"A crop of {crop_px} px does not fit.", f"Use 1 to {side_px} px.")
        self.crop_px, self.flips, self.turns, self.seed = crop_px, flips, turns, seed
        self.epoch = 0
        self._has_sweeps = any("rgb" in sample.files for sample in self.samples)

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch before each pass, or every pass draws the same crops, flips and turns."""
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> dict[str, np.ndarray | str]:
        sample = self.samples[index]
        random = np.random.default_rng([self.seed, self.epoch, index % len(self)])
        arrays = self._read(sample)
        first = arrays[self.arrays[0]]
        height, width = first.shape[1:3] if self.arrays[0] == "stokes" else first.shape[:2]
        if side := self.crop_px:
            top, left = (int(random.integers(size - side + 1)) for size in (height, width))
            arrays, height, width = crop(arrays, top, left, side, side), side, side
        may_flip = self.set.may_flip(sample)
        for upside_down in (False, True):
            if self.flips and may_flip and random.integers(2):
                arrays = mirror(arrays, upside_down)
        if self.turns and may_flip:  # a batch needs one shape, so only squares take quarter turns
            step = 1 if height == width and not is_shot(arrays) else 2
            arrays = turn(arrays, step * int(random.integers(4)))
        names = (*self.arrays, *(PAIRS if is_shot(arrays) and not self._has_sweeps else ()))
        return {"name": sample.name, **{name: _channels_first(arrays[name]) for name in names}}

    def _read(self, sample: Sample) -> Arrays:
        source = self.set.source_of(sample)
        if source is None or source.kind != "shot":
            return self.set.read(sample, self.arrays)
        # A mirror makes each side the other, so both are needed even if only one is wanted.
        names = {*self.arrays, *(OTHER_SIDE.get(name, name) for name in self.arrays)}
        return self.set.read(sample, names) | {
            "analyzers_deg": np.array(source.analyzers_deg, np.float32) % 180,
            "baselines_m": np.array(source.baselines_m, np.float32),
        }


def _channels_first(values: np.ndarray) -> np.ndarray:
    """A writable copy. Stokes values become (3, colours, H, W)."""
    if values.ndim > 1:
        values = values[None] if values.ndim == 2 else np.moveaxis(values, -1, -3)
    return np.array(values, order="C")
