"""The predictor's two stages as one network."""

import torch
from torch import Tensor, nn

from ..plan import PredictorPlan
from ..progress import require_extra
from .diffusion import DiffusionBackbone
from .dinov2 import Dinov2Backbone
from .layers import MatrixConv, ResidualConv, enlarged, log_light

REFINER_WIDTH = 16


class Refiner(nn.Module):
    """Stage II: a gated residual on DoLP, from `refiner_planes`. It starts as no change."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            MatrixConv(8, REFINER_WIDTH),
            *(ResidualConv(REFINER_WIDTH, dilation) for dilation in (2, 4, 1)),
            nn.ReLU(),
            MatrixConv(REFINER_WIDTH, 2, 1, gain=0),
        )

    def forward(self, planes: Tensor) -> Tensor:
        dolp, vector, level, light = planes.split([1, 2, 1, 3], -1)
        dolp, level = dolp.clamp(0, 1), log_light(level)
        direction = vector * torch.rsqrt((vector * vector).sum(-1, keepdim=True) + 1e-4)
        # Glare is even where paint is not, so DoLP rises where a pixel is darker than its surround.
        cues = [
            4 * dolp - 0.5,
            log_light(dolp),
            direction / 2,
            level,
            3 * (log_light(light) - level),
        ]
        residual, gate = self.body(torch.cat(cues, -1).permute(0, 3, 1, 2)).unbind(1)
        return dolp[..., 0] + torch.sigmoid(gate) * residual * (dolp[..., 0] + 0.05)


class PredictorNetwork(nn.Module):
    def __init__(self, plan: PredictorPlan) -> None:
        super().__init__()
        self._size_px, self._is_stokes = plan.size_px, plan.target == "stokes"
        if plan.backbone == "dinov2":
            require_extra("transformers")
            self.backbone = Dinov2Backbone(plan.model, plan.size_px, plan.width)
        else:
            require_extra("transformers", "diffusers")
            self.backbone = DiffusionBackbone(plan.model, plan.size_px)
        self.refiner = Refiner()

    def as_target(self, raw: Tensor) -> Tensor:
        """With the target `stokes` the vector is (q, u), and DoLP is its length."""
        if not self._is_stokes:
            return raw
        vector = raw[:, 1:] / 2
        return torch.cat([((vector * vector).sum(1, keepdim=True) + 1e-8).sqrt(), vector], 1)

    def coarse(self, *encoded: Tensor) -> Tensor:
        """Stage I's (batch, 3, size, size) result for what its backbone has encoded."""
        return enlarged(self.as_target(self.backbone(*encoded)), self._size_px)

    def forward(self, light: Tensor) -> Tensor:
        """Stage I as it is exported, for (batch, size, size, 3) light."""
        return self.coarse(*self.backbone.encode(light.permute(0, 3, 1, 2)))
