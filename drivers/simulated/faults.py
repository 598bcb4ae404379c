"""A sweep that goes wrong: what each fault does to the light of each frame."""

from dataclasses import dataclass, replace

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
        self.moved_ball = int(random.integers(len(spheres)))
        step_m = faults.moved_px * spheres[self.moved_ball, 2] / (FOCAL_PER_SIDE * size_px)
        spheres[self.moved_ball, :2] += step_m * np.array([np.cos(push_rad), np.sin(push_rad)])
        self._later_scene = replace(scene, spheres=spheres) if faults.moved_px else scene
        self._frame, self._frames = 0, 0

    def start(self, frames_done: int, frames: int) -> None:
        """Begin the sweep. Before this the lamp is steady and the scene still, for metering."""
        self._frame, self._frames = frames_done, frames

    def next_frame(self, turned_deg: float, fitted: bool) -> FrameConditions:
        faults, frame, frames = self._faults, self._frame, self._frames
        self._frame += bool(frames)
        time, event = min(frame / max(frames - 1, 1), 1.1), round(self._when * frames)
        lamp = (1 + faults.drift * time) * (1 + faults.flicker * self._random.normal())
        shade = faults.shadow * np.exp(-(((time - self._when) / 0.1) ** 2)) * bool(frames)
        shade += faults.spoiled * (frames > 0 and frame == event)
        polarizer_deg = turned_deg * (1 - faults.slip)
        wedge_rad = np.radians(polarizer_deg) + self._wedge_rad
        wander_px = faults.wander_px * np.array([np.cos(wedge_rad), -np.sin(wedge_rad)])
        disturbance = Disturbance(
            blur_px=faults.lens_blur_px,
            shift_px=wander_px if fitted else self._nudge_px,
            shade=min(shade, 1),
            shade_at=self._spot,
            compression=faults.compression,
            bare_share=0 if fitted else 1 - faults.rgb_polarized,
        )
        scene = self._later_scene if frames and frame >= event else self._scene
        repeats = frames > 0 and event <= frame < event + faults.repeated_frames
        return FrameConditions(scene, polarizer_deg, max(lamp, 0), disturbance, repeats)
