"""What the predictor's networks are made of."""

import contextlib
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core import remedies
from ...core.errors import InputError
from ...reconstruction.predictor.stages import LIGHT_FLOOR, MEAN_LIGHT


class Backbone(nn.Module):
    """Stage I: a frozen part, whose results are cached, and the part that learns from them."""

    output_px: int
    """The side of what `forward` gives."""

    def encode(self, light: Tensor) -> list[Tensor]:
        """The frozen part, for (batch, 3, side, side) balanced light."""
        raise NotImplementedError

    def forward(self, *encoded: Tensor) -> Tensor:
        """(batch, 3, output_px, output_px): DoLP, and a vector at twice the AoLP."""
        raise NotImplementedError

    def with_own_loss(self, *encoded: Tensor) -> tuple[Tensor, Tensor | float]:
        """What `forward` gives in training, and the loss that the backbone adds to the task's."""
        return self(*encoded), 0.0


class MatrixConv(nn.Module):
    """A convolution whose weights are one matrix, which is the shape that SOAP preconditions."""

    def __init__(
        self, inputs: int, outputs: int, side: int = 3, stride: int = 1, dilation: int = 1,
        gain: float = 1.0,
    ) -> None:  # fmt: skip
        super().__init__()
        fan_in = inputs * side * side
        self.weight = nn.Parameter(torch.randn(outputs, fan_in) * (gain * fan_in**-0.5))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self._shape = outputs, side, side, inputs
        self._geometry = stride, dilation * (side // 2), dilation

    def forward(self, planes: Tensor) -> Tensor:
        kernel = self.weight.view(self._shape).permute(0, 3, 1, 2)
        return functional.conv2d(planes, kernel, self.bias, *self._geometry)


class ResidualConv(MatrixConv):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__(width, width, dilation=dilation, gain=0.5)

    def forward(self, planes: Tensor) -> Tensor:
        return planes + super().forward(functional.relu(planes))


def log_light(light: Tensor) -> Tensor:
    return torch.log((light + LIGHT_FLOOR) / MEAN_LIGHT)


def as_photograph(light: Tensor) -> Tensor:
    """Balanced light from 0 to 1 under a tone curve, as pretrained models know pictures."""
    return light.clamp(0, 1) ** (1 / 2.2)


def enlarged(planes: Tensor, side_px: int) -> Tensor:
    return functional.interpolate(planes, (side_px, side_px), mode="bilinear")


def require_multiple(size_px: int, step_px: int) -> None:
    if size_px % step_px:
        raise InputError(
            f"The size {size_px} px does not suit this backbone.", f"Use a multiple of {step_px}."
        )


@contextlib.contextmanager
def loading(model: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"The model {model} cannot be loaded ({str(error).strip().splitlines()[0]}).",
            f"Check its name, and connect to the internet once. {remedies.GIVE_MODEL}",
        ) from error
