"""A sweep that goes wrong: what each fault does to the light of each frame."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...core.capture import Faults
from .scene import FOCAL_PER_SIDE, Scene
from .sensor import Disturbance


@dataclass(frozen=True)
class FrameConditions:
    scene: Scene
    polarizer_deg: float
    lamp: float
    disturbance: Disturbance
    repeats_last_frame: bool = False


def _part_moved(light: np.ndarray, spot: np.ndarray, step_px: np.ndarray) -> np.ndarray:
    """An image has no balls, so a disc of it moves. `spot` is in shares of the scene's side."""
    height, width = light.shape[1:3]
    side_px = min(height, width)
    x, y = np.array([width, height]) / 2 + (spot - 0.5) * side_px
    rows, columns = np.ogrid[:height, :width]
    disc = np.hypot(columns - x, rows - y) < 0.12 * side_px
    step, how = np.column_stack([np.eye(2), step_px]), (cv2.INTER_LINEAR, cv2.BORDER_REFLECT)
    moved = np.stack([cv2.warpAffine(part, step, (width, height), None, *how) for part in light])
    return np.where(disc[..., None], moved, light)


class FaultScript:
    """The faults of one sweep. Their places and times, in frames, are drawn from `seed`."""

    def __init__(self, faults: Faults, scene: Scene, size_px: int, seed: int) -> None:
        random = np.random.default_rng((seed, 6))
        self._faults, self._scene, self._random = faults, scene, random
        self._wedge_rad, push_rad, nudge_rad = random.uniform(0, 2 * np.pi, 3)
        self._nudge_px = faults.rgb_shift_px * np.array([np.cos(nudge_rad), np.sin(nudge_rad)])
        self._when = random.uniform(0.2, 0.8)
        self._spot = random.uniform(0.25, 0.75, 2)
        spheres = scene.spheres.copy()
        self.moved_ball = int(random.integers(max(len(spheres), 1)))
        ball = spheres[self.moved_ball : self.moved_ball + 1]  # a scene may have none
        step_m = faults.moved_px * ball[:, 2:3] / (FOCAL_PER_SIDE * size_px)
        ball[:, :2] += step_m * np.array([np.cos(push_rad), np.sin(push_rad)])
        self._later_scene = replace(scene, spheres=spheres) if faults.moved_px else scene
        if faults.moved_px and scene.light is not None:
            step_px = faults.moved_px * np.array([np.cos(push_rad), -np.sin(push_rad)])
            self._later_scene = replace(scene, light=_part_moved(scene.light, self._spot, step_px))
        self._frame, self._frames = 0, 0
        self._shapes = shapes = np.random.default_rng((seed, 8))
        self._settling, self._swings = shapes.uniform(0.15, 0.4), shapes.uniform(1.5, 5)
        self._swing_rad, heading_rad = shapes.uniform(0, 2 * np.pi, 2)
        self._heading = np.array([np.cos(heading_rad), np.sin(heading_rad)])
        self._jerk_times, self._jerk_shares = shapes.uniform(0.1, 0.9, 3), shapes.dirichlet([3] * 3)

    def start(self, frames_done: int, frames: int) -> None:
        """Begin the sweep. Before this the lamp is steady and the scene still, for metering."""
        self._frame, self._frames = frames_done, frames

    def next_frame(self, turned_deg: float, seat_deg: float, fitted: bool) -> FrameConditions:
        """The mount has turned by `turned_deg`, and the polarizer sits in it at `seat_deg`."""
        faults, frame, frames = self._faults, self._frame, self._frames
        self._frame += bool(frames)
        time, event = min(frame / max(frames - 1, 1), 1.1), round(self._when * frames)
        lamp = (1 + faults.drift * time) * (1 + faults.flicker * self._random.normal())
        has_happened = frames > 0 and frame >= event
        settled = np.expm1(-time / self._settling) / np.expm1(-1 / self._settling)
        lamp *= (1 + faults.warm_up * settled) * (1 + faults.lamp_step * has_happened)
        lamp *= 1 + faults.swing * np.sin(2 * np.pi * self._swings * time + self._swing_rad)
        camera_px = self._heading * (faults.creep_px * settled + faults.jolt_px * has_happened)
        camera_px += faults.shake_px * self._shapes.normal(size=2)
        shade = faults.shadow * np.exp(-(((time - self._when) / 0.1) ** 2)) * bool(frames)
        shade += faults.spoiled * (frames > 0 and frame == event)
        polarizer_deg = turned_deg * (1 - faults.slip) + seat_deg
        polarizer_deg -= faults.jerks_deg * self._jerk_shares[self._jerk_times < time].sum()
        wedge_rad = np.radians(polarizer_deg) + self._wedge_rad
        wander_px = faults.wander_px * np.array([np.cos(wedge_rad), -np.sin(wedge_rad)])
        disturbance = Disturbance(
            blur_px=faults.lens_blur_px,
            shift_px=camera_px + (wander_px if fitted else self._nudge_px),
            shade=min(shade, 1),
            shade_at=self._spot,
            roll_px=faults.roll_px * time,
            compression=faults.compression,
            knee=faults.knee,
            bare_share=0 if fitted else 1 - faults.rgb_polarized,
        )
        scene = self._later_scene if has_happened else self._scene
        repeats = frames > 0 and event <= frame < event + faults.repeated_frames
        return FrameConditions(scene, polarizer_deg, max(lamp, 0), disturbance, repeats)
