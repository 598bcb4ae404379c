"""The network's building blocks. Tensors are (batch, height, width, channels)."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def space_to_depth(x: Tensor, side: int) -> Tensor:
    """Pack each `side` × `side` square into the channels of one pixel."""
    batch, height, width, channels = x.shape
    x = x.reshape(batch, height // side, side, width // side, side * channels).transpose(2, 3)
    return x.reshape(batch, height // side, width // side, side * side * channels)


def depth_to_space(x: Tensor, side: int) -> Tensor:
    batch, height, width, channels = x.shape
    x = x.reshape(batch, height, width, side, channels // side).transpose(2, 3)
    return x.reshape(batch, height * side, width * side, channels // side**2)


def pooled(x: Tensor, side: int) -> Tensor:
    return functional.avg_pool2d(x.permute(0, 3, 1, 2), side).permute(0, 2, 3, 1)


def doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x.permute(0, 3, 1, 2), scale_factor=2.0).permute(0, 2, 3, 1)


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    """A layer that starts at zero, so that whatever it is added to starts unchanged."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class NafBlock(nn.Module):
    """NAFNet's block, without its channel attention, which would make tiles differ."""

    def __init__(self, width: int, feed_forward: bool = True) -> None:
        super().__init__()
        self.widen = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width))
        self.mix = nn.Conv2d(2 * width, 2 * width, 3, padding=1, groups=2 * width)
        self.gate, self.narrow = _Gate(), zero_linear(width, width)
        self.second: nn.Module | None = None
        if feed_forward:
            widen = nn.LayerNorm(width), nn.Linear(width, 2 * width)
            self.second = nn.Sequential(*widen, _Gate(), zero_linear(width, width))

    def forward(self, x: Tensor) -> Tensor:
        mixed = self.mix(self.widen(x).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        x = x + self.narrow(self.gate(mixed))
        return x + self.second(x) if self.second else x


class _Gate(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        first, second = x.chunk(2, -1)
        return first * second


class WindowAttention(nn.Module):
    """Cross-attention from each pixel to the `context` in its square window of `side` pixels."""

    def __init__(self, width: int, context_width: int, side: int) -> None:
        super().__init__()
        self.side, inner = side, width // 2
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, inner))
        self.key_and_value = nn.Sequential(
            nn.LayerNorm(context_width), nn.Linear(context_width, 2 * inner)
        )
        self.out = zero_linear(inner, width)

    def forward(self, x: Tensor, context: Tensor, bias: Tensor | None = None) -> Tensor:
        """`bias` (one channel) is added to the logits of each key pixel."""
        query = self._windows(self.query(x))
        key, value = self._windows(self.key_and_value(context)).chunk(2, -1)
        logits = (query * query.shape[-1] ** -0.5) @ key.transpose(-1, -2)
        if bias is not None:
            logits = logits + self._windows(bias).transpose(-1, -2)
        attended = torch.softmax(logits, -1) @ value
        return x + self.out(depth_to_space(attended.reshape(*attended.shape[:3], -1), self.side))

    def _windows(self, x: Tensor) -> Tensor:
        x = space_to_depth(x, self.side)
        return x.reshape(*x.shape[:3], self.side**2, -1)
