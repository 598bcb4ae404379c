"""Are the symptoms of other labs' stacks named, and healthy stacks left alone?

The stacks are photographs from scikit-image with planted polarization, of 3 to 36 angles, 8 to 16
bits, grey and colour. Seeds below 2000 guided the thresholds.
Arguments: stacks of each kind, first seed.
"""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np
from report import finish, report
from scipy import ndimage
from skimage import data

from stokeslab.core import Maps, StackInfo
from stokeslab.reconstruction import fit_stack

PHOTOGRAPHS = "astronaut", "camera", "coffee", "chelsea", "rocket", "coins", "brick", "moon"
COUNTS = 3, 4, 4, 6, 12, 4, 36, 3, 8
MARGIN_PX = 24


@functools.cache
def photograph(name: str) -> np.ndarray:
    return (np.atleast_3d(getattr(data, name)()) / np.float32(255)) ** 2.2


@dataclass
class Frames:
    frames: np.ndarray
    info: StackInfo
    frame_shape: tuple[int, ...] = field(init=False)

    def __post_init__(self) -> None:
        self.frame_shape = self.frames.shape[1:]

    def read_frame(self, index: int) -> np.ndarray:
        return self.frames[index]


class Scene:
    """Light as a share of white. Its polarization is even, smooth, or follows the objects."""

    def __init__(self, seed: int, least_angles: int = 3) -> None:
        self.random = random = np.random.default_rng(seed)
        count = max(COUNTS[seed % len(COUNTS)], least_angles)
        self.angles_deg: np.ndarray = np.arange(count) * 180 / count
        self.white_dn = int(random.choice([255, 4095, 4095, 65535]))
        size = random.integers(120, 300 if count < 12 else 180, 2) + 2 * MARGIN_PX
        name = PHOTOGRAPHS[seed % len(PHOTOGRAPHS)]
        picture = np.atleast_3d(cv2.resize(photograph(name), size.tolist(), None, 0, 0, 3))
        picture = picture if random.random() < 0.5 else picture.mean(2, keepdims=True)
        self.s0 = ndimage.gaussian_filter(picture / picture.max() + 0.01, (0.6, 0.6, 0))
        waves = ndimage.gaussian_filter(random.normal(size=(3, *picture.shape[:2])), (0, 15, 15))
        waves /= waves.std()
        self.dolp, self.aolp = random.uniform(0.1, 0.7), random.uniform(0, np.pi)
        if (kind := random.integers(3)) == 1:
            self.dolp, self.aolp = self.dolp / (1 + np.exp(-waves[0])), self.aolp + waves[1]
        elif kind == 2:  # dark surfaces polarize most, and each object in its own direction
            grey = ndimage.gaussian_filter(self.s0.mean(2), 1)
            self.dolp = self.dolp / (1 + grey / np.median(grey)) * 1.3
            self.aolp = self.aolp + ndimage.gaussian_filter(1.0 * (waves[2] > 0), 0.8)

    def light(self, angles_deg: np.ndarray | None = None, retarder: bool = False) -> np.ndarray:
        """(N, H, W, C) behind a polarizer, or behind a quarter-wave `retarder` and a fixed one."""
        turned = np.radians(self.angles_deg if angles_deg is None else angles_deg)[:, None, None]
        passed = np.cos(turned - self.aolp) ** 2
        if retarder:  # Jones: the light is elliptical, and the analyzer lies at 0°
            x, y = np.cos(turned - self.aolp), -np.sin(turned - self.aolp)
            fast, slow = 0.92 * x - 0.39j * y, 0.92 * y + 0.39j * x
            passed = np.abs(fast * np.cos(turned) - 1j * slow * np.sin(turned)) ** 2
        share = self.dolp * passed + (1 - self.dolp) / 2
        return 0.9 * self.s0 * share[..., None].astype(np.float32)

    def exposed(self, light: np.ndarray) -> np.ndarray:
        """With the noise of a sensor that holds 10,000 electrons."""
        light = light[:, MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX].clip(0)
        return (
            light + self.random.standard_normal(light.shape, "f4") * np.sqrt(light * 1e4 + 9) / 1e4
        )

    def fitted(self, values: np.ndarray) -> Maps:
        counts = (values * self.white_dn).round().clip(0, self.white_dn)
        counts = counts.astype(np.uint8 if self.white_dn == 255 else np.uint16)
        white_dn = 255 if self.white_dn == 255 else None  # as the readers leave it
        info = StackInfo(angles_deg=tuple(self.angles_deg), white_dn=white_dn)
        return fit_stack(Frames(counts[..., 0] if counts.shape[3] == 1 else counts, info))


def warnings(maps: Maps) -> set[str]:
    found = {finding.code for finding in maps.info.findings if finding.severity != "note"}
    return found - {"darkness"}  # some photographs are mostly dark, which is true


def healthy(scene: Scene) -> tuple[bool, Maps]:
    maps = scene.fitted(scene.exposed(scene.light()))
    is_whole = "movement_px" not in (maps.info.corrections or {})
    return is_whole and not warnings(maps), maps


