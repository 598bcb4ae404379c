"""The audit on 500 captures in quadrants, with leaks planted in their pictures.

Half are scenes of the simulated bench. The others stand on the very same backdrop as each other,
and differ only in one object, a sixth of the picture wide.
"""

import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from report import finish, report

from stokeslab.core import Simulation
from stokeslab.core.frames import Exposure, Region
from stokeslab.drivers import SimulatedBench
from stokeslab.drivers.simulated.bench import SENSOR_SIDE_PX
from stokeslab.export.audit import audit_set
from stokeslab.export.sets import Manifest, Recipe, Sample
from stokeslab.export.sets.cutting import windows_of
from stokeslab.reconstruction.display.layers import rgb_layer
from stokeslab.storage.records import save_record

CAPTURES, LEAKS, SIDE_PX = 500, 60, 192
random = np.random.default_rng(0)


def scene(seed: int) -> np.ndarray:
    corner = (SENSOR_SIDE_PX - SIDE_PX) // 4 * 2
    region = Region(left_px=corner, top_px=corner, width_px=SIDE_PX, height_px=SIDE_PX)
    world = SimulatedBench(Simulation(seed=seed, size_px=SIDE_PX))
    return rgb_layer(world.truth(region, Exposure(exposure_us=20_000)).s0_dn).image


def with_object(backdrop: np.ndarray) -> np.ndarray:
    picture, (top, left) = backdrop.copy(), random.integers(72, 88, 2)
    pattern = random.integers(0, 256, (3, 3, 3), np.uint8)
    picture[top : top + 32, left : left + 32] = cv2.resize(pattern, (32, 32))
    return picture


def noisy(picture: np.ndarray) -> np.ndarray:
    return (picture + random.normal(0, 2, picture.shape)).clip(0, 255).astype(np.uint8)


def recompressed(picture: np.ndarray) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], -1)


def shifted(picture: np.ndarray) -> np.ndarray:
    centre = (SIDE_PX / 2, SIDE_PX / 2)
    warp = cv2.getRotationMatrix2D(centre, random.uniform(-2, 2), random.uniform(0.98, 1.02))
    warp[:, 2] += random.uniform(-0.08, 0.08, 2) * SIDE_PX
    moved = cv2.warpAffine(picture, warp, (SIDE_PX, SIDE_PX), borderMode=cv2.BORDER_REFLECT)
    return noisy(moved * random.uniform(0.85, 1.05))


def save(folder: Path, name: str, split: str, picture: np.ndarray) -> list[Sample]:
    samples = []
    for ending, window in windows_of(picture.shape, Recipe()).items():
        top, left, height, width = window
        file = f"{name}{ending}.png"
        cv2.imwrite(str(folder / file), picture[top : top + height, left : left + width, ::-1])
        about = {"name": name + ending, "split": split, "group": name, "capture_id": name}
        samples.append(Sample(**about, simulated=True, window=window, picture=file, files={}))
    return samples


backdrop, kinds = scene(CAPTURES), (np.copy, recompressed, shifted, shifted, shifted)
pictures = [noisy(scene(n) if n % 2 else with_object(backdrop)) for n in range(CAPTURES - LEAKS)]
with tempfile.TemporaryDirectory() as temporary:
    folder, samples = Path(temporary), []
    for number, picture in enumerate(pictures):
        split = "train" if number < 0.8 * CAPTURES else "validation"
        samples += save(folder, f"scene{number}", split, picture)
    for number in range(LEAKS):
        samples += save(folder, f"leak{number}", "test", kinds[number % 5](pictures[number]))
    manifest = Manifest(simulated=True, samples=tuple(samples))
    save_record(folder / "manifest.json", manifest, False)
    start_s = time.process_time()
    pairs = {(pair.first.group, pair.second.group) for pair in audit_set(folder).pairs}
    print(f"The audit took {time.process_time() - start_s:.0f} s of processor time.")

planted = {(f"scene{number}", f"leak{number}") for number in range(LEAKS)}
report("Planted leaks found", f"{len(pairs & planted)} of {LEAKS}", "all", planted <= pairs)
report("Other pairs listed", str(len(pairs - planted)), "at most 5", len(pairs - planted) <= 5)
finish()
