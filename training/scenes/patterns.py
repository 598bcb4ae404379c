"""Random grey patterns: clouds, print, weaves, gratings and outlines."""

import string

import cv2
import numpy as np

from ...drivers.simulated.studio.layout import log_uniform

ImageSize = tuple[int, int]
Random = np.random.Generator


def clouds(random: Random, shape: ImageSize, size_px: float, stretch: float = 1) -> np.ndarray:
    """Smooth noise about 0, with a spread near 1 and blobs `size_px` wide."""
    step_x, step_y = max(size_px, 1.0), max(size_px * stretch, 1.0)
    coarse = random.standard_normal((int(shape[0] / step_y) + 5, int(shape[1] / step_x) + 5))
    coarse = cv2.GaussianBlur(coarse.astype(np.float32), (3, 3), 0.6) * 2
    left, top = 1 + random.random(2)
    placing = np.array([[1 / step_x, 0, left], [0, 1 / step_y, top]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(coarse, placing, shape[::-1], flags=flags)


def _along(shape: ImageSize, angle_rad: float) -> np.ndarray:
    rows, columns = (np.arange(side, dtype=np.float32) for side in shape)
    return columns * np.float32(np.cos(angle_rad)) + rows[:, None] * np.float32(np.sin(angle_rad))


def grating(random: Random, shape: ImageSize, period_px: float) -> np.ndarray:
    """Stripes from −1 to 1: straight or wavy, soft or hard."""
    phase = _along(shape, random.uniform(0, np.pi)) * (2 * np.pi / period_px) + random.uniform(0, 7)
    if random.random() < 0.5:
        phase += clouds(random, shape, 8 * period_px) * random.uniform(0, 4)
    return (np.sin(phase) * (1 if random.random() < 0.7 else max(period_px / 6, 1))).clip(-1, 1)


def weave(random: Random, shape: ImageSize, period_px: float) -> np.ndarray:
    angle_rad, sag = random.uniform(0, np.pi), clouds(random, shape, 10 * period_px)
    warp, weft = (
        np.sin(_along(shape, angle_rad + turn) * (2 * np.pi / period_px) + 2 * sag)
        for turn in (0, np.pi / 2)
    )
    return 0.7 * warp * weft + 0.3 * warp + 0.4 * clouds(random, shape, period_px / 2)


def lettering(random: Random, shape: ImageSize, height_px: float) -> np.ndarray:
    """Random words, rules and blocks: 1 where there is ink."""
    ink = np.zeros(shape, np.uint8)
    for _ in range(int(min(shape[0] * shape[1] / height_px**2 / 14, 50)) + 1):
        x, y = (int(random.integers(-20, side)) for side in shape[::-1])
        size_px, kind = height_px * log_uniform(random, 0.6, 2), random.random()
        dx, dy = (random.normal(0, 2 * size_px, 2)).astype(int).tolist()
        if kind < 0.55:
            word = "".join(random.choice(list(string.ascii_letters + string.digits), 7))
            font, weight = int(random.integers(5)), 1 + int(size_px * random.uniform(0, 0.12))
            cv2.putText(ink, word, (x, y), font, size_px / 22, 255, weight, cv2.LINE_AA)
        elif kind < 0.75:
            cv2.rectangle(ink, (x, y), (x + dx, y + dy), int(random.integers(256)), -1)
        else:
            end = x + 3 * dx, y + 3 * dy
            cv2.line(ink, (x, y), end, 255, int(random.integers(1, 4)), cv2.LINE_AA)
    turn = cv2.getRotationMatrix2D((shape[1] / 2, shape[0] / 2), random.normal(0, 25), 1)
    return cv2.warpAffine(ink / np.float32(255), turn, shape[::-1], borderMode=cv2.BORDER_REFLECT)


def pattern(random: Random, shape: ImageSize, zoom: float) -> np.ndarray:
    """A pattern of a random kind, from 0 to 1."""
    kind = random.random()
    if kind < 0.3:
        return lettering(random, shape, zoom * log_uniform(random, 7, 40))
    if kind < 0.42:
        made = weave(random, shape, zoom * log_uniform(random, 3, 12))
    elif kind < 0.5:
        made = grating(random, shape, zoom * log_uniform(random, 5, 60))
    else:
        stretch = log_uniform(random, 0.1, 10) if random.random() < 0.35 else 1
        sizes_px = zoom * log_uniform(random, 1.2, 8) * np.array([1, 3, 9])
        made = sum(random.random() * clouds(random, shape, size, stretch) for size in sizes_px)
        made = made * (log_uniform(random, 1, 15) if random.random() < 0.5 else 0.5)
    return np.clip(0.5 + 0.5 * made, 0, 1)


def outline(random: Random, shape: ImageSize) -> np.ndarray:
    """The signed distance in pixels into a disc, blob or polygon that nearly fills the shape."""
    half_px = min(shape) / 2 - 2
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) * side / (side - 4) for side in shape)
    x, y, kind = x[None], y[:, None], random.random()
    if kind < 0.55:
        inside = 1 - np.hypot(x, y)
        if kind < 0.25:
            inside = inside - 0.12 * np.abs(1 + clouds(random, shape, half_px))
    else:
        count = int(random.choice((3, 4, 4, 4, 6)))
        angles = 2 * np.pi * np.arange(count) / count + random.normal(0, 0.15)
        sides = [0.85 - x * float(np.cos(a)) - y * float(np.sin(a)) for a in angles]
        inside = np.minimum.reduce([*sides, 1.15 - np.hypot(x, y), 1 - np.maximum(abs(x), abs(y))])
    return inside * np.float32(half_px)


def any_outline(
    random: Random, shape: ImageSize, least: float, most: float
) -> tuple[tuple[slice, slice], np.ndarray]:
    """An `outline` and its random place. Its sides are `least` to `most` of the image's height."""
    sides = shape[0] * log_uniform(random, least, most) * np.exp(random.normal(0, 0.3, 2))
    if random.random() < 0.15:
        sides[random.integers(2)] *= 0.15
    height, width = sides.clip(8, shape).astype(int).tolist()
    top, left = (int(random.integers(room + 1)) for room in (shape[0] - height, shape[1] - width))
    return np.s_[top : top + height, left : left + width], outline(random, (height, width))
