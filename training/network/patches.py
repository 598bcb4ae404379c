"""Random patches of the training shots."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...export.sets.transforms import mirror
from ...reconstruction.rig.network.features import PLANES, RAY_STEP_PX
from .examples import PARTS, TrainingExample

_LEVEL = PLANES.index("level")
_LEFT, _RIGHT = (
    [index for index, name in enumerate(PLANES) if name.endswith(side)]
    for side in ("_left", "_right")
)


def mirrored(
    planes: np.ndarray, rig: np.ndarray, target: np.ndarray, axis: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A patch as `mirror` gives it: upside down for axis 0, left for right for axis 1.

    Only the feature planes are handled here. The ending of each one's name says how it changes.
    """
    rays, rows = np.split(rig, [18], -1)
    arrays = {"planes": planes, "rays": rays, "analyzer_rows": rows, "network_target": target}
    planes, rays, rows, target = mirror(arrays, upside_down=axis == 0).values()
    odd = "_u", "_x" if axis else "_y"
    planes = planes * np.array([-1 if name.endswith(odd) else 1 for name in PLANES], planes.dtype)
    if axis:
        planes[..., _LEFT + _RIGHT] = planes[..., _RIGHT + _LEFT]
    return planes, np.concatenate([rays, rows], -1), target


def draw_batch(
    examples: Sequence[TrainingExample],
    count: int,
    side_px: int,
    flip_share: float,
    seed: Sequence[int],
) -> tuple[Tensor, Tensor, Tensor]:
    random, patches = np.random.default_rng(seed), []
    for index in random.integers(len(examples), size=count).tolist():
        example = examples[index]
        room = (np.array(example.target.shape[:2]) - side_px) // RAY_STEP_PX
        # Draws past the border are clipped to it, so that its many occlusions are sampled enough.
        reach = side_px // (4 * RAY_STEP_PX)
        top, left = random.integers(-reach, room + reach + 1).clip(0, room) * RAY_STEP_PX
        patches.append(example.window(top, left, side_px))
    planes, rig, target = (
        np.stack([getattr(patch, part) for patch in patches], dtype=np.float32) for part in PARTS
    )
    may_flip = np.array([[patch.may_flip] for patch in patches])
    for index, axis in np.argwhere((random.random((count, 2)) < flip_share) & may_flip).tolist():
        patch = planes[index], rig[index], target[index]
        planes[index], rig[index], target[index] = mirrored(*patch, axis)
    # Jitter brightness and colour, so that the network cannot memorize a scene by them.
    shifts = random.normal(0, 0.2, (count, 1, 1, 3)).astype(np.float32)
    planes[..., _LEVEL : _LEVEL + 3] += shifts
    return torch.from_numpy(planes), torch.from_numpy(rig), torch.from_numpy(target)
