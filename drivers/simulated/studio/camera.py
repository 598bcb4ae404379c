"""Rendering a studio through a pinhole. Shading is slow, so it is interpolated where smooth."""

from typing import Any

import cv2
import numpy as np

from ..tracer import Vector
from .layout import BOX, FILM, METAL, PLASTIC, TEXTURE_PX, Studio
from .shading import VALUES, lighting, reflectances, shade, trace_in_image
from .shapes import FAR_M, compiled, cross, dot, local, meet, mix, normal_at, row_of, unit

COARSEST = 8
"""Samples between the points that are always shaded; there are 2 × 2 samples to a pixel."""
_WRAP = TEXTURE_PX - 1
_TENT = np.array([1, 3, 3, 1], np.float32) / 8


@compiled
def _paint(thing: Any, patterns: np.ndarray, point: Vector, face: int) -> Vector:
    x, y, z = local(thing, point)
    if thing.shape == BOX:
        x, y = (z, y) if face < 2 else (x, z) if face < 4 else (x, y)
    else:
        x = np.arctan2(z, x) * thing.half[0]
    x, y, share = x / thing.texel_m + 1e5, y / thing.texel_m + 1e5, 0.0
    for j in range(int(y), int(y) + 2):
        for i in range(int(x), int(x) + 2):
            weight = (1 - abs(x - i)) * (1 - abs(y - j))
            share += weight * patterns[thing.pattern, j & _WRAP, i & _WRAP]
    return mix(row_of(thing.colours, 0), 1 - share, row_of(thing.colours, 1), share)


@compiled
def _interpolate(
    shading: np.ndarray, faces: np.ndarray, normals: np.ndarray, y: int, x: int, step: int
) -> bool:
    """Interpolate shading from the next coarser grid; False if its samples disagree."""
    dy, dx, count, low, high = y & step, x & step, 0, 1e9, 0.0
    normal = normals[y, x, 0], normals[y, x, 1], normals[y, x, 2]
    own = shading[y, x]
    own[:] = 0
    for down in range(1 + (dy > 0)):
        for across in range(1 + (dx > 0)):
            j, i = y + dy * (2 * down - 1), x + dx * (2 * across - 1)
            other = normals[j, i, 0], normals[j, i, 1], normals[j, i, 2]
            if faces[j, i] != faces[y, x] or dot(normal, other) < 0.997:
                if step > 2 or faces[j, i] == faces[y, x]:
                    return False
                continue
            count += 1
            level = 0.2 * shading[j, i, 1] + shading[j, i, 4] + shading[j, i, 7]
            low, high = min(low, level), max(high, level)
            for value in range(VALUES):
                own[value] += shading[j, i, value]
    share = np.float32(1 / max(count, 1))
    for value in range(VALUES):
        own[value] *= share
    return count > 0 and (step == 1 or high < 1.15 * low)


@compiled
def _render(scene: Any, lit: Any, pose: Any, rays: np.ndarray, samples: Any) -> None:
    """For (h, 3, w) unit rays, fill the (h, w, ...) arrays of `samples`."""
    (things, patterns, sky), (eye, upward) = scene, pose
    reach, hits, faces, normals, shading, light = samples
    height, width = hits.shape
    for y in range(height):
        meet(things, eye, rays[y], reach[y], hits[y])
    for step in (COARSEST, 4, 2, 1):
        for y in range(0, height, step):
            for x in range(0, width, step):
                if step < COARSEST and not (y | x) & step:
                    continue
                if hits[y, x] < 0:
                    for value in range(6):
                        light[y, x, value] = sky[0, value % 3] / 2
                    continue
                thing = things[hits[y, x]]
                view = -float(rays[y, 0, x]), -float(rays[y, 1, x]), -float(rays[y, 2, x])
                point = mix(eye, 1.0, view, -reach[y, x])
                normal, face = normal_at(thing, point)
                faces[y, x] = 6 * hits[y, x] + face
                normals[y, x, 0], normals[y, x, 1], normals[y, x, 2] = normal
                right = unit(cross(view, upward))
                up = cross(right, view)
                if step == COARSEST or not _interpolate(shading, faces, normals, y, x, step):
                    shade(things, lit, thing, point, normal, (view, right, up), shading[y, x])
                for value in range(9):
                    light[y, x, value] = shading[y, x, 3 + value]
                if thing.material == METAL:
                    continue
                axis, first, second = normal, 0.5, 0.5
                if thing.material == PLASTIC:
                    across, within = reflectances(abs(dot(normal, view)), thing.index[0], 0.0)
                    first, second = (1 - within) / 2, (1 - across) / 2
                elif thing.material == FILM:
                    axis = mix(right, np.cos(thing.film[1]), up, np.sin(thing.film[1]))
                    first, second = (1 + thing.film[0]) / 2, (1 - thing.film[0]) / 2
                xx, yy, xy = trace_in_image(axis, right, up)
                paint = _paint(thing, patterns, point, face)
                for colour in range(3):
                    body = paint[colour] * shading[y, x, colour]
                    light[y, x, colour] += body * (first * xx + second * yy)
                    light[y, x, 3 + colour] += body * (first * yy + second * xx)
                    light[y, x, 6 + colour] += body * (first - second) * xy


def photograph(
    studio: Studio, eye: np.ndarray, axes: np.ndarray, shape: tuple[int, int], focal_px: float
) -> np.ndarray:
    """Render (3, H, W, 3) float32 Jxx, Jyy, Jxy in R, G, B, with a tent filter of 1 px radius."""
    rows, columns = (np.arange(-(-(2 * side + 1) // COARSEST) * COARSEST + 1) for side in shape)
    # The grid is sheared, so that edges near the axes get four levels rather than two.
    xs = (columns - 0.5 - shape[1] + (rows[:, None] % 2 - 0.5) / 2) / (2 * focal_px)
    ys = (shape[0] + 0.5 - rows[:, None] + (columns % 2 - 0.5) / 2) / (2 * focal_px)
    xs, ys = xs.astype(np.float32), ys.astype(np.float32)
    ahead = 1 / np.sqrt(xs * xs + ys * ys + 1)
    rays = axes.T.astype(np.float32) @ np.stack([xs * ahead, ys * ahead, ahead], 1)
    scene = studio.things, studio.patterns, studio.sky
    hits, faces = np.full((2, *xs.shape), -1, np.int32)
    normals, shading, light = (np.zeros((*xs.shape, n), np.float32) for n in (3, VALUES, 9))
    samples = np.full(xs.shape, FAR_M), hits, faces, normals, shading, light
    _render(scene, lighting(studio), (tuple(eye), tuple(axes[1])), rays, samples)
    parts = (np.ascontiguousarray(light[..., first : first + 3]) for first in (0, 3, 6))
    filtered = [cv2.sepFilter2D(part, -1, _TENT, _TENT, anchor=(0, 0)) for part in parts]
    return np.stack([part[: 2 * shape[0] : 2, : 2 * shape[1] : 2] for part in filtered])
