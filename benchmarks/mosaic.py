"""One frame of a polarization camera, against polanalyser: even areas, edges and error bars."""

import sys
from pathlib import Path

import cv2
import numpy as np
import polanalyser
from report import finish, have, report

from stokeslab.core.maps import Maps
from stokeslab.core.stack import StackInfo
from stokeslab.reconstruction.sweep.mosaic.fit import fit_mosaic

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from doubles.polarization_camera import photograph

DATA = Path(__file__).parents[2] / "shared" / "data"
FIELDS, MOSAICS = DATA / "real-light" / "fields", DATA / "real" / "polarization-camera-mosaics"
SIDE_PX, SAMPLES_PER_PX = 192, 3
INSIDE = np.s_[4:-4, 4:-4]


def patchwork(most_dolp: float, blur_px: float, contrast: float = 10) -> np.ndarray:
    """(3, H, W, 3) Stokes values of 40 even patches; without blur, their edges are upright."""
    random = np.random.default_rng(7)
    y, x = np.indices((SIDE_PX * SAMPLES_PER_PX,) * 2) // (1 if blur_px else SAMPLES_PER_PX)
    patch = (y // 31 * 7 + x // 29) % 40
    if blur_px:
        centres = random.uniform(0, len(y), (2, 40))
        patch = np.hypot(y[..., None] - centres[0], x[..., None] - centres[1]).argmin(-1)
    light = 4000 * contrast ** -random.random((40, 1)) * random.uniform(0.5, 1, (40, 3))
    light[:] = light if contrast > 1 else (2000, 3000, 1500)
    dolp, double = random.uniform(0, most_dolp, (40, 1)), random.uniform(0, 2 * np.pi, (40, 1))
    planes = light, light * dolp * np.cos(double), light * dolp * np.sin(double)
    fine = (cv2.GaussianBlur(p[patch], (0, 0), blur_px * SAMPLES_PER_PX + 0.01) for p in planes)
    return np.array([cv2.resize(p, (SIDE_PX,) * 2, interpolation=cv2.INTER_AREA) for p in fine])


def photographed(stokes: np.ndarray, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """A raw frame of the scene, and the true (2, H, W) S1 / S0 and S2 / S0."""
    y, x = np.indices(stokes.shape[1:3])
    s0, s1, s2 = stokes[:, y, x, y // 2 % 2 + x // 2 % 2 if kind == "colour" else 1]
    s0 = np.maximum(s0, np.hypot(s1, s2) + 1e-3)
    raw = photograph(s0, np.hypot(s1, s2) / s0, np.degrees(np.arctan2(s2, s1)) / 2)
    return raw, shares(stokes if kind == "colour" else stokes[..., 1:2])


def shares(stokes: np.ndarray) -> np.ndarray:
    summed = stokes.sum(-1)
    return summed[1:] / np.maximum(summed[0], 1e-6)


def ours(raw: np.ndarray, kind: str, white_dn: float | None = 4095) -> Maps:
    return fit_mosaic(raw, "RGGB" if kind == "colour" else None, StackInfo(white_dn=white_dn))


def theirs(raw: np.ndarray, kind: str, method: str = "") -> np.ndarray:
    code = getattr(polanalyser, f"COLOR_Polar{'RGB' if kind == 'colour' else 'Mono'}{method}")
    images = [np.atleast_3d(image) for image in polanalyser.demosaicing(raw, code)]
    return shares(np.moveaxis(polanalyser.calcStokes(images, np.radians([0, 45, 90, 135])), -1, 0))


def scores(stokes: np.ndarray, kind: str) -> tuple[float, float, float]:
    """Our RMS error in (S1, S2) / S0, polanalyser's best, and the share within our 95 % bars."""
    raw, true = photographed(stokes, kind)
    maps, used = ours(raw, kind), np.zeros(raw.shape, bool)
    used[INSIDE] = maps.valid[INSIDE]
    found = shares(maps.stokes), theirs(raw, kind), theirs(raw, kind, "_EA")
    own, *others = (np.sqrt(np.mean(np.square(each - true).sum(0)[used])) for each in found)
    assert maps.dolp_unbiased is not None and maps.dolp_error is not None
    holds = np.abs(maps.dolp_unbiased - np.hypot(*true)) <= 1.96 * maps.dolp_error
    return own, min(others), holds[used].mean()


def compare(name: str, kind: str, scenes: list[np.ndarray], most: float | None = 1) -> None:
    own, best, held = np.mean([scores(scene, kind) for scene in scenes], 0)
    figure = (
        f"{own / best:.2f} of polanalyser's error ({own:.4f}, {best:.4f}); bars hold {held:.1%}"
    )
    report(f"{kind}, {name}", figure, f"{most or 'none'}", not most or own / best <= most)


def agree(name: str, raw: np.ndarray, kind: str, white_dn: float | None = 4095) -> None:
    maps = ours(raw, kind, white_dn)
    level = maps.stokes[0].sum(-1)
    span = cv2.morphologyEx(level, cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8))
    even = (maps.valid & (span < 0.1 * level))[INSIDE]
    gaps = np.hypot(*(shares(maps.stokes) - theirs(raw, kind)))[INSIDE][even]
    median, high = np.quantile(gaps, (0.5, 0.99))
    figure = f"{median:.4f}, and {high:.4f} at the 99th percentile, on {even.mean():.0%} of it"
    report(f"{kind}, {name}: gap to polanalyser where even", figure, "0.005", median < 0.005)


for kind, real in (("mono", "IMG_0287.png"), ("colour", "carlight.png")):
    even = np.multiply.outer([1, 0.1, 0.3], np.ones((SIDE_PX, SIDE_PX, 1)) * (2000, 3000, 1500))
    agree("simulated", photographed(patchwork(0.9, 0.5), kind)[0], kind)
    if have(f"{kind}, a real frame", MOSAICS):
        agree("a real frame", cv2.imread(str(MOSAICS / real), cv2.IMREAD_UNCHANGED), kind, None)
    compare("an even field", kind, [even])
    compare("unpolarized edges, sharp and upright", kind, [patchwork(0, 0)])
    compare("unpolarized edges, through a lens", kind, [patchwork(0, 0.5)])
    compare("edges of brightness and polarization", kind, [patchwork(0.5, 0.5)])
    compare("edges of polarization alone", kind, [patchwork(0.5, 0.5, 1)], None)
    if have(f"{kind}, real fields", FIELDS):
        fields = [np.load(path)["stokes"].astype(np.float32) for path in FIELDS.glob("*.npz")]
        compare("real fields, sampled by a simulated sensor", kind, fields)
finish()
