"""Rendered shots with their true normals, which come from the scenes' geometry alone."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rig_samples import SCORER, rendered_scenes

from stokeslab.core import RigCalibration, Views
from stokeslab.drivers.simulated.studio.camera import photograph
from stokeslab.drivers.simulated.studio.layout import FILM, MATTE, Studio
from stokeslab.drivers.simulated.studio.shapes import FAR_M, meet, normal_at
from stokeslab.training.scenes.shots import studio_shot

Scene = tuple[Views, RigCalibration, np.ndarray]
"""A shot, and its (H, W, 3) true normals, which are 0 on the sky."""


def matte(studio: Studio) -> None:
    """Nothing polarizes."""
    studio.things["material"] = MATTE


def filmed(studio: Studio) -> None:
    """Every surface is a film or a screen, polarized at an angle that says nothing of its shape."""
    studio.things["material"] = FILM


def speckled(studio: Studio) -> None:
    """Every surface has a strong, fine texture, on which stereo does best."""
    studio.patterns[:] = np.random.default_rng(0).random(studio.patterns.shape[1:])
    studio.things["colours"] = np.array([0.05, 0.6])[:, None]
    studio.things["texel_m"] = 0.006


def lamplit(studio: Studio) -> None:
    """Pale things under lamps alone, so that most of the polarization is diffuse."""
    studio.sky[:] = 0.02
    studio.things["colours"] = 0.8 * studio.things["colours"] ** 0.3


def tabletop(seed: int, *changes: Callable[[Studio], None], width_px: int = 480) -> Scene:
    """A random tabletop by our own tracer, after these changes to it."""
    poses = []

    def photographer(studio: Studio, *pose: Any) -> np.ndarray:
        for change in () if poses else changes:
            change(studio)
        poses.append((studio, *pose))
        return photograph(studio, *pose)

    shot = studio_shot(seed, width_px, photographer=photographer)
    return shot.views, shot.calibration, _traced_normals(*poses[1])


def _traced_normals(
    studio: Studio, eye: np.ndarray, axes: np.ndarray, shape: tuple[int, int], focal_px: float
) -> np.ndarray:
    down, right = (np.indices(shape).reshape(2, -1) - (np.array(shape)[:, None] - 1) / 2) / focal_px
    rays = axes.T @ np.stack([right, -down, np.ones_like(down)])
    rays = (rays / np.linalg.norm(rays, axis=0)).astype(np.float32)
    reach, hits = np.full(len(down), FAR_M), np.empty(len(down), np.int32)
    meet(studio.things, tuple(eye), rays, reach, hits)
    points, normals = eye + (rays * reach).T, np.zeros((len(down), 3))
    for number, thing in enumerate(studio.things):
        for at in np.flatnonzero(hits == number):
            normals[at] = normal_at(thing, tuple(points[at].tolist()))[0]
    return (normals @ axes.T * (1, 1, -1)).reshape(*shape, 3).astype(np.float32)


def mitsuba_scenes(paths: list[Path]) -> Iterator[Scene]:
    """Scenes of render_rig_scenes.py. Their depth is too coarse for normals, so each is rebuilt."""
    import mitsuba as mi

    mi.set_variant("scalar_rgb")
    sys.path.append(str(SCORER.parent))
    from render_rig_scenes import build_scene

    for path, (stored, views, calibration, _) in zip(paths, rendered_scenes(paths), strict=True):
        random = np.random.default_rng(int(path.stem.removeprefix("scene-")))
        scene, (height, width) = build_scene(random), stored["depth_m"].shape
        field_deg, _ = random.uniform(38, 50), random.uniform(0.036, 0.044)
        eye = random.uniform((-0.3, 0.3, 0.9), (0.3, 0.65, 1.2)).tolist()
        pose = mi.ScalarTransform4f().look_at(eye, [0, 0.08, 0], [random.uniform(-0.2, 0.2), 1, 0])
        sensor = mi.load_dict(
            {
                "type": "perspective",
                "fov": field_deg,
                "to_world": pose,
                "film": {"type": "hdrfilm", "width": width, "height": height},
            }
        )
        axes = np.array(pose.matrix)[:3, :3] * (-1, 1, -1)
        normals, points = np.zeros((2, height, width, 3), np.float32)
        for y, x in np.ndindex(height, width):
            ray, _ = sensor.sample_ray(0, 0.5, [(x + 0.5) / width, (y + 0.5) / height], [0.5, 0.5])
            if (hit := scene.ray_intersect(ray)).is_valid():
                normals[y, x], points[y, x] = hit.n, hit.p
        seen = np.isfinite(stored["depth_m"])
        off_m = ((eye - points) @ axes[:, 2] - stored["depth_m"])[seen]
        assert np.percentile(np.abs(off_m), 99) < 0.002, "another scene was built"
        yield views, calibration, (normals @ axes).astype(np.float32)
