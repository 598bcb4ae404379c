"""A small ray tracer whose polarization comes from Fresnel's equations alone.

Light is a coherency matrix (Jxx, Jyy, Jxy) in the image's frame, y up. No Stokes formula
appears here, so a fit that recovers this scene was not checked against itself.
"""

import math
from typing import Any

import numpy as np

from ...core.compiling import kernel
from .scene import CLOTH, FILM, PRINT, UP, WALL, WOOD

Vector = tuple[float, float, float]
_compiled = kernel(fastmath=True, error_model="numpy")

REFRACTIVE_INDEX = 1.5
_UP = (float(UP[0]), float(UP[1]), float(UP[2]))
_KEY_LIGHT = (-0.48, 0.64, -0.6)
_SOFTBOX = (0.1, 0.894, 0.437)  # behind the scene, so that it glares on the table


@_compiled
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_compiled
def _along(start: Vector, direction: Vector, distance: float) -> Vector:
    x, y, z = direction
    return start[0] + distance * x, start[1] + distance * y, start[2] + distance * z


@_compiled
def _unit(a: Vector) -> Vector:
    return _along((0.0, 0.0, 0.0), a, 1 / math.sqrt(_dot(a, a)))


@_compiled
def _vector(table: np.ndarray, row: int, column: int) -> Vector:
    return table[row, column], table[row, column + 1], table[row, column + 2]


@_compiled
def _ramp(value: float, start: float, end: float) -> float:
    share = min(max((value - start) / (end - start), 0.0), 1.0)
    return share * share * (3 - 2 * share)


@_compiled
def _noise(x: float, y: float) -> float:
    """Smooth value noise in [0, 1]."""
    column, row = math.floor(x), math.floor(y)
    across, up = _ramp(x - column, 0.0, 1.0), _ramp(y - row, 0.0, 1.0)
    total = 0.0
    for dy in range(2):
        for dx in range(2):
            mixed = ((column + dx) * 374761393 + (row + dy) * 668265263) & 0xFFFFFFFF
            mixed = ((mixed ^ (mixed >> 13)) * 1274126177) & 0xFFFFFFFF
            weight = (across if dx else 1 - across) * (up if dy else 1 - up)
            total += weight * ((mixed ^ (mixed >> 16)) & 0xFFFF) / 65535
    return total


@_compiled
def _nearest(spheres: np.ndarray, cards: np.ndarray, origin: Vector, ray: Vector) -> Any:
    """The distance to the first hit, and its index: spheres first, then cards; -1 for none."""
    nearest, hit = 1e3, -1
    for index in range(len(spheres)):
        to_centre = _along(_vector(spheres, index, 0), origin, -1.0)
        closest = _dot(to_centre, ray)
        half_chord2 = spheres[index, 3] ** 2 - _dot(to_centre, to_centre) + closest**2
        if half_chord2 > 0 and 1e-6 < closest - math.sqrt(half_chord2) < nearest:
            nearest, hit = closest - math.sqrt(half_chord2), index
    for index in range(len(cards)):
        u, v = _vector(cards, index, 3), _vector(cards, index, 6)
        normal = _facing(u, v)
        from_centre = _along(origin, _vector(cards, index, 0), -1.0)
        slope = _dot(ray, normal)
        distance = -_dot(from_centre, normal) / slope if slope < 0 else -1.0
        if 1e-6 < distance < nearest:
            offset = _along(from_centre, ray, distance)
            if abs(_dot(offset, u)) <= _dot(u, u) and abs(_dot(offset, v)) <= _dot(v, v):
                nearest, hit = distance, len(spheres) + index
    return nearest, hit


@_compiled
def _facing(u: Vector, v: Vector) -> Vector:
    return v[1] * u[2] - v[2] * u[1], v[2] * u[0] - v[0] * u[2], v[0] * u[1] - v[1] * u[0]


@_compiled
def _unshadowed(spheres: np.ndarray, point: Vector, direction: Vector, own: int) -> float:
    """How much of a broad light passes the balls, from 0 to 1."""
    passed = 1.0
    for index in range(len(spheres)):
        to_centre = _along(_vector(spheres, index, 0), point, -1.0)
        ahead = _dot(to_centre, direction)
        if index != own and ahead > 0:
            miss = math.sqrt(max(_dot(to_centre, to_centre) - ahead**2, 0.0)) - spheres[index, 3]
            passed *= _ramp(miss, -0.12 * ahead - 1e-4, 0.12 * ahead + 1e-4)
    return passed


@_compiled
def _printed(picture: np.ndarray, across: float, up: float) -> Vector:
    """The picture's colour at a place from −1 to 1, interpolated."""
    height, width, _ = picture.shape
    x = min(max((1 + across) / 2 * width - 0.5, 0.0), width - 1.001)
    y = min(max((1 - up) / 2 * height - 0.5, 0.0), height - 1.001)
    column, row = int(x), int(y)
    colour = (0.0, 0.0, 0.0)
    for dy in range(2):
        for dx in range(2):
            weight = abs(1 - dx - (x - column)) * abs(1 - dy - (y - row))
            colour = _along(colour, _vector(picture[row + dy], column + dx, 0), weight)
    return colour


