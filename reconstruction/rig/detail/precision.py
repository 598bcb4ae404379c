"""Dropping the digits of a map that carry no information, so that its file can be compressed."""

import numpy as np


def to_steps(values: np.ndarray, steps: int) -> np.ndarray:
    """Round float32 values in place to whole multiples of 1 / `steps`, a power of two."""
    values *= steps
    np.rint(values, out=values)
    values *= 1 / steps
    return values


def to_eight_bits(values: np.ndarray) -> np.ndarray:
    """Round finite float32 values in place to eight significant bits, which is within 0.4 %.

    >>> to_eight_bits(np.float32([1, 1000.9, 0])).tolist()
    [1.0, 1000.0, 0.0]
    """
    bits = values.view(np.uint32)
    bits += np.uint32(0x8000)
    bits &= np.uint32(0xFFFF_0000)
    return values
