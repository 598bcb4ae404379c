"""Running trained weights with ONNX Runtime, a tile at a time."""

import functools
import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ....core import remedies
from ....core.control import NO_CONTROL, RunControl
from ....core.errors import InputError
from ....core.model import Model
from ...onnx_sessions import PREDICTOR_KEY, RIG_KEY, run_and_release, session_of
from .features import FEATURES_VERSION, RAY_STEP_PX, FeaturePlanes

SHIPPED = Path(__file__).with_name("weights.onnx")
SHIPPED_DETAIL = SHIPPED.with_name("detail.onnx")
GRID_PX = 32
"""Tiles start and end on the network's coarsest grid, so that its windows fall alike in all."""
HALO_PX = 96
"""The network's reach: no output depends on inputs further from its cell of that grid."""
TILE_PX = 864
MAX_WEIGHTS_BYTES = 500e6
FAMILIAR_DEG = 10.0


class WeightsInfo(Model):
    """The metadata stored in a weights file."""

    features_version: int = FEATURES_VERSION
    software_version: str
    width: int
    steps: int
    analyzers_deg: tuple[tuple[int, int], ...]
    """The analyzer angles, left and right, that the weights were trained with."""


def in_tiles(
    features: FeaturePlanes,
    run: Callable[[np.ndarray, np.ndarray], np.ndarray],
    tile_px: int = TILE_PX,
) -> np.ndarray:
    """Apply `run(planes, rig)` to overlapping tiles, each a batch of one; gives (3, h, w)."""
    height, width = features.planes.shape[:2]
    result = np.empty((3, height, width), np.float32)
    for top in range(0, height, tile_px):
        for left in range(0, width, tile_px):
            (y0, y1), (x0, x1) = (
                (max(start - HALO_PX, 0), min(start + tile_px + HALO_PX, size + -size % GRID_PX))
                for start, size in ((top, height), (left, width))
            )
            inputs = []
            for image, step in ((features.planes, 1), (features.rig, RAY_STEP_PX)):
                part = image[y0 // step : y1 // step, x0 // step : x1 // step]
                lacking = (y1 - y0) // step - part.shape[0], (x1 - x0) // step - part.shape[1]
                part = np.pad(part, [(0, lacking[0]), (0, lacking[1]), (0, 0)], "edge")
                inputs.append(part[None].astype(np.float32, copy=False))
            core = result[:, top : top + tile_px, left : left + tile_px]
            core[:] = run(*inputs)[:, top - y0 :, left - x0 :][:, : len(core[0]), : core.shape[2]]
    return result


class Weights:
    """A trained network. Any thread may use it."""

    def __init__(self, path: Path, content: bytes) -> None:
        try:
            self._session = session_of(content, pooled=True)
            record = self._session.get_modelmeta().custom_metadata_map[RIG_KEY]
            self.about = WeightsInfo.model_validate_json(record)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            if PREDICTOR_KEY.encode() in content:
                cause = f"{path} holds a predictor for one RGB image, not the rig's network."
                raise InputError(cause, "Give weights that were trained on shots.") from error
            cause = f"{path} does not hold weights of stokeslab."
            raise InputError(cause, remedies.GIVE_NETWORK) from error
        if self.about.features_version != FEATURES_VERSION:
            raise InputError(
                f"{path} was trained by stokeslab {self.about.software_version}, on other inputs.",
                "Train it again with this version.",
            )
        self.path, self.is_shipped = path, content == SHIPPED.read_bytes()
        self.name = "shipped" if path == SHIPPED else path.name
        self.name += f", SHA-256 {hashlib.sha256(content).hexdigest()[:12]}"

    def was_trained_for(self, analyzers_deg: Sequence[float]) -> bool:
        apart_deg = (np.subtract(self.about.analyzers_deg, analyzers_deg) + 90) % 180 - 90
        return bool((np.abs(apart_deg).max(1) <= FAMILIAR_DEG).any())

    def predict(
        self, features: FeaturePlanes, control: RunControl = NO_CONTROL, tile_px: int = TILE_PX
    ) -> np.ndarray:
        """(3, h, w): q, u and the confidence."""

        def run(planes: np.ndarray, rig: np.ndarray) -> np.ndarray:
            control.check()
            return run_and_release(self._session, {"planes": planes, "rig": rig})

        predicted = in_tiles(features, run, tile_px)
        if not np.isfinite(predicted).all():
            raise InputError(f"{self.path} gives values that are not numbers.", "Train it again.")
        return predicted


def load_weights(path: str | os.PathLike[str] | None = None) -> Weights:
    """Load a lab's own weights from `path`, or by default the shipped ones."""
    path = SHIPPED if path is None else Path(path)
    try:
        if path.stat().st_size > MAX_WEIGHTS_BYTES:
            raise InputError(f"{path} is too large to be weights.", remedies.GIVE_NETWORK)
        return _loaded(path, path.read_bytes())
    except OSError as error:
        cause = f"{path} cannot be read ({error.strerror})."
        raise InputError(cause, remedies.GIVE_NETWORK) from error


_loaded = functools.lru_cache(2)(Weights)


def load_detail_weights() -> Any:
    """The detail network's session, single-threaded because each tile has a thread already."""
    return session_of(SHIPPED_DETAIL.read_bytes(), threads=1, pooled=True)
