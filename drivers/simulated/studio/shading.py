"""The light at one point: lamps, sky and one bounce, off a rough surface by Fresnel's equations.

Light is a coherency matrix (Jxx, Jyy, Jxy). Its x lies across the ray and the camera's up.
The loops over rays are in single precision and free of branches, so that they vectorize.
"""

from typing import Any

import numpy as np

from ..tracer import Vector
from .layout import METAL, PLASTIC, Studio
from .shapes import FAR_M, compiled, cross, dot, meet, mix, single, unit

SKY_RAYS, GLOSS_RAYS, LAMP_SIDE = 48, 64, 5
_FIRST_LAMP_RAY = SKY_RAYS + GLOSS_RAYS
VALUES = 12
"""A point's shading is the diffuse light in R, G, B, then the specular Jxx, Jyy, Jxy of each."""
_F = np.float32
_0, _1, _2, _TINY = _F(0), _F(1), _F(2), _F(1e-6)


def _sunflower(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Even steps from 0 to 1, each with the cosine and sine of a golden turn."""
    steps = np.arange(count) + 0.5
    turns = steps * np.pi * (3 - np.sqrt(5))
    return steps / count, np.stack([np.cos(turns), np.sin(turns)])


def lighting(studio: Studio) -> tuple[np.ndarray, ...]:
    """What `shade` needs of a scene, with room to work in."""
    shares, turns = _sunflower(SKY_RAYS)
    spokes = np.vstack([turns * np.sqrt(shares), np.sqrt(1 - shares)])
    shares, turns = _sunflower(GLOSS_RAYS)
    slopes = turns * np.sqrt(-np.log1p(-shares))  # Beckmann's, at a roughness of 1
    steps = (np.arange(LAMP_SIDE) + 0.5) * 2 / LAMP_SIDE - 1
    grid = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    bulbs = [  # place, direction, light and area
        [
            *lamp["centre"] + lamp["half"] * at @ lamp["axes"][:2],
            *lamp["axes"][2],
            *lamp["light"],
            (2 * lamp["half"] / LAMP_SIDE) ** 2,
        ]
        for lamp in studio.lamps
        for at in grid
    ]
    count = _FIRST_LAMP_RAY + len(bulbs)
    tables = spokes, slopes, np.transpose(bulbs), _reflected_colours(studio), studio.sky
    room = np.zeros((3, count)), np.zeros((9, count))
    singles = (np.ascontiguousarray(table, _F) for table in (*tables, *room))
    return *singles, np.empty(count, np.int32)


def _reflected_colours(studio: Studio) -> np.ndarray:
    """The one colour, partly shaded, that each object shows in reflections."""
    things, lamps = studio.things, studio.lamps
    normals = np.array([(0, 1, 0), (0, 0, -1)] + [(0, 0, -0.5)] * (len(things) - 2))
    shares = np.maximum(-normals @ lamps["axes"][:, 2].T, 0.1) * lamps["half"] ** 2
    lit = shares / ((lamps["centre"] ** 2).sum(1) + lamps["half"] ** 2) @ lamps["light"]
    lit += (0.55 + 0.2 * normals[:, 1:2]) * studio.sky.mean(0)
    is_metal = things["material"][:, None] == METAL
    plain = 0.84 * things["colours"].mean(1) + 0.05
    return lit * np.where(is_metal, np.minimum(0.35 + 0.1 * things["extinction"], 0.9), plain)


@compiled
def reflectances(cosine: Any, index: Any, extinction: Any) -> tuple[Any, Any]:
    """Fresnel's s and p power reflectances, for a dielectric or a metal."""
    cos2, loss = cosine * cosine, _2 * index * extinction
    sin2, real = _1 - cos2, index * index - extinction * extinction - _1 + cos2
    size = np.sqrt(real * real + loss * loss)
    term = cosine * np.sqrt(max(_2 * (size + real), _0))
    across = (size + cos2 - term) / (size + cos2 + term)
    base = cos2 * size + sin2 * sin2
    return across, across * (base - term * sin2) / (base + term * sin2)


@compiled
def trace_in_image(axis: Any, right: Any, up: Any) -> tuple[Any, Any, Any]:
    """The coherency matrix of unit light polarized along `axis`, as the camera sees it."""
    x, y = dot(axis, right), dot(axis, up)
    scale = _1 / (x * x + y * y + _2 * _TINY)
    return (x * x + _TINY) * scale, (y * y + _TINY) * scale, x * y * scale


@compiled
def _unmasked(cosine: Any, roughness: Any) -> Any:
    """Smith's share of Beckmann facets in view, by Walter's rational fit."""
    a = min(cosine / (roughness * np.sqrt(max(_1 - cosine * cosine, _TINY))), _F(1.6))
    return (_F(3.535) + _F(2.181) * a) * a / (_1 + (_F(2.276) + _F(2.577) * a) * a)


@compiled
def _fifth(value: Any) -> Any:
    return value * value * value * value * value


@compiled
def _aim(lit: Any, point: Any, normal: Any, view: Any, roughness: Any) -> None:
    """Rays over the hemisphere, through the glossy lobe, and to every bulb of the lamps."""
    spokes, slopes, bulbs, _, _, rays, work, _ = lit
    first = single(unit(cross(normal, (0.36, 0.48, 0.8))))
    second = cross(normal, first)
    work[0, :_FIRST_LAMP_RAY] = FAR_M
    for i in range(SKY_RAYS):
        for k in range(3):
            rays[k, i] = first[k] * spokes[0, i] + second[k] * spokes[1, i]
            rays[k, i] += normal[k] * spokes[2, i]
    along = dot(first, view), dot(second, view), dot(normal, view)
    for i in range(GLOSS_RAYS):
        a, b = roughness * slopes[0, i], roughness * slopes[1, i]
        scale = _2 * (a * along[0] + b * along[1] + along[2]) / (_1 + a * a + b * b)
        for k in range(3):
            rays[k, SKY_RAYS + i] = scale * (a * first[k] + b * second[k] + normal[k]) - view[k]
    for i in range(bulbs.shape[1]):
        way = bulbs[0, i] - point[0], bulbs[1, i] - point[1], bulbs[2, i] - point[2]
        work[0, _FIRST_LAMP_RAY + i] = distance = np.sqrt(dot(way, way))
        for k in range(3):
            rays[k, _FIRST_LAMP_RAY + i] = way[k] * (_1 / distance)


@compiled
def _collect(lit: Any, normal: Any, out: np.ndarray) -> None:
    """Leave each ray's light in `work[1:4]`, and each bulb's solid angle in `work[4]`."""
    _, _, bulbs, glows, sky, rays, work, hits = lit
    for i in range(_FIRST_LAMP_RAY):
        hit, steep = hits[i], abs(rays[1, i])
        sheen = _F(0.5) * _fifth(_1 - steep) if hit == 0 else _0
        for k in range(3):
            above = sky[0, k] + steep * (sky[1, k] - sky[0, k])
            work[1 + k, i] = above if hit < 0 else glows[hit, k] + sheen * above
    for bulb in range(bulbs.shape[1]):
        i = _FIRST_LAMP_RAY + bulb
        tilt = dot(
            (rays[0, i], rays[1, i], rays[2, i]), (bulbs[3, bulb], bulbs[4, bulb], bulbs[5, bulb])
        )
        work[4, i] = spread = bulbs[9, bulb] / (work[0, i] * work[0, i])
        solid_angle = spread * max(-tilt, _0) * _F(hits[i] < 0)
        for k in range(3):
            work[1 + k, i] = bulbs[6 + k, bulb] * solid_angle
    red = green = blue = _0
    for i in range(len(hits)):
        rise = max(dot((rays[0, i], rays[1, i], rays[2, i]), normal), _0)
        weight = _F(1 / SKY_RAYS) if i < SKY_RAYS else rise * _F(i >= _FIRST_LAMP_RAY) / _F(np.pi)
        weight *= _F(0.96) * (_1 - _fifth(_1 - rise))  # what Fresnel lets in
        red += weight * work[1, i]
        green += weight * work[2, i]
        blue += weight * work[3, i]
    out[0], out[1], out[2] = red, green, blue


@compiled
def _weigh_facets(lit: Any, normal: Any, frame: Any, roughness: Any) -> None:
    """Leave each ray's weight, its cosine on its facet, and that facet's trace in `work[4:9]`."""
    rays, work = lit[5], lit[6]
    view, right, up = frame
    facing = max(dot(normal, view), _F(1e-3))
    in_view = _unmasked(facing, roughness) / facing
    for i in range(rays.shape[1]):
        ray = rays[0, i], rays[1, i], rays[2, i]
        between = ray[0] + view[0], ray[1] + view[1], ray[2] + view[2]
        length, rise = np.sqrt(dot(between, between)) + _TINY, max(dot(ray, normal), _0)
        secant = length / (rise + facing)
        # A narrower lobe would show the lamp's bulbs one by one.
        sharpness = _1 / max(roughness * roughness, work[4, i] * _F(1 / 7))
        density = max(_1 - (secant * secant - _1) * sharpness * _F(1 / 25), _0)
        density = _fifth(_fifth(min(density, _1))) * _F(1.04 / np.pi)  # about exp(−x) / π
        to_bulb = density * sharpness * (secant * secant) * (secant * secant) * _F(0.25)
        sampled = length * secant * _F(0.5 / GLOSS_RAYS)
        weight = to_bulb if i >= _FIRST_LAMP_RAY else sampled if i >= SKY_RAYS else _0
        work[4, i] = weight * in_view * _unmasked(rise, roughness) * _F(0.5)
        work[5, i] = min(length * _F(0.5), _1)
        work[6, i], work[7, i], work[8, i] = trace_in_image(between, right, up)


@compiled
def shade(
    things: Any, lit: Any, thing: Any, point: Vector, normal: Vector, frame: Any, out: np.ndarray
) -> None:
    """Fill `out`. The samples are fixed, so the result is smooth and free of noise.

    `frame` is the way to the camera, and the image's right and up across it.
    """
    rays, work, hits = lit[5], lit[6], lit[7]
    point, outward = mix(point, 1.0, normal, 2e-4), single(normal)
    frame = single(frame[0]), single(frame[1]), single(frame[2])
    _aim(lit, single(point), outward, frame[0], thing.roughness)
    meet(things, point, rays, work[0], hits)
    _collect(lit, outward, out)
    out[3:] = 0
    if thing.material != PLASTIC and thing.material != METAL:
        return
    _weigh_facets(lit, outward, frame, thing.roughness)
    for colour in range(3):
        index, extinction, light = thing.index[colour], thing.extinction[colour], work[1 + colour]
        xx = yy = xy = _0
        for i in range(SKY_RAYS, len(hits)):
            across, within = reflectances(work[5, i], index, extinction)
            s, p = across * light[i] * work[4, i], within * light[i] * work[4, i]
            xx += p * work[6, i] + s * work[7, i]
            yy += p * work[7, i] + s * work[6, i]
            xy += (p - s) * work[8, i]
        out[3 + colour], out[6 + colour], out[9 + colour] = xx, yy, xy
