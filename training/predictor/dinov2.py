"""Stage I on DINOv2. The transformer is frozen, and a small dense head learns, so a CPU will do."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..picture_features import PIXEL_MEAN, PIXEL_SPREAD
from . import layers
from .layers import Backbone, MatrixConv, ResidualConv, enlarged

DEPTHS = 4
"""The head reads the tokens at this many evenly spaced depths."""
DROPOUT = 0.2
_CUES = 6


class Dinov2Backbone(Backbone):
    def __init__(self, model: str, size_px: int, width: int) -> None:
        from transformers import AutoConfig, Dinov2Model

        super().__init__()
        with layers.loading(model):
            if (config := AutoConfig.from_pretrained(model)).model_type != "dinov2":
                raise ValueError(f"it is a {config.model_type}, not DINOv2")
            self.transformer: Any = Dinov2Model.from_pretrained(model, use_safetensors=True).float()
        self.transformer.requires_grad_(False)
        layers.require_multiple(size_px, math.lcm(config.patch_size, 8))
        self._tokens, self.output_px = size_px // config.patch_size, size_px // 2
        self._depths = [
            math.ceil(config.num_hidden_layers * (n + 1) / DEPTHS) for n in range(DEPTHS)
        ]
        self.head = DenseHead(DEPTHS * config.hidden_size, width)

    def encode(self, light: Tensor) -> list[Tensor]:
        """(batch, n, n, channels) tokens, and the picture's own cues at half its size."""
        mean, spread = (light.new_tensor(x)[:, None, None] for x in (PIXEL_MEAN, PIXEL_SPREAD))
        pixels = (layers.as_photograph(light) - mean) / spread
        states = self.transformer(pixels, output_hidden_states=True).hidden_states
        width = self.transformer.config.hidden_size
        tokens = torch.cat(
            [functional.layer_norm(states[n][:, 1:], [width]) for n in self._depths], -1
        )
        return [tokens.reshape(-1, self._tokens, self._tokens, DEPTHS * width), _cues(light)]

    def forward(self, *encoded: Tensor) -> Tensor:
        return self.head(*encoded)

    def with_own_loss(self, *encoded: Tensor) -> tuple[Tensor, float]:
        tokens, cues = encoded
        self.head.standardize_once(tokens)
        kept = torch.rand(len(tokens), 1, 1, tokens.shape[-1], device=tokens.device) > DROPOUT
        return self.head(tokens, cues, kept / (1 - DROPOUT)), 0.0


def _cues(light: Tensor) -> Tensor:
    """Log colour, and the strength and doubled angle of edges, which AoLP follows along a rim."""
    logs = layers.log_light(light)
    padded = functional.pad(logs, (1, 1, 1, 1), "replicate")
    right = padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]
    up = padded[..., :-2, 1:-1] - padded[..., 2:, 1:-1]
    products = right * right + up * up, right * right - up * up, 2 * right * up
    planes = torch.cat([logs, *(product.mean(1, keepdim=True) for product in products)], 1)
    logs, energy, angle = functional.avg_pool2d(planes, 2).split([3, 1, 2], 1)
    return torch.cat([logs, torch.log1p(20 * energy) / 2, 2 * angle / (energy + 0.01)], 1)


class DenseHead(nn.Module):
    """From tokens to half the picture's size, taking in the picture's cues on the way."""

    mean: Tensor
    scale: Tensor

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        middle, fine = 2 * width // 3, width // 3
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("scale", torch.zeros(channels))
        self.read = nn.Linear(channels, width)
        self.place = MatrixConv(2, width, 1, gain=0.5)
        self.context = MatrixConv(width, width, 1, gain=0.5)
        self.coarse = nn.Sequential(
            ResidualConv(width), ResidualConv(width, 2), MatrixConv(width, middle, 1)
        )
        self.fine_cues = MatrixConv(4 * _CUES, fine)
        self.middle_cues = MatrixConv(fine, middle, stride=2)
        self.middle = nn.Sequential(
            ResidualConv(middle), ResidualConv(middle), MatrixConv(middle, fine, 1)
        )
        self.fine = nn.Sequential(
            ResidualConv(fine), nn.ReLU(), MatrixConv(fine, 4 * 3, 1, gain=0.1), nn.PixelShuffle(2)
        )

    def standardize_once(self, tokens: Tensor) -> None:
        """Take each channel's mean and spread from the first batch: they differ a hundredfold."""
        if not self.scale.any():
            self.mean.copy_(tokens.mean((0, 1, 2)))
            self.scale.copy_(0.25 / (tokens.std((0, 1, 2)) + 0.05))

    def forward(self, tokens: Tensor, cues: Tensor, kept: Tensor | float = 1.0) -> Tensor:
        planes = self.read((tokens - self.mean) * (self.scale * kept)).permute(0, 3, 1, 2)
        steps = torch.linspace(-1, 1, int(planes.shape[-1]), device=planes.device)
        planes = planes + self.place(torch.stack(torch.meshgrid(steps, steps, indexing="ij"))[None])
        planes = planes + self.context(functional.relu(planes).mean((2, 3), keepdim=True))
        cells = functional.pixel_unshuffle(cues, 2).contiguous(memory_format=torch.channels_last)
        fine = self.fine_cues(cells)
        middle = self.middle_cues(functional.relu(fine))
        middle = self.middle(middle + enlarged(self.coarse(planes), int(middle.shape[-1])))
        degree, vector = self.fine(fine + enlarged(middle, int(fine.shape[-1]))).split([1, 2], 1)
        return torch.cat([torch.sigmoid(degree - 2), vector], 1)
