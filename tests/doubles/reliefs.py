"""A sheet of bumps and dents before an ideal rig, with its true normals."""

import cv2
import numpy as np

from stokeslab.core import RigCalibration, StackInfo, Views

BASELINE_M, DISTANCE_M = 0.04, 0.5


def relief_shot(
    light: str,
    contrast: float,
    period_px: float = 80,
    slope: float = 1.0,
    index: float = 1.5,
    shape: tuple[int, int] = (120, 160),
    seed: int = 0,
    is_regular: bool = True,
) -> tuple[Views, RigCalibration, np.ndarray]:
    """`light` is diffuse, glossy, film or unpolarized. `contrast` is the paint's speckle."""
    random, focal_px = np.random.default_rng(seed), 1.2 * shape[1]
    rows, columns = np.indices(shape, np.float32)
    x, y = (columns - (shape[1] - 1) / 2) / focal_px, ((shape[0] - 1) / 2 - rows) / focal_px
    turn = 2 * np.pi * focal_px / period_px
    height = np.sin(turn * x) * np.sin(turn * y)
    if not is_regular:  # crossing waves of many lengths, on a leaning sheet
        waves = random.uniform((0.5, 0, 0), (1.8, np.pi, 2 * np.pi), (8, 3))
        height = 0.3 * turn * y + sum(
            np.sin(rate * turn * (np.cos(way) * x + np.sin(way) * y) + phase) / (3 * rate)
            for rate, way, phase in waves
        )
    depth_m = DISTANCE_M * np.exp(slope / turn * height)
    points = np.dstack([x, y, -np.ones(shape)]) * depth_m[..., None]
    normals = _unit(np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1)))
    view = _unit(-points)
    outside = (normals * view).sum(-1)
    inside = np.sqrt(1 - (1 - outside**2) / index**2)
    reflected_s = ((outside - index * inside) / (outside + index * inside)) ** 2
    reflected_p = ((index * outside - inside) / (index * outside + inside)) ** 2
    right = _unit(np.cross((0, 1, 0), view))
    axis = np.arctan2((normals * np.cross(view, right)).sum(-1), (normals * right).sum(-1))
    along, across = {
        "diffuse": (1 - reflected_p, 1 - reflected_s),
        "glossy": (0.7 + 2 * reflected_p, 0.7 + 2 * reflected_s),
        "film": (1.0, 0.7),
        "unpolarized": (1.0, 1.0),
    }[light]
    axis = np.full(shape, 0.5) if light == "film" else axis
    speckle = cv2.GaussianBlur(random.normal(size=shape), (0, 0), 1.2)
    paint_dn = 900 * np.exp(contrast * speckle / speckle.std())
    disparity, images = (focal_px * BASELINE_M / depth_m).astype(np.float32), []
    for baselines, analyzer in ((-1, 0.0), (0, None), (1, np.pi / 4)):
        passed = np.cos(axis - (analyzer or 0)) ** 2
        seen = along + across if analyzer is None else along * passed + across * (1 - passed)
        at = columns
        for _ in range(8):
            at = columns + baselines * _read(disparity, at, rows)
        counts = _read((paint_dn * seen).astype(np.float32), at, rows)
        images.append(counts + random.normal(0, 2, shape))
    views = Views(tuple(images), StackInfo(white_dn=8191))
    return views, RigCalibration.ideal(shape, focal_px, BASELINE_M), normals


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _read(image: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return cv2.remap(image, columns, rows, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)
