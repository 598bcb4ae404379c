"""The worst misregistration between a sweep's RGB frame and its maps, anywhere in the image.

python benchmarks/rgb_registration.py [--size PX] [--seeds N] [--photos FOLDER] [--only WORD]

The bench is simulated. At every size its glass moves the corners as far as at full size.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from stokeslab.core import Exposure, Imperfections, Region, Simulation, StackInfo
from stokeslab.drivers import SimulatedBench
from stokeslab.drivers.simulated.bench import SENSOR_SIDE_PX
from stokeslab.drivers.simulated.sensor import FORMAT
from stokeslab.reconstruction import aligned_rgb, fit_frames
from stokeslab.reconstruction.sweep.quality.rgb import with_rgb_findings

FULL_SIDE_PX = 2500
TARGET_PX = 0.3
ANGLES_DEG = range(0, 180, 15)


def unpolarized(image: np.ndarray) -> np.ndarray:
    return np.stack([image, 0 * image, 0 * image]).astype(np.float32)


def texture(size_px: int, seed: int, contrast: float, side: int) -> np.ndarray:
    """A plain card, with a pattern of this contrast in its top left corner."""
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(size_px, size_px)), (0, 0), 3)
    card = np.ones((size_px, size_px))
    card[:side, :side] = np.exp(contrast * noise / noise.std())[:side, :side]
    return unpolarized(card)


def scenes(size_px: int, seed: int, photos: list[Path]) -> Iterator[tuple[str, str | np.ndarray]]:
    for layout in ("targets", "balls", "dark-cloth", "unpolarized"):
        yield layout, layout
    yield "texture of 2 % contrast", texture(size_px, seed, 0.02, size_px)
    yield "texture in one corner", texture(size_px, seed, 0.3, max(size_px // 5, 160))
    for path in photos if seed == 0 else ():
        photo = np.asarray(cv2.imread(str(path)))[..., ::-1] / 255
        yield "photographs", unpolarized(photo**2.2)


def measure(size_px: int, seed: int, scene: str | np.ndarray) -> tuple[float, float, int, float]:
    """The worst error before and after in pixels, the number of findings, and processor seconds."""
    glass = {"glass_scale": 0.0017 * FULL_SIDE_PX / size_px, "glass_shift_px": 0.6}
    simulation = Simulation.model_validate(
        {"seed": seed, "size_px": size_px, "imperfections": Imperfections(unit=seed, **glass)}
        | ({"layout": scene} if isinstance(scene, str) else {})
    )
    world = SimulatedBench(simulation, take=seed)
    if not isinstance(scene, str):
        world.show_stokes(scene)
    corner_px = (SENSOR_SIDE_PX - size_px) // 4 * 2
    region = Region(left_px=corner_px, top_px=corner_px, width_px=size_px, height_px=size_px)
    test = world.expose(region, Exposure(exposure_us=4000))
    exposure_us = 4000 * 0.6 * FORMAT.range_dn / (np.quantile(test, 0.998) - FORMAT.black_dn)
    mount, frames, reached_deg = world.open_mount(), [], []
    mount.home()
    for angle_deg in ANGLES_DEG:
        reached_deg.append(mount.move_to(angle_deg))
        frames.append(world.expose(region, Exposure(exposure_us=exposure_us)))
    mount.close()
    maps = fit_frames(np.stack(frames), reached_deg, **dict(FORMAT))
    world.polarizer_fitted = False
    mosaic = world.expose(region, Exposure(exposure_us=exposure_us / 2))
    began_s = time.process_time()
    info = with_rgb_findings(maps.with_info(corrections={}), mosaic).info
    taken_s = time.process_time() - began_s
    findings = sum(finding.code.startswith("rgb-") for finding in info.findings)
    before_px, after_px = (worst_px(world, one) for one in (StackInfo(), info))
    return before_px, after_px, findings, taken_s


def worst_px(world: SimulatedBench, info: StackInfo) -> float:
    """Aligns a frame whose pixels hold the place where the maps show the same point."""
    size_px, glass = world.simulation.size_px, world.unit.glass
    places = np.dstack(np.meshgrid(*[np.arange(size_px, dtype=np.float32) - (size_px - 1) / 2] * 2))
    shown = (places * (1 + glass.scale) + np.multiply(glass.shift_px, 1 + glass.scale)).astype("f4")
    return float(np.linalg.norm(aligned_rgb(shown, info) - places, axis=-1)[8:-8, 8:-8].max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=400)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--photos", type=Path, help="the first image in each folder below is used")
    parser.add_argument("--only", default="", help="only the scenes with this word")
    asked = parser.parse_args()
    images = sorted(asked.photos.rglob("*.*"), reverse=True) if asked.photos else []
    photos = {path.parent: path for path in images if path.suffix.lower() in (".png", ".jpg")}
    results: dict[str, list[tuple[float, float, int, float]]] = {}
    for seed in range(asked.seeds):
        for name, scene in scenes(asked.size, seed, sorted(photos.values())):
            if asked.only in name:
                results.setdefault(name, []).append(measure(asked.size, seed, scene))
    print("| Scene | Runs | Unaligned, px | Median, px | Worst, px | Findings | Processor, s |")
    print("|---|---|---|---|---|---|---|")
    for name, runs in results.items():
        before_px, after_px, findings, taken_s = np.transpose(runs)
        print(
            f"| {name} | {len(runs)} | {before_px.max():.1f} | {np.median(after_px):.2f} "
            f"| {after_px.max():.2f} | {findings.sum():.0f} | {np.median(taken_s):.2f} |"
        )
    print(f"Target: {TARGET_PX} px at worst, and no finding.")
    runs = [run for each in results.values() for run in each]
    sys.exit(not runs or any(run[1] > TARGET_PX or run[2] for run in runs))


if __name__ == "__main__":
    main()
