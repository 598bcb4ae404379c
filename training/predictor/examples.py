"""Pairs of a picture and its polarization, with the frozen backbone's work cached on disk."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ...core.control import OnProgress
from ...core.errors import InputError
from ...export.sets import Sample, TrainingSet
from ...export.sets.dataset import SWEEP_ARRAYS
from ...export.sets.transforms import Arrays, mirror, turn
from ...reconstruction.predictor import stages
from ...storage.files import atomic_output, require_free_space
from ..plan import PredictorPlan
from .layers import Backbone

log = logging.getLogger(__name__)


def posed(arrays: Arrays, pose: int) -> Arrays:
    """A sample in one of its eight poses: mirrored if that is odd, and turned by `pose // 2`."""
    return turn(mirror(arrays) if pose % 2 else arrays, pose // 2)


def square_truths(
    arrays: Arrays, shape: tuple[int, ...], side_px: int, output_px: int
) -> np.ndarray:
    """(squares, 4, output_px, output_px): ρ, cos 2φ, sin 2φ and the valid share of each pixel."""
    valid = arrays["mask"][..., None].astype(np.float32)
    dolp = arrays["target"][..., :1] * valid
    # Angles are averaged as Stokes values, so that those of unpolarized pixels do not count.
    sums = stages.resized(np.dstack([dolp, dolp * arrays["target"][..., 1:], valid]), shape)
    parts = (sums[square] for square in stages.squares_of(shape, side_px))
    dolp, q, u, share = np.stack([stages.resized(part, (output_px,) * 2) for part in parts]).T
    length = np.hypot(q, u) + 1e-12
    return np.stack([dolp / (share + 1e-6), q / length, u / length, share]).transpose(3, 0, 2, 1)


@dataclass(frozen=True)
class TrainingPair:
    home: TrainingSet
    sample: Sample
    gains: np.ndarray
    key: str
    poses: tuple[int, ...]

    def read(self) -> Arrays:
        """The full-size arrays, mapped from the set's files."""
        return self.home.read(self.sample, SWEEP_ARRAYS)


class PairExamples:
    def __init__(self, folder: Path, plan: PredictorPlan, backbone: Backbone) -> None:
        self._folder, self._plan, self._backbone = folder, plan, backbone
        self.pairs: list[TrainingPair] = []
        frozen = (one for one in backbone.parameters() if not one.requires_grad)
        sums = [zlib.crc32(one.detach().cpu().contiguous().numpy().data) for one in frozen]
        self._made_with = stages.INPUTS_VERSION, plan.size_px, sums

    @property
    def keys(self) -> list[str]:
        return [pair.key for pair in self.pairs]

    def __len__(self) -> int:
        return len(self.pairs)

    def prepare(
        self,
        samples: Sequence[tuple[TrainingSet, Sample]],
        augmented: bool,
        on_progress: OnProgress,
    ) -> "PairExamples":
        """Encode each pose of each sample, reusing what an earlier run made of the same arrays."""
        plan = self._plan
        poses = [
            pose
            for pose in range(8)
            if (plan.flip_share or pose % 2 == 0) and (plan.turns or pose < 2)
        ]
        for done, (home, sample) in enumerate(samples):
            on_progress(done, len(samples))
            own = tuple(poses) if augmented and home.may_flip(sample) else (0,)
            try:
                self._add(home, sample, own, len(samples) - done)
            except InputError as error:
                raise InputError(f"{sample.name}: {error.cause}", error.remedy) from error
        if not self.pairs:
            raise InputError("The truth of no sample holds anywhere.", "Export other sweeps.")
        return self

    def encoded(self, pair: TrainingPair, pose: int) -> list[np.ndarray]:
        """For each square of a pose: its truth, and then what the backbone made of it."""
        path = self._path(pair, pose)
        try:
            with path.open("rb") as file:
                return [np.load(file) for _ in range(int(np.load(file)))]
        except (OSError, ValueError, EOFError) as error:
            raise InputError(
                f"{path} is gone or damaged.", f"Delete {self._folder}, which is made again."
            ) from error

    def _add(self, home: TrainingSet, sample: Sample, poses: tuple[int, ...], left: int) -> None:
        arrays = home.read(sample, SWEEP_ARRAYS)
        shape, colour, target = (*arrays["mask"].shape, 3), arrays["rgb"], arrays["target"]
        if not (colour.shape == target.shape == shape and np.isfinite(colour.sum() + target.sum())):
            raise InputError("Its arrays are damaged, or differ in size.", "Export the set again.")
        if not arrays["mask"].any():
            log.warning("%s is left out, since its truth holds nowhere.", sample.name)
            return
        sums = [zlib.crc32(np.ascontiguousarray(arrays[name]).data) for name in SWEEP_ARRAYS]
        key = f"{zlib.crc32(str((self._made_with, sums)).encode()):08x}{sums[0]:08x}"
        pair = TrainingPair(home, sample, stages.gains_of(colour), key, poses)
        for pose in poses:
            if not self._path(pair, pose).exists():
                self._encode(
                    pair, pose, posed(arrays, pose), 0 if self.pairs else left * len(poses)
                )
        self.pairs.append(pair)

    @torch.no_grad()
    def _encode(self, pair: TrainingPair, pose: int, arrays: Arrays, files_to_come: int) -> None:
        side_px, backbone = self._plan.size_px, self._backbone
        light = stages.working_light(arrays["rgb"], pair.gains, side_px)
        squares = np.stack([light[square] for square in stages.squares_of(light.shape, side_px)])
        device = next(backbone.parameters()).device
        encoded = backbone.encode(torch.from_numpy(squares).permute(0, 3, 1, 2).to(device))
        truths = square_truths(arrays, light.shape, side_px, backbone.output_px)
        parts = [
            part.half().contiguous().cpu().numpy() for part in (torch.tensor(truths), *encoded)
        ]
        require_free_space(self._folder, files_to_come * sum(part.nbytes for part in parts))
        with atomic_output(self._path(pair, pose), True) as path, path.open("wb") as file:
            for part in (len(parts), *parts):
                np.save(file, part)

    def _path(self, pair: TrainingPair, pose: int) -> Path:
        return self._folder / f"{pair.key}-{pose}.npy"
