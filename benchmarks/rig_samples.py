"""Other people's views for the rig, from ../shared."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from stokeslab.core import RigCalibration, StackInfo, Views

SHARED = Path(__file__).parents[2] / "shared"
CONES = SHARED / "data/real/middlebury-cones"
RENDERED = [
    SHARED / "data/rendered" / name for name in ("scene-1.npz", "scene-2.npz", "scene-3.npz")
]
SCORER = SHARED / "tools/score_rig.py"


def _rectified(
    images: list[np.ndarray], white_dn: float, *lens: float
) -> tuple[Views, RigCalibration]:
    views = Views(tuple(images), StackInfo(white_dn=white_dn))
    return views, RigCalibration.ideal(images[0].shape, *lens)


def rendered_scenes(
    paths: list[Path] = RENDERED,
) -> Iterator[tuple[dict, Views, RigCalibration, Callable]]:
    """Each with the function that scores it: AoLP error, DoLP error and DoLP PSNR."""
    sys.path.append(str(SCORER.parent))
    from score_rig import score

    for path in paths:
        scene = dict(np.load(path))
        images = [scene[role] for role in ("left", "middle", "right")]
        lens = float(scene["focal_px"]), float(scene["baseline_m"])
        yield scene, *_rectified(images, 4095, *lens), score


def cones_views() -> tuple[Views, RigCalibration]:
    left, middle, right = (cv2.imread(str(CONES / f"im{n}.ppm"))[..., ::-1] for n in (2, 4, 6))
    return _rectified([left / 2, middle, right / 2], 255, 500, 0.04)