@_compiled
def _card_colour(cards: np.ndarray, picture: np.ndarray, index: int, point: Vector) -> Vector:
    offset = _along(point, _vector(cards, index, 0), -1.0)
    u, v = _vector(cards, index, 3), _vector(cards, index, 6)
    material, value = cards[index, 9], cards[index, 10]
    if material == PRINT:
        return _printed(picture, _dot(offset, u) / _dot(u, u), _dot(offset, v) / _dot(v, v))
    x, y = _dot(offset, _unit(u)), _dot(offset, _unit(v))
    if material == WOOD:
        rings = math.sin(260 * y + 9 * _noise(7 * x + value, 22 * y))
        tone = 0.62 + 0.16 * rings + 0.4 * _noise(60 * x + value, 420 * y)
        return 0.42 * tone, 0.27 * tone, 0.15 * tone
    if material == WALL:
        tile = (math.floor(x / 0.04) + math.floor(y / 0.04)) % 2
        tone = 0.62 + 0.2 * tile + 0.3 * _noise(170 * x + value, 170 * y)
        return 0.26 * tone, 0.33 * tone, 0.42 * tone
    if material == CLOTH:
        value *= 0.6 + 0.4 * _noise(40 * x, 40 * y) + 0.4 * _noise(300 * x, 300 * y)
    return value, value, value


@_compiled
def _reflectances(cosine: float) -> tuple[float, float]:
    """Fresnel's power reflectances across (s) and within (p) the plane of incidence."""
    n = REFRACTIVE_INDEX
    inside = math.sqrt(1 - (1 - cosine * cosine) / (n * n))
    across = (cosine - n * inside) / (cosine + n * inside)
    within = (n * cosine - inside) / (n * cosine + inside)
    return across * across, within * within


@_compiled
def _trace(
    spheres: np.ndarray, cards: np.ndarray, picture: np.ndarray, origin: Vector, ray: Vector
) -> Any:
    """Light (R, G, B) along an axis's trace in the image and across it; the axis; the distance."""
    black = (0.0, 0.0, 0.0)
    distance, hit = _nearest(spheres, cards, origin, ray)
    if hit < 0:
        return black, black, (1.0, 0.0, 0.0), distance
    point = _along(origin, ray, distance)
    if hit < len(spheres):
        normal = _unit(_along(point, _vector(spheres, hit, 0), -1.0))
        x, y = 190 * (point[0] + 0.4 * point[2]), 190 * (point[1] - 0.6 * point[2])
        colour = _along(black, _vector(spheres, hit, 4), 0.82 + 0.3 * _noise(x, y))
        gloss = spheres[hit, 7]
    else:
        card = hit - len(spheres)
        normal = _unit(_facing(_vector(cards, card, 3), _vector(cards, card, 6)))
        colour, gloss = _card_colour(cards, picture, card, point), cards[card, 13]
        if cards[card, 9] < WOOD:  # evenly lit targets
            dolp = cards[card, 11] if cards[card, 9] == FILM else 0.0
            passed, blocked = (1 + dolp) / 2, (1 - dolp) / 2
            axis = _along(black, _unit(_vector(cards, card, 3)), math.cos(cards[card, 12]))
            axis = _along(axis, _unit(_vector(cards, card, 6)), math.sin(cards[card, 12]))
            return _along(black, colour, passed), _along(black, colour, blocked), axis, distance

    cosine = min(max(-_dot(ray, normal), 1e-4), 1.0)
    across, within = _reflectances(cosine)
    direct = max(_dot(normal, _KEY_LIGHT), 0.0) * _unshadowed(spheres, point, _KEY_LIGHT, hit)
    ambient = 0.24 + 0.08 * _dot(normal, _UP) + 0.1 * _unshadowed(spheres, point, _UP, hit)
    lit = (ambient + 0.75 * direct) / 2
    mirrored = _along(ray, normal, 2 * cosine)
    surround = 0.25 + 0.5 * _ramp(_dot(mirrored, _UP), -0.1, 0.6)
    surround += 2.4 * _ramp(_dot(mirrored, _SOFTBOX), 0.93, 0.995)
    surround += 11.0 * _ramp(_dot(mirrored, _KEY_LIGHT), 0.94, 0.975)
    glare = gloss * surround * (0.25 + 0.75 * _unshadowed(spheres, point, mirrored, hit)) / 2
    white = (1.0, 1.0, 1.0)
    in_plane = _along(_along(black, colour, lit * (1 - within)), white, glare * within)
    out_of_plane = _along(_along(black, colour, lit * (1 - across)), white, glare * across)
    return in_plane, out_of_plane, normal, distance  # the plane of incidence holds the normal


@_compiled
def trace_rays(
    spheres: np.ndarray,
    cards: np.ndarray,
    picture: np.ndarray,
    origin: Vector,
    axes: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For the (h, w) rays (x, y, 1) of a camera whose right, up and ahead are the rows of `axes`:
    (3, h, w, 3) float32 Jxx, Jyy, Jxy in R, G, B, and the depth along its axis.
    """
    height, width = xs.shape
    light = np.empty((3, height, width, 3), np.float32)
    depth_m = np.empty((height, width), np.float32)
    right, up, ahead = _vector(axes, 0, 0), _vector(axes, 1, 0), _vector(axes, 2, 0)
    for row in range(height):
        for column in range(width):
            x, y = xs[row, column], ys[row, column]
            ray = _unit(_along(_along(ahead, right, x), up, y))
            first, second, axis, distance = _trace(spheres, cards, picture, origin, ray)
            depth_m[row, column] = distance * _dot(ray, ahead)
            cos = _dot(axis, right) - _dot(axis, ahead) * x
            sin = _dot(axis, up) - _dot(axis, ahead) * y
            length = math.hypot(cos, sin)
            cos, sin = (cos / length, sin / length) if length > 1e-9 else (1.0, 0.0)
            for channel in range(3):
                a, b = first[channel], second[channel]
                light[0, row, column, channel] = a * cos * cos + b * sin * sin
                light[1, row, column, channel] = a * sin * sin + b * cos * cos
                light[2, row, column, channel] = (a - b) * cos * sin
    return light, depth_m
