"""Random patches of the training shots."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..reconstruction.rig.network.evidence import RAY_STEP_PX
from ..reconstruction.rig.network.features import PLANES
from .examples import PARTS, Example

Tensors = tuple[Tensor, Tensor, Tensor]
_LEVEL = PLANES.index("level")
_LEFT, _RIGHT = (
    [index for index, name in enumerate(PLANES) if name.endswith(side)]
    for side in ("_left", "_right")
)


def mirrored(planes: Tensor, rig: Tensor, target: Tensor, axis: int) -> Tensors:
    """The mirrored scene through the mirrored rig: upside down for 0, left for right for 1.

    Angles change sign, so u does, and an analyzer at 45° comes to lie at 135°. Sideways, the left
    and the right camera change places too.
    """
    odd = "_u", "_x" if axis else "_y"
    signs = torch.tensor([-1.0 if name.endswith(odd) else 1.0 for name in PLANES])
    planes, direction = planes.flip(axis).mul_(signs), torch.tensor([1.0, -1, 1])
    target = target.flip(axis) * direction
    rays, rows = rig.flip(axis).split([18, 4], -1)
    rays, rows = rays.unflatten(-1, (3, 2, 3)), rows.unflatten(-1, (2, 2)) * direction[:2]
    if axis:
        planes[..., _LEFT + _RIGHT] = planes[..., _RIGHT + _LEFT]
        rays, rows, direction = rays.flip(-3), rows.flip(-2), torch.tensor([-1.0, 1, 1])
    rays = rays * torch.stack([direction, -direction])  # a moment turns as an axis does
    return planes, torch.cat([rays.flatten(-3), rows.flatten(-2)], -1), target


def draw_batch(
    examples: Sequence[Example], count: int, side_px: int, flip_share: float, seed: Sequence[int]
) -> Tensors:
    random, patches = np.random.default_rng(seed), []
    for index in random.integers(len(examples), size=count).tolist():
        example = examples[index]
        room = (np.array(example.target.shape[:2]) - side_px) // RAY_STEP_PX
        # Drawing past the borders gives them their share: much there is seen from one side only.
        reach = side_px // (4 * RAY_STEP_PX)
        top, left = random.integers(-reach, room + reach + 1).clip(0, room) * RAY_STEP_PX
        patches.append(example.window(top, left, side_px))
    planes, rig, target = (
        torch.from_numpy(np.stack([getattr(patch, part) for patch in patches])).float()
        for part in PARTS
    )
    may_flip = np.array([[patch.may_flip] for patch in patches])
    for index, axis in np.argwhere((random.random((count, 2)) < flip_share) & may_flip).tolist():
        planes[index], rig[index], target[index] = mirrored(
            planes[index], rig[index], target[index], axis
        )
    # Other paint and another exposure, so that a scene cannot be known by them.
    shifts = random.normal(0, 0.2, (count, 1, 1, 3)).astype(np.float32)
    planes[..., _LEVEL : _LEVEL + 3] += torch.from_numpy(shifts)
    return planes, rig, target
