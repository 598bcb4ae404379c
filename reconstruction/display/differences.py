"""The difference between two layers of one kind and size."""

import math
from dataclasses import replace

import numpy as np

from ...core.zero import wrapped_deg
from .colours import ColourRange, dimmed, subsample
from .layers import DIM_NOTE, Layer, Scale, bar_layer, channel_mean

SHOWN_PERCENT = 98


def difference_layer(first: Layer, second: Layer, limits: ColourRange | None = None) -> Layer:
    """`first` less `second`, which is invalid where either is.

    Orientations differ the shorter way round, and are dimmed where either is weakly polarized.
    Normals give the angle between them, and colours their mean.
    """
    assert first.scale and first.invalid is not None and second.invalid is not None
    kind, invalid = first.scale.kind, first.invalid | second.invalid
    ours, theirs = (np.asarray(one.values, np.float32) for one in (first, second))
    label, dolp = first.scale.label, None
    if kind == "normals":
        chord = np.linalg.norm(ours - theirs, axis=-1)
        label, values = "degrees", np.degrees(2 * np.arcsin(np.minimum(chord / 2, 1)))
    else:
        values = channel_mean(ours) - channel_mean(theirs)
    if kind == "mask":  # the pixels that only one of them has are what this is about
        label, invalid, limits = "valid", first.invalid & second.invalid, limits or (-1, 1)
    counted = ~invalid
    if kind == "wheel":
        assert first.levels is not None and second.levels is not None
        values, dolp = wrapped_deg(values), np.minimum(first.levels, second.levels)
        counted &= dolp > first.scale.dimming[1] / 5
    top = _round_top(np.abs(subsample(values)[subsample(counted)]))
    scale = Scale("bar", label, -top, top, "RdBu_r")
    if kind == "wheel":
        scale = replace(scale, low=max(-top, -90), high=min(top, 90), note=DIM_NOTE)
    elif kind == "normals":
        scale = replace(scale, low=0, table="magma")
    layer = bar_layer(first.name, first.title, np.nan_to_num(values), scale.within(limits))
    image = layer.image if dolp is None else dimmed(layer.image, dolp, first.scale.dimming)
    return replace(layer, image=image, values=values, invalid=invalid)


def _round_top(sizes: np.ndarray) -> float:
    """1, 2 or 5 times a power of ten, above nearly all of the sizes.

    >>> _round_top(np.full(9, 0.031)), _round_top(np.zeros(9))
    (0.05, 1.0)
    """
    if not sizes.any():
        return 1.0
    size = float(np.percentile(sizes, SHOWN_PERCENT) or sizes.max())
    decade = 10.0 ** math.floor(math.log10(size))
    return next(step * decade for step in (1, 2, 5, 10) if step * decade >= 0.999 * size)
