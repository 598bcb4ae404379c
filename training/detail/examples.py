"""The detail network's training examples: whole shots, with their true contrasts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...core.control import NO_CONTROL
from ...drivers.simulated.studio.layout import log_uniform
from ...reconstruction.polarization import sum_channels
from ...reconstruction.rig.detail.bands import cut_tile
from ...reconstruction.rig.detail.full_size import WarpedShot
from ...reconstruction.rig.estimate import Estimate
from ...reconstruction.rig.network.cues import PARTS, DetailInputs
from ...reconstruction.rig.network.inference import Weights
from ...reconstruction.rig.shot import Reconstruction
from ..network.loss import HALF_CONFIDENCE_ERROR
from ..scenes.fields import make_films
from ..scenes.patterns import clouds
from ..scenes.readout import ShotWithTruth
from ..scenes.shots import field_shape, make_scene, staged_shot
from ..scenes.staging import stage

ESTIMATE = PARTS.index("estimate")
FILMS_PER_THOUSAND = 200
MISTAKEN_SHARE = 0.4
POLARIZED_DOLP = 0.04
MIN_ERROR = 0.004
"""The floor of the estimate's error, by which each scene's loss is normalized."""


class DetailExample(NamedTuple):
    """One shot as float16 (rows of cells, columns, channels). `parts` and `target` hold a cell's
    four pixels on an axis before the channels."""

    cues: np.ndarray
    parts: np.ndarray
    target: np.ndarray
    """The sides' true contrasts, and where they hold."""
    weights: np.ndarray
    """The weights of the AoLP and DoLP losses, which make all scenes count alike."""


def scene_for(seed: int) -> tuple[ShotWithTruth, int]:
    """A generated shot and its binning factor. Most are those of `make_scene`."""
    if seed % 1000 >= 1000 - FILMS_PER_THOUSAND:
        random, factor = np.random.default_rng((seed, 14)), (1, 1, 2, 4, 5, 5)[seed % 6]
        return stage(make_films(random, field_shape(384)), random, wide_share=0), factor
    if seed % 4 < 2:
        return make_scene(seed), 1
    if seed % 8 == 3:
        return make_scene(seed), 2 + seed // 8 % 2
    factor = (2, 3, 4, 4, 5, 5)[seed // 4 % 6]
    return staged_shot(seed, 448, factor), factor


def example_for(seed: int, weights: Weights) -> DetailExample:
    shot, factor = scene_for(seed)
    work = Reconstruction(shot.views, shot.calibration, min_factor=factor)
    s0, s1, s2 = sum_channels(shot.truth.stokes)
    estimate = work.run_network(weights)
    plant_mistake(estimate, np.random.default_rng((seed, 13)))
    return example_of(work, estimate, np.stack([s1, s2]) / np.maximum(s0, 1), shot.truth.valid)


def plant_mistake(estimate: Estimate, random: np.random.Generator) -> None:
    """Spoil the first network's correction, so that the detail network learns to overrule it.

    On new scenes it takes some true polarization for glare, but seldom on its training scenes.
    """
    learned = estimate.learned
    assert learned is not None
    if estimate.geometry.converging_px > 1 or random.random() > MISTAKEN_SHARE:
        return
    patches = clouds(random, learned.shape[:2], log_uniform(random, 10, 60))
    lost = (patches - random.uniform(0, 0.8)).clip(0, 1.5) * random.uniform(0.15, 0.45)
    mistakes = [lost * contrast[..., 0] for contrast in estimate.contrasts]
    learned[..., :2] -= np.dstack(mistakes)
    doubt = (random.uniform(0.3, 1) * np.hypot(*mistakes) / HALF_CONFIDENCE_ERROR) ** 2
    learned[..., 2] /= 1 + doubt * learned[..., 2]


def example_of(
    work: Reconstruction, estimate: Estimate, shares: np.ndarray, valid: np.ndarray
) -> DetailExample:
    """`estimate` holds the first network's correction, and `shares` are the true q and u."""
    rows, columns = (slice(0, side // 8 * 8) for side in valid.shape)
    enlarger, whole = work.enlarger(estimate), work.full_size_planes()
    warped = WarpedShot(enlarger, whole, work.analyzers, "network", 1, NO_CONTROL)
    tile = cut_tile(warped.residuals(), rows, columns)
    inputs = DetailInputs(estimate)
    parts = inputs.parts(tile)
    true = np.tensordot(work.analyzers.rows, shares.clip(-1, 1), 1)[:, rows, columns]
    valid, degree = valid[rows, columns], np.hypot(*true)
    error = np.sqrt(np.mean(((np.hypot(*tile.estimate) - degree) * valid) ** 2) + MIN_ERROR**2)
    polarized = np.mean(valid & (degree > POLARIZED_DOLP))
    return DetailExample(
        np.moveaxis(inputs.cues(tile, parts), 0, -1).astype(np.float16, order="C"),
        _by_cells(parts.reshape(-1, *valid.shape)),
        _by_cells(np.concatenate([true, valid[None]])),
        np.array([1 / (polarized + 0.15), 1 / error], np.float16),
    )


def _by_cells(planes: np.ndarray) -> np.ndarray:
    count, height, width = planes.shape
    cells = planes.reshape(count, height // 2, 2, width // 2, 2).transpose(1, 3, 2, 4, 0)
    return cells.reshape(height // 2, width // 2, 4, count).astype(np.float16, order="C")


def draw_batch(
    examples: Sequence[DetailExample], count: int, side_cells: int, random: np.random.Generator
) -> list[Tensor]:
    """Cues, parts, targets and weights, with two of each cell's pixels."""
    patches, pair = [], slice(0, 4, 3) if random.random() < 0.5 else slice(1, 3)
    for index in random.integers(len(examples), size=count).tolist():
        cues, parts, target, weights = examples[index]
        room = np.array(cues.shape[:2]) - side_cells
        top, left = random.integers(-side_cells // 4, room + side_cells // 4).clip(0, room)
        area = np.s_[top : top + side_cells, left : left + side_cells]
        patches.append((cues[area], parts[area][:, :, pair], target[area][:, :, pair], weights))
    return [torch.from_numpy(np.stack(part)).float() for part in zip(*patches, strict=True)]
