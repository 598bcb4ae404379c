"""The network of the EasyPolar paper's section 4, sized for a CPU, as a correction to `refined`."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...reconstruction.rig.network import features
from ...reconstruction.rig.network.features import GEOMETRY, PLANES, POLARIZATION, TEXTURE
from . import blocks
from .blocks import NafBlock, depth_to_space, doubled, pooled, space_to_depth, zero_linear

ESTIMATES = len(features.CANDIDATES) + 1
FADING_DOLP = 0.004
"""Under this DoLP the direction fades out rather than spinning."""
PixelOffset = tuple[int, int]
"""Picks one pixel of every 2 × 2. Training predicts only that, as neighbours add little."""


class Prediction(NamedTuple):
    """The network's outputs, each (batch, height, width); `prior_confidence` is at a quarter."""

    dolp: Tensor
    cos: Tensor
    sin: Tensor
    confidence: Tensor
    prior_confidence: Tensor


def expanded(planes: Tensor) -> Tensor:
    return planes * (planes.abs() + 0.5) / features.COMPRESSION


def subsampled(x: Tensor, offset: PixelOffset) -> Tensor:
    return x[:, offset[0] :: 2, offset[1] :: 2].contiguous()


class Branch(nn.Module):
    """An output head: q and u as `refined`, plus a weighted sum of the candidates and an offset."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, width)
        self.out = zero_linear(width, ESTIMATES + 3)

    def forward(self, x: Tensor, estimates: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Gives q, u and the logit of their confidence."""
        out = self.out(functional.relu(self.hidden(x)))
        # Planes come first from here on, where sums over a few of them are far quicker.
        weights, offsets, logit = out.permute(3, 0, 1, 2).contiguous().split([ESTIMATES, 2, 1])
        q, u = estimates[:, -1] + 0.3 * (weights * estimates).sum(1) + 0.02 * offsets
        return q, u, logit[0]


class Network(nn.Module):
    """The first network. Only its heads work on every pixel; the rest at 1/2 to 1/16."""

    def __init__(self, width: int) -> None:
        super().__init__()
        slim, wide, wider = width // 2, 3 * width // 2, 2 * width
        # Checkpoints and ONNX files store the weights under these attributes' names.
        self.polarimetric = nn.Linear(len(PLANES), width)
        self.gather = nn.Linear(4 * width, wide)
        self.film = zero_linear(features.RIG_CHANNELS, 2 * wide)
        self.texture = nn.Sequential(nn.Linear(len(TEXTURE), slim), NafBlock(slim, False))
        self.geometry = nn.Sequential(nn.Linear(len(GEOMETRY), slim), NafBlock(slim, False))
        self.fuse = blocks.WindowAttention(wide, 2 * slim, 4)
        self.before = NafBlock(wide, False)
        self.judge = nn.Sequential(nn.Linear(wide, slim), NafBlock(slim, False), nn.Linear(slim, 1))
        self.guide = blocks.WindowAttention(wide, wide, 8)
        self.down = nn.Sequential(nn.Linear(4 * wide, wider), NafBlock(wider))
        self.bottom = nn.Sequential(
            nn.Linear(4 * wider, 2 * wider), NafBlock(2 * wider), nn.Linear(2 * wider, 4 * wider)
        )
        self.up = nn.Sequential(NafBlock(wider), nn.Linear(wider, 4 * wide))
        self.after = nn.Sequential(NafBlock(wide), nn.Linear(wide, 4 * width))
        self.detail = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.own = nn.Linear(len(PLANES), width, bias=False)
        self.degree, self.angle = Branch(width), Branch(width)

    def forward(self, planes: Tensor, rig: Tensor, offset: PixelOffset | None = None) -> Prediction:
        """`planes` and `rig` are `FeaturePlanes`, whose height and width are multiples of 32."""
        coarse = pooled(planes, 2)
        half = functional.relu(self.polarimetric(coarse))
        scale, shift = self.film(doubled(rig)).chunk(2, -1)
        x = self.gather(space_to_depth(half, 2)) * (1 + scale) + shift

        groups = [len(POLARIZATION), len(TEXTURE), len(GEOMETRY)]
        _, texture, geometry = pooled(coarse, 2).split(groups, -1)
        context = torch.cat([self.texture(texture), self.geometry(geometry)], -1)
        fused = self.before(self.fuse(x, context))
        trusted = torch.sigmoid(self.judge(fused))
        guided = self.guide(fused, fused, torch.log(trusted + 1e-4))
        x = self.down(space_to_depth(guided, 2))
        x = self.up(x + depth_to_space(self.bottom(space_to_depth(x, 2)), 2))
        half = half + depth_to_space(self.after(guided + depth_to_space(x, 2)), 2)
        half = half + self.detail(half.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        if offset is None:
            x = self.own(planes) + doubled(half)
        else:
            planes = subsampled(planes, offset)
            x = self.own(planes) + half
        x = functional.relu(x)

        estimates = planes[..., : 2 * ESTIMATES].permute(3, 0, 1, 2).contiguous()
        estimates = expanded(estimates).reshape(2, ESTIMATES, *planes.shape[:3])
        q, u, first = self.degree(x, estimates)
        cos, sin, second = self.angle(x, estimates)
        length = torch.rsqrt(cos * cos + sin * sin + FADING_DOLP**2)
        dolp, confidence = torch.sqrt(q * q + u * u + 1e-8), torch.sigmoid(first + second)
        return Prediction(dolp, cos * length, sin * length, confidence, trusted[..., 0])