def plateau(scene: Scene) -> tuple[bool, Maps]:
    values = scene.exposed(scene.light())
    ceilings = np.quantile(values.max(0), scene.random.uniform(0.85, 0.98), (0, 1))
    maps = scene.fitted(np.minimum(values, ceilings))
    clips = (values >= ceilings).any((0, 3))
    is_refitted = "clipped_values_refitted" in (maps.info.corrections or {})
    is_masked = is_refitted or not maps.valid[clips].any()
    is_near = (values >= 0.95 * ceilings).any((0, 3)) | (values.mean((0, 3)) < 0.025)
    return is_masked and maps.valid[~is_near].mean() > 0.99, maps


def hand_turned(scene: Scene) -> tuple[bool, Maps]:
    """Right if (q, u) ends within twice the error of a stack that never moved, or 0.01."""
    light, reach_px = scene.light(), scene.random.choice([1, 4, 10])
    still = scene.fitted(scene.exposed(light))
    for frame in light[1:]:
        turn = np.radians(scene.random.normal(0, 0.1 * reach_px))
        matrix = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        centre = np.array(frame.shape[:2]) / 2
        offset = centre - matrix @ centre + scene.random.uniform(-reach_px, reach_px, 2)
        for channel in np.moveaxis(frame, 2, 0):
            channel[:] = ndimage.affine_transform(channel, np.c_[matrix, offset], mode="nearest")
    maps = scene.fitted(scene.exposed(light))
    truth = (scene.dolp * np.exp(2j * scene.aolp) + 0 * light[0, ..., 0])[
        MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX
    ]
    error, least = (
        np.abs(each.dolp * np.exp(2j * each.aolp) - truth)[maps.valid].mean()
        for each in (maps, still)
    )
    return error < max(2 * least, 0.01) and not warnings(maps), maps


def named(*codes: str) -> Callable[[Callable[[Scene], np.ndarray]], Callable]:
    def judged(make: Callable[[Scene], np.ndarray]) -> Callable[[Scene], tuple[bool, Maps]]:
        @functools.wraps(make)
        def run(scene: Scene) -> tuple[bool, Maps]:
            maps = scene.fitted(make(scene))
            return bool(warnings(maps) & set(codes)), maps

        return run

    return judged


@named("pedestal")
def pedestal(scene: Scene) -> np.ndarray:
    return 0.85 * scene.exposed(scene.light()) + scene.random.choice([1 / 64, 1 / 16, 1 / 8])


@named("dark-frame")
def dark_frame(scene: Scene) -> np.ndarray:
    light = scene.light()
    light[scene.random.integers(len(light))] = 0
    return scene.exposed(light)


@named("non-linear")
def gamma(scene: Scene) -> np.ndarray:
    linear = scene.exposed(scene.light()).clip(0)
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


@named("unrelated-frames")
def unrelated(scene: Scene) -> np.ndarray:
    size = scene.s0.shape[1::-1]
    pictures = [
        cv2.resize(np.rot90(photograph(PHOTOGRAPHS[n % 8]).mean(2), n // 8), size, None, 0, 0, 3)
        for n in scene.random.permutation(32)[np.arange(len(scene.angles_deg)) % 32]
    ]
    return scene.exposed(0.8 * np.array(pictures)[..., None])


@named("wave-plate")
def half_wave(scene: Scene) -> np.ndarray:
    if len(scene.angles_deg) < 8:
        scene.angles_deg = scene.angles_deg / 2
    return scene.exposed(scene.light(2 * scene.angles_deg))


@named("quarter-wave")
def quarter_wave(scene: Scene) -> np.ndarray:
    return scene.exposed(scene.light(retarder=True))


@named("imbalance")
def channel_gains(scene: Scene) -> np.ndarray:
    scene.angles_deg = np.arange(4) * 45.0
    gains = 1 + scene.random.uniform(0.02, 0.05) * np.array([0, 1, 0, 1])
    return scene.exposed(scene.light() * gains[:, None, None, None])


KINDS = healthy, plateau, hand_turned, pedestal, dark_frame, gamma, unrelated, channel_gains
LEAST_ANGLES = dict.fromkeys(KINDS, 3) | {half_wave: 4, quarter_wave: 8}


def main(count: int = 27, first_seed: int = 2000) -> None:
    for kind, least_angles in LEAST_ANGLES.items():
        seeds = range(first_seed, first_seed + count * (3 if kind is healthy else 1))
        right = kept = 0
        for seed in seeds:
            scene = Scene(seed, least_angles)
            is_right, maps = kind(scene)
            right, kept = right + is_right, kept + (not is_right and not warnings(maps))
            if not is_right:
                what = f"{len(scene.angles_deg)} angles, white {scene.white_dn}"
                said = sorted(warnings(maps)), maps.info.corrections
                print(f"  {kind.__name__} {seed}, {what}: {said}", file=sys.stderr)
        figure = f"{right} of {len(seeds)}; of the rest, {kept} without a finding"
        report(f"Right, {kind.__name__}", figure, "all", right == len(seeds))
    finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
