"""The rig's network as a task of the training loop."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...core import remedies
from ...core.control import OnProgress
from ...core.errors import InputError
from ...core.version import VERSION
from ...reconstruction.rig.network.features import FEATURES_VERSION, PLANES, FeaturePlanes
from ...reconstruction.rig.network.inference import Weights, WeightsInfo, in_tiles, load_weights
from ..plan import RATE_TO_FINE_TUNE, TrainingPlan
from ..previews import SamplePrediction, is_previewed
from ..sets import prepare, shots_with_truth
from ..task import History, TrainingTask
from .examples import TrainingExample, analyzers_of
from .loss import loss_of, refined_of
from .model import Network, subsampled
from .patches import draw_batch
from .scores import Score, polarization_of, score
from .weights_file import InferenceNetwork, network_of, save_network


class RigTask(TrainingTask):
    name, plan_type, score_type, inputs_version = "rig", TrainingPlan, Score, FEATURES_VERSION
    stage_titles, baseline_name = ("Training",), "refined"
    plan: TrainingPlan

    def __init__(
        self, plan: TrainingPlan, device: torch.device, start: Weights | None = None
    ) -> None:
        super().__init__(plan, device)
        torch.manual_seed(plan.seed)
        self.network = self._network = network_of(start) if start else Network(plan.width)
        self.network.to(device)
        self.notes = {"analyzers_deg": list(start.about.analyzers_deg if start else ())}

    @classmethod
    def begun(
        cls, asked: dict[str, Any], device: torch.device, weights: Path | None, from_scratch: bool
    ) -> "RigTask":
        if weights if from_scratch else "width" in asked:
            raise InputError(
                "A network is either new, of any width, or starts from weights.",
                remedies.WIDTH_OR_WEIGHTS,
            )
        start = None if from_scratch else load_weights(weights)
        if start:
            own = {"width": start.about.width, "start": start.name, "rate": RATE_TO_FINE_TUNE}
            asked = own | asked
        return cls(TrainingPlan.checked(asked, "The options"), device, start)

    def examples(self, sets: Sequence[Path], folder: Path, on_progress: OnProgress) -> list[Any]:
        shots = [shots_with_truth(sets, split) for split in ("train", "validation")]
        return [prepare(split, folder, self.plan.patch_px, on_progress) for split in shots]

    def baseline(self, validation: Sequence[TrainingExample]) -> Score:
        def predict(index: int) -> np.ndarray:
            planes = torch.from_numpy(np.array(validation[index].planes)).float()
            return torch.stack(refined_of(planes)).numpy()

        return score([example.target for example in validation], predict)

    def loss_at(self, step: int, training: Sequence[TrainingExample]) -> Tensor:
        plan, offset = self.plan, (step % 2, step // 2 % 2)
        seed = plan.seed, step
        batch = draw_batch(training, plan.batch, plan.patch_px, plan.flip_share_at(step), seed)
        planes, rig, target = (part.to(self.device) for part in batch)
        predicted = self.network(planes, rig, offset)
        return loss_of(predicted, subsampled(planes, offset), subsampled(target, offset))

    def validate(
        self, step: int, validation: Sequence[TrainingExample]
    ) -> tuple[Score, list[SamplePrediction]]:
        network, samples = InferenceNetwork(self._network), []

        def run(*inputs: np.ndarray) -> np.ndarray:
            return network(*(torch.from_numpy(x).to(self.device) for x in inputs)).cpu().numpy()

        def predict(index: int) -> np.ndarray:
            example = validation[index]
            predicted = in_tiles(FeaturePlanes(example.planes, example.rig), run)
            if is_previewed(index, len(validation)):
                light = np.exp(example.planes[..., [PLANES.index("level")]], dtype=np.float32)
                true = polarization_of(np.moveaxis(example.target, -1, 0))
                samples.append(SamplePrediction(light, true, polarization_of(predicted)))
            return predicted

        return score([example.target for example in validation], predict), samples

    def kept(self, history: History) -> tuple[int, Score]:
        return min(history, key=lambda entry: entry[1].cost)

    def export(self, path: Path, step: int, training: Sequence[TrainingExample]) -> None:
        analyzers_deg = {*self.notes["analyzers_deg"], *analyzers_of(training)}
        about = WeightsInfo(
            software_version=VERSION,
            width=self.plan.width,
            steps=step,
            analyzers_deg=tuple(sorted(analyzers_deg)),
        )
        save_network(self._network, about, path)
