"""A lab's own sweeps, staged as shots of a rig: real polarization, with made-up parallax."""

import functools
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ...core.errors import InputError
from ...drivers.simulated.studio.layout import log_uniform
from ...export.jobs.captures import gather_captures, maps_for
from ...export.sets.flaws import flaws_among
from ...export.sets.making import DEFAULT_RECIPE
from ...export.sets.splits import Split, group_of, is_unnamed, split_of
from ...storage.capture_reader import Capture
from ...storage.project import Entry
from .fields import StokesField
from .patterns import ImageSize, Random
from .readout import ShotWithTruth
from .shots import STAGED_WIDTH_PX, field_shape
from .staging import stage

SCENES_PER_SWEEP = 2
LARGEST_SCALE = 0.5
"""Crops are shrunk to at most this scale, or they would show the sweep's own mosaic."""


class SweepScenes:
    """Stages the sweeps that an export would take, except those of its test split."""

    def __init__(
        self, sources: Sequence[Path], first_seed: int, count: int | None, width_px: int | None
    ) -> None:
        gathered = gather_captures(sources)
        self.problems = gathered.problems
        sweeps = [entry for entry in gathered.entries if isinstance(entry.capture, Capture)]
        real = [entry for entry in sweeps if not entry.simulated]
        self.sweeps = [entry for entry in real or sweeps if _split_of(entry) != "test"]
        if not self.sweeps:
            raise InputError(
                "There is no sweep to stage.",
                "Give sweeps or their project. Those that are rejected, or whose object an "
                "export holds out for testing, are not taken.",
            )
        self.seeds = range(first_seed, first_seed + (count or SCENES_PER_SWEEP * len(self.sweeps)))
        self._shape = field_shape(width_px or STAGED_WIDTH_PX)
        self._stokes_of = functools.lru_cache(1)(self._read)

    def split(self, seed: int) -> Split:
        return _split_of(self.sweeps[self._index(seed)])

    def shot(self, seed: int) -> ShotWithTruth:
        random = np.random.default_rng((seed, 11))
        stokes = _part(self._stokes_of(self._index(seed)), self._shape, random)
        return stage(StokesField(stokes), random)

    def _index(self, seed: int) -> int:
        return self.seeds.index(seed) * len(self.sweeps) // len(self.seeds)

    def _read(self, index: int) -> np.ndarray:
        entry = self.sweeps[index]
        assert entry.capture
        maps = maps_for(entry.capture)
        if (flaws := flaws_among(maps.info.findings, "stokeslab")) and entry.status != "kept":
            raise InputError(f"{entry.path.name}: {flaws[0].message}", "Keep it, or take it again.")
        return maps.stokes


def _split_of(entry: Entry) -> Split:
    """A sweep's split. Those that name no object may show one scene, so all go to training."""
    assert entry.review
    group = group_of(entry.review.scene.object, entry.review.capture_id)
    if is_unnamed(group):
        return "train"
    return split_of(group, DEFAULT_RECIPE.seed, DEFAULT_RECIPE.shares)


def _part(stokes: np.ndarray, shape: ImageSize, random: Random) -> np.ndarray:
    """A random crop, scaled to the shape."""
    whole = np.array(stokes.shape[1:3])
    least = float(np.max(shape / whole))
    sides = (np.array(shape) / log_uniform(random, least, max(least, LARGEST_SCALE))).astype(int)
    top, left = random.integers(whole - sides + 1)
    method = cv2.INTER_AREA if least < 1 else cv2.INTER_LINEAR
    crop = stokes[:, top : top + sides[0], left : left + sides[1]]
    return np.stack([cv2.resize(plane, shape[::-1], interpolation=method) for plane in crop])
