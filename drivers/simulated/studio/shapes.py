"""Where bundles of rays from one point meet balls, boxes and rods."""

import math
from typing import Any

import numpy as np

from ....core.compiling import kernel
from ..tracer import Vector
from .layout import BALL, BOX

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}
_UNCOUNTED: dict[str, Any] = {"_nrt": False, "forceinline": True}
compiled = kernel(**_OPTIONS, **_UNCOUNTED)
"""Numba's private `_nrt` stays off: nothing here allocates, and counting references to arrays
makes a render about 30 % slower."""
FAR_M = np.float32(1e3)
_F = np.float32


@compiled
def dot(a: Any, b: Any) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def cross(a: Any, b: Any) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled
def mix(a: Any, p: float, b: Any, q: float) -> Vector:
    return float(a[0] * p + b[0] * q), float(a[1] * p + b[1] * q), float(a[2] * p + b[2] * q)


@compiled
def unit(a: Any) -> Vector:
    return mix(a, 1 / math.sqrt(dot(a, a) + 1e-30), a, 0.0)


@compiled
def single(a: Any) -> Any:
    return _F(a[0]), _F(a[1]), _F(a[2])


@compiled
def row_of(matrix: Any, row: int) -> Vector:
    return matrix[row, 0], matrix[row, 1], matrix[row, 2]


@compiled
def local(thing: Any, point: Vector) -> Vector:
    offset, axes = mix(point, 1.0, thing.centre, -1.0), thing.axes
    return dot(offset, row_of(axes, 0)), dot(offset, row_of(axes, 1)), dot(offset, row_of(axes, 2))


@compiled
def normal_at(thing: Any, point: Vector) -> tuple[Vector, int]:
    """The surface normal at a point, and which of a box's faces it lies on, from 0 to 5."""
    if thing.shape == BALL:
        return unit(mix(point, 1.0, thing.centre, -1.0)), 0
    at, axes = local(thing, point), thing.axes
    if thing.shape != BOX:
        return unit(mix(row_of(axes, 0), at[0], row_of(axes, 2), at[2])), 0
    x, y, z = abs(at[0]) - thing.half[0], abs(at[1]) - thing.half[1], abs(at[2]) - thing.half[2]
    axis = 0 if x > max(y, z) else 1 if y > z else 2
    outward = row_of(axes, axis)
    return mix(outward, 1.0 if at[axis] > 0 else -1.0, outward, 0.0), 2 * axis + (at[axis] > 0)


@compiled
def meet(
    things: Any, origin: Vector, rays: np.ndarray, reach: np.ndarray, hits: np.ndarray
) -> None:
    """For (3, n) unit `rays`, shorten `reach` to the first thing, and set `hits` to it or to −1."""
    xs, ys, zs, zero = rays[0], rays[1], rays[2], _F(0)
    hits[:] = -1
    for number in range(len(things)):
        thing = things[number]
        at, axes = local(thing, origin), thing.axes
        ox, oy, oz = _F(at[0]), _F(at[1]), _F(at[2])
        hx, hy, hz = thing.half[0], thing.half[1], thing.half[2]
        (a, b, c), (d, e, f), (g, h, k) = row_of(axes, 0), row_of(axes, 1), row_of(axes, 2)
        is_box, along = thing.shape == BOX, _F(thing.shape == BALL)
        outside = ox * ox + along * oy * oy + oz * oz - hx * hx
        for i in range(len(xs)):
            x = a * xs[i] + b * ys[i] + c * zs[i]
            y = d * xs[i] + e * ys[i] + f * zs[i]
            z = g * xs[i] + h * ys[i] + k * zs[i]
            if is_box:
                x, y, z = _F(1) / (x + _F(1e-12)), _F(1) / (y + _F(1e-12)), _F(1) / (z + _F(1e-12))
                wx, wy, wz = abs(x) * hx, abs(y) * hy, abs(z) * hz
                distance = max(max(-ox * x - wx, -oy * y - wy), -oz * z - wz)
                met = distance < min(min(wx - ox * x, wy - oy * y), wz - oz * z)
            else:
                square, half = x * x + along * y * y + z * z, ox * x + along * oy * y + oz * z
                gap = half * half - square * outside
                distance = -(half + np.sqrt(max(gap, zero))) / (square + _F(1e-12))
                met = (gap > zero) & (abs(oy + distance * y) <= hy)
            met &= (distance > zero) & (distance < reach[i])
            reach[i] = distance if met else reach[i]
            hits[i] = np.int32(number) if met else hits[i]
