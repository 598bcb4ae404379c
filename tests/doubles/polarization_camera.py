"""A camera with Sony's polarization mosaic, by Malus's law."""

import numpy as np


def photograph(light, dolp, aolp_deg, seed=0, electrons_per_dn=2.5, black_dn=0, white_dn=4095):
    """An (H, W) uint16 frame. `light` is (H, W) counts without polarizers, or (H, W, 3) in colour.

    With `seed=None` it has no noise, and is neither rounded nor clipped.
    """
    y, x = np.indices(light.shape[:2])
    if light.ndim == 3:
        light = light[y, x, y // 2 % 2 + x // 2 % 2]
    axis_deg = np.array([[90, 45], [135, 0]])[y % 2, x % 2]
    passed = light * ((1 - dolp) / 2 + dolp * np.cos(np.radians(axis_deg - aolp_deg)) ** 2)
    if seed is None:
        return passed
    random = np.random.default_rng(seed)
    electrons = random.poisson(passed * electrons_per_dn) + random.normal(0, 2.5, passed.shape)
    return (electrons / electrons_per_dn + black_dn).round().clip(0, white_dn).astype(np.uint16)
