"""A random tabletop: its things, their materials, the lamps and the camera's place.

Lengths are metres, with y up and the camera on the side of −z.
"""

from dataclasses import dataclass

import cv2
import numpy as np

BALL, BOX, ROD = range(3)
PLASTIC, METAL, MATTE, FILM = range(4)
TEXTURE_PX = 256
THING = np.dtype(
    [
        ("shape", "i4"),
        ("centre", "f4", 3),
        ("axes", "f4", (3, 3)),  # as rows; a rod runs along the second
        ("half", "f4", 3),
        ("material", "i4"),
        ("roughness", "f4"),  # Beckmann's alpha
        ("index", "f4", 3),  # of refraction, in R, G, B
        ("extinction", "f4", 3),
        ("colours", "f4", (2, 3)),  # where the pattern is 0 and 1
        ("pattern", "i4"),
        ("texel_m", "f4"),
        ("film", "f4", 2),  # its DoLP, and its AoLP in radians
    ],
    align=True,
)
LAMP = np.dtype([("centre", "f4", 3), ("axes", "f4", (3, 3)), ("half", "f4"), ("light", "f4", 3)])
_METALS = (  # gold, copper, chromium and aluminium: index and extinction
    ((0.16, 0.42, 1.40), (3.60, 2.40, 1.80)),
    ((0.23, 0.95, 1.15), (3.70, 2.55, 2.30)),
    ((3.30, 3.00, 2.10), (3.35, 3.33, 3.00)),
    ((1.45, 0.92, 0.60), (7.60, 6.60, 5.40)),
)
_UP = np.array([0.0, 1.0, 0.0])


@dataclass(frozen=True)
class Studio:
    things: np.ndarray
    patterns: np.ndarray
    """(n, 256, 256) values from 0 to 1, which repeat without a seam."""
    lamps: np.ndarray
    sky: np.ndarray
    """(2, 3): its light at the horizon and overhead."""
    eye: np.ndarray
    axes: np.ndarray
    """The rows are the middle camera's right, up and ahead."""


def facing(ahead: np.ndarray, up: np.ndarray = _UP) -> np.ndarray:
    ahead = ahead / np.linalg.norm(ahead)
    right = np.cross(up, ahead)
    right /= np.linalg.norm(right)
    return np.stack([right, np.cross(ahead, right), ahead])


def _turned(*steps_deg: tuple[int, float]) -> np.ndarray:
    """Axes after turning about the thing's own axes, one after another."""
    axes = np.eye(3)
    for axis, angle_deg in steps_deg:
        axes = cv2.Rodrigues(np.eye(3)[axis] * np.radians(angle_deg))[0] @ axes
    return axes


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


def _pattern(random: np.random.Generator) -> np.ndarray:
    """A random texture: plain, clouded, veined or tiled."""
    kind, side = random.integers(4), TEXTURE_PX
    if kind == 0:
        return np.full((side, side), 0.5)
    cycles = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
    gains = sum(
        random.uniform(0.2, 1) * blur_px * np.exp(-2 * (np.pi * blur_px * cycles) ** 2)
        for blur_px in (1.2, 3, 8, 22)
    )
    clouds = np.fft.irfft2(np.fft.rfft2(random.normal(size=(side, side))) * gains)
    clouds *= random.uniform(0.3, 0.5) / clouds.std()
    steps = np.arange(side) / side
    if kind == 2:
        waves = 2 * np.pi * random.integers(2, 14) * steps + random.uniform(1, 6) * clouds
        clouds = 0.4 * np.sin(waves) + 0.2 * clouds
    elif kind == 3:
        cells = (steps * random.integers(4, 28)).astype(int)
        clouds = random.uniform(-0.5, 0.5, (28, 28))[np.ix_(cells, cells)] + 0.15 * clouds
    return (0.5 + clouds).clip(0, 1)


