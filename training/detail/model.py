"""A small U-Net on cells of 2 × 2 pixels. Tensors are (batch, channels, height, width)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...reconstruction.rig.network.cues import CUES, PARTS

FINE, COARSE = 16, 32
SHARE_SCALES = (0.5, 1, 1, 1, 1, 0.15, 0.5)
"""The output scale for each of `PARTS`. A small share of the estimate is a large change."""
TYPICAL_LOG_ERROR = -4.5


class _Convolution(nn.Module):
    """A convolution whose weights are stored as a matrix, since SOAP preconditions only those."""

    def __init__(self, inputs: int, outputs: int, side: int = 1, gain: float = 1) -> None:
        super().__init__()
        self.shape, count = (outputs, inputs, side, side), inputs * side * side
        self.weight = nn.Parameter(torch.randn(outputs, count) * gain / count**0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        side = self.shape[-1]
        stride, padding = (2, 0) if side == 2 else (1, side // 2)
        return functional.conv2d(x, self.weight.reshape(self.shape), self.bias, stride, padding)


class DetailNetwork(nn.Module):
    """From cues to each side's share of each part, then the logs of the two standard errors."""

    def __init__(self) -> None:
        super().__init__()
        self.cells = _Convolution(CUES, COARSE, gain=1.4)
        self.gather = _Convolution(COARSE, FINE, 3, 1.4)
        self.down = _Convolution(FINE, COARSE, 2, 1.4)
        self.middle = _Convolution(COARSE, COARSE, 3, 0.5)
        self.further = _Convolution(COARSE, COARSE, 2, 1.4)
        self.bottom = nn.ModuleList(_Convolution(COARSE, COARSE, 3, gain) for gain in (1.4, 0.5))
        self.up = _Convolution(COARSE, FINE, gain=0.5)
        self.spread = _Convolution(FINE, FINE, 3, 1.4)
        self.widen = _Convolution(FINE, COARSE)
        self.out = _Convolution(COARSE, 2 * len(PARTS) + 2, gain=0.01)
        self.doubled = nn.Upsample(scale_factor=2.0)
        # These scale and offset the last layer's outputs.
        self._mixing = torch.diag(torch.tensor([*SHARE_SCALES, 2.0]).repeat_interleave(2))
        self._offsets = torch.tensor([0.0] * (2 * len(PARTS)) + [TYPICAL_LOG_ERROR] * 2)
        # Both sides give up the same share of the estimate, or its angle would turn.
        both = slice(2 * PARTS.index("estimate"), 2 * PARTS.index("estimate") + 2)
        self._mixing[both, both] = self._mixing[both, both].mean()

    def forward(self, cues: Tensor) -> Tensor:
        relu = functional.relu
        cells = relu(self.cells(cues))
        fine = relu(self.gather(cells))
        middle = relu(self.down(fine))
        coarse = relu(self.further(middle))
        coarse = coarse + self.bottom[1](relu(self.bottom[0](coarse)))
        middle = relu(middle + self.middle(middle + self.doubled(coarse)))
        fine = relu(self.spread(fine + self.doubled(self.up(middle))))
        weight = (self._mixing @ self.out.weight).reshape(self.out.shape)
        features = relu(cells + self.widen(fine))
        return functional.conv2d(features, weight, self._mixing @ self.out.bias + self._offsets)
