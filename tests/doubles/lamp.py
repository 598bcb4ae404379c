"""A lamp on the mains, for either simulated instrument."""

import numpy as np


def flicker(world, mains_hz, depth, phase=0.0):
    """Make the lamp swing by `depth` at twice the mains frequency, on the world's clock."""
    expose, steady = world.expose, world.lamp

    def flickering(*arguments):
        times_s = world.clock.now_s() + np.linspace(0, arguments[-1].exposure_us / 1e6, 2001)
        power = 1 + depth * np.sin(4 * np.pi * mains_hz * (times_s[1:] + times_s[:-1]) / 2 + phase)
        world.lamp = steady * power.mean()
        return expose(*arguments)

    world.expose = flickering


def bend(world, black_dn, white_dn, gamma):
    """Give the raw values a gamma curve."""
    expose = world.expose

    def bent(*arguments):
        shares = np.maximum(expose(*arguments) - float(black_dn), 0) / (white_dn - black_dn)
        return np.rint(black_dn + (white_dn - black_dn) * shares**gamma).astype(np.uint16)

    world.expose = bent