def _surface(random: np.random.Generator, material: int, texel_m: float) -> dict[str, object]:
    tone = log_uniform(random, 0.05, 1.1)
    colours = tone * random.uniform(((0.03,), (0.15,)), ((0.35,), (0.8,)), (2, 3))
    if random.random() < 0.15:
        colours += random.uniform(0.7, 1) * (colours.mean(1, keepdims=True) - colours)
    index, extinction, roughness = random.uniform(1.38, 1.72), 0, random.uniform(0.035, 0.27)
    if material == METAL:
        (index, extinction), roughness = _METALS[random.integers(4)], random.uniform(0.08, 0.32)
    if material == FILM:
        colours = colours * random.random() + random.uniform(0.05, 0.5)
    return {
        "material": material,
        "roughness": roughness,
        "index": index,
        "extinction": extinction,
        "colours": colours,
        "texel_m": texel_m,
        "film": (random.uniform(0.05, 1), random.uniform(0, np.pi)),
    }


def _furniture(random: np.random.Generator) -> list[list[tuple]]:
    """The parts of each thing, as shape, centre, axes and half sizes. Table and wall are first."""
    wall = _turned((1, random.uniform(-40, 40)))
    things = [
        [(BOX, (0, -0.05, 0), _turned((1, random.uniform(0, 90))), (2, 0.05, 2))],
        [(BOX, (0, 0.5, random.uniform(0.55, 0.9)), wall, (2.5, 2, 0.02))],
    ]
    for _ in range(random.integers(8, 18)):
        x, z, size = random.uniform((-0.5, -0.38, 0.035), (0.5, 0.45, 0.125))
        shape, spin = random.integers(3), (1, random.uniform(0, 360))
        if shape == BALL:
            things.append([(BALL, (x, size, z), _turned(spin), (size,) * 3)])
        elif shape == BOX:
            half = size * random.uniform((0.6, 0.4, 0.2), (1, 1.8, 1))
            axes = _turned(spin, (2, random.uniform(-28, 28)))
            things.append([(BOX, (x, half[1], z), axes, half)])
        else:
            axes, length = _turned(spin, (2, random.uniform(0, 35))), random.uniform(0.1, 0.24)
            centre, radius = np.array([x, -0.05, z]) + length * axes[1], size / 2
            cap = BALL, centre + length * axes[1], axes, (radius,) * 3
            things.append([(ROD, centre, axes, (radius, length, radius)), cap])
    return things


def arrange_studio(seed: int) -> Studio:
    """Draw a scene. One in 14 polarizes nothing, and one in 5 holds matte objects and films."""
    random = np.random.default_rng((seed, 8))
    style = random.random()
    shares = (
        (0, 0, 1, 0) if style < 0.07 else (0.5, 0.1, 0.2, 0.2) if style < 0.27 else (7, 1, 0, 0)
    )
    rows, patterns = [], []
    for number, parts in enumerate(_furniture(random)):
        chances = np.array(shares) * ((1, 1, 1, 1) if number > 1 else (1, 0, 1, 0))
        material = int(random.choice(4, p=chances / chances.sum()))
        texel_m = log_uniform(random, *((0.001, 0.004) if number > 1 else (0.003, 0.012)))
        surface = _surface(random, material, texel_m) | {"pattern": number}
        patterns.append(_pattern(random))
        rows += [dict(zip(THING.names or (), part, strict=False)) | surface for part in parts]
    things = np.array([tuple(row[name] for name in THING.names or ()) for row in rows], THING)

    anywhere = random.random() < 0.25
    lamps = np.zeros(random.integers(1, 4) if anywhere else 2, LAMP)
    for lamp in lamps:
        low, high = ((-2, 0.8, -2), (2, 2.4, 0.3)) if anywhere else ((-2, 1.5, -2), (2, 2.5, -0.5))
        lamp["centre"] = centre = random.uniform(low, high)
        lamp["axes"], lamp["half"] = facing(-centre), random.uniform(0.3 if anywhere else 0.5, 0.9)
        lamp["light"] = random.uniform(1.3, 4.6) * (1 + anywhere * random.uniform(-0.15, 0.15, 3))
    sky = np.full((2, 3), 0.6, np.float32)
    if anywhere:
        sky *= random.uniform(0.1, 1.2, (2, 1)) * random.uniform(0.85, 1.15, 3)
    eye = random.uniform((-0.35, 0.25, -1.3), (0.35, 0.72, -0.8))
    up = np.array([random.uniform(-0.22, 0.22), 1, 0])
    axes = facing(random.uniform((-0.08, 0.03, 0), (0.08, 0.13, 0)) - eye, up)
    return Studio(things, np.array(patterns, np.float32), lamps, sky, eye, axes)
