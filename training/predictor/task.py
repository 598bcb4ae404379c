"""The predictor as a task of the training loop: Stage I, and then Stage II on its results."""

import functools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...core.control import OnProgress
from ...core.errors import InputError
from ...core.version import VERSION
from ...export.sets.layouts.own import encoded_aolp
from ...export.sets.transforms import Arrays
from ...reconstruction.predictor import stages
from ...reconstruction.predictor.inference import PredictorInfo
from ..plan import DIFFUSION_DEFAULTS, PredictorPlan
from ..previews import SamplePrediction, is_previewed
from ..sets import pairs_in
from ..task import History, TrainingTask
from .examples import PairExamples
from .loss import refiner_loss, task_loss
from .model import PredictorNetwork
from .scores import MaskedTruth, PredictorScore, constant_score, score_of
from .weights_file import save_predictor

log = logging.getLogger(__name__)
REFINER_BATCH = 16
COARSE_CACHE_BYTES = 1e9


class PredictorTask(TrainingTask):
    name, plan_type, score_type = "rgb", PredictorPlan, PredictorScore
    inputs_version = stages.INPUTS_VERSION
    stage_titles, baseline_name = ("Stage I", "Stage II"), "constant"
    plan: PredictorPlan

    def __init__(self, plan: PredictorPlan, device: torch.device) -> None:
        super().__init__(plan, device)
        torch.manual_seed(plan.seed)
        self.network = self._network = PredictorNetwork(plan).eval().to(device)
        # Stage I no longer changes while Stage II learns.
        capacity = int(COARSE_CACHE_BYTES / (16 * plan.size_px**2))
        self._settled_coarse = functools.lru_cache(capacity)(self._coarse)

    @classmethod
    def begun(
        cls, asked: dict[str, Any], device: torch.device, weights: Path | None, from_scratch: bool
    ) -> "PredictorTask":
        if weights or from_scratch:
            raise InputError(
                "The predictor always starts from its pretrained backbone.", "Name no other start."
            )
        if PredictorPlan.checked(asked, "The options").backbone == "diffusion":
            asked = DIFFUSION_DEFAULTS | asked
        if (
            "model" in asked and Path(asked["model"]).is_dir()
        ):  # a run may be resumed from elsewhere
            asked = asked | {"model": str(Path(asked["model"]).absolute())}
        return cls(PredictorPlan.checked(asked, "The options"), device)

    def examples(self, sets: Sequence[Path], folder: Path, on_progress: OnProgress) -> list[Any]:
        splits = {split: pairs_in(sets, split) for split in ("train", "validation")}
        if len({home.may_flip(sample) for home, sample in splits["train"]}) > 1:
            log.warning(
                "Only some of the samples have a calibrated zero, so their AoLP may differ."
            )
        return [
            PairExamples(folder, self.plan, self._network.backbone).prepare(
                samples, split == "train", on_progress
            )
            for split, samples in splits.items()
        ]

    def baseline(self, validation: PairExamples) -> PredictorScore:
        return constant_score(_truth_of(pair.read()) for pair in validation.pairs)

    def loss_at(self, step: int, training: PairExamples) -> Tensor:
        random = np.random.default_rng((self.plan.seed, step))
        if step >= self.plan.steps:
            return self._refiner_loss(training, random)
        torch.manual_seed(random.integers(2**63))
        squares = []
        for index in random.integers(len(training), size=self.plan.batch).tolist():
            pair, is_mirrored = training.pairs[index], random.random() < self.plan.flip_share
            poses = [pose for pose in pair.poses if pose % 2 == is_mirrored] or [0]
            parts = training.encoded(pair, int(random.choice(poses)))
            square = random.integers(len(parts[0]))
            squares.append([part[square] for part in parts])
        truth, *encoded = (self._tensor(np.stack(parts)) for parts in zip(*squares, strict=True))
        raw, own_loss = self._network.backbone.with_own_loss(*encoded)
        return task_loss(self._network.as_target(raw), truth, self.plan.target) + own_loss

    def validate(
        self, step: int, validation: PairExamples
    ) -> tuple[PredictorScore, list[SamplePrediction]]:
        is_refined, samples = step > self.plan.steps, []

        def refine(planes: np.ndarray) -> np.ndarray:
            return self._network.refiner(self._tensor(planes)).cpu().numpy()

        def predictions() -> Iterator[tuple[Sequence[np.ndarray], MaskedTruth]]:
            for index, pair in enumerate(validation.pairs):
                coarse = (self._settled_coarse if is_refined else self._coarse)(validation, index)
                colour, truth = (arrays := pair.read())["rgb"], _truth_of(arrays)
                made = stages.full_size(colour, pair.gains, coarse, refine if is_refined else None)
                if is_previewed(index, len(validation)):
                    samples.append(SamplePrediction(colour * pair.gains, truth[:2], made))
                yield made, truth

        return score_of(predictions()), samples

    def kept(self, history: History) -> tuple[int, PredictorScore]:
        """Stage I by its masked AoLP error, and then Stage II, if it helps, by its DoLP error."""
        first = min((one for one in history if one[0] <= self.plan.steps), key=lambda one: one[1])
        second = (one for one in history if one[0] > self.plan.steps)
        return min((first, *second), key=lambda one: one[1].dolp_mae)

    def export(self, path: Path, step: int, training: PairExamples) -> None:
        pairs = training.pairs
        zoom = np.median([1 / pair.home.part_of_frame(pair.sample) for pair in pairs])
        about = PredictorInfo(
            software_version=VERSION,
            backbone=self.plan.backbone,
            target=self.plan.target,
            steps=step,
            size_px=self.plan.size_px,
            frame_zoom=min(float(zoom), 16),
            simulated=all(pair.sample.simulated for pair in pairs),
            zero_calibrated=all(pair.home.may_flip(pair.sample) for pair in pairs),
        )
        save_predictor(self._network, about, path)

    def _refiner_loss(self, training: PairExamples, random: np.random.Generator) -> Tensor:
        side_px, patches = self.plan.patch_px, []
        for index in random.integers(len(training), size=REFINER_BATCH).tolist():
            pair, coarse = training.pairs[index], self._settled_coarse(training, index)
            arrays = pair.read()
            top, left = random.integers(np.maximum(np.array(arrays["mask"].shape) - side_px, 0) + 1)
            area = np.s_[top : top + side_px, left : left + side_px]
            planes = stages.refiner_planes(arrays["rgb"], pair.gains, coarse, area)
            patch = np.dstack([planes, arrays["target"][area][..., 0], arrays["mask"][area]])
            patches.append(np.pad(patch, [(0, side_px - n) for n in patch.shape[:2]] + [(0, 0)]))
        batch = self._tensor(np.stack(patches))
        return refiner_loss(self._network.refiner(batch[..., :-2]), batch[..., -2], batch[..., -1])

    @torch.no_grad()
    def _coarse(self, examples: PairExamples, index: int) -> np.ndarray:
        pair, side_px = examples.pairs[index], self.plan.size_px
        light = stages.working_light(pair.read()["rgb"], pair.gains, side_px)
        squares = self._network.coarse(*map(self._tensor, examples.encoded(pair, 0)[1:]))
        return stages.coarse_planes(light, squares.cpu().numpy(), side_px)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.device).float()


def _truth_of(arrays: Arrays) -> MaskedTruth:
    return arrays["target"][..., 0], encoded_aolp(arrays["target"][..., 1:]), arrays["mask"]
