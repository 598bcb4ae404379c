"""Generated Stokes images, as varied as real light: print, fabric, glass, metal, screens.

A polarization is the complex number q + iu, whose angle is twice the AoLP.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ...drivers.simulated.studio.layout import log_uniform
from ...reconstruction.rig.filters import blurred, slope
from .patterns import ImageSize, Random, any_outline, clouds, grating, pattern

WAVELENGTHS_UM = np.array([0.61, 0.54, 0.46], np.float32)


@dataclass(frozen=True)
class StokesField:
    stokes: np.ndarray
    """(3, H, W, 3) float32, in any unit."""
    glare: np.ndarray | None = None
    """(3, H, W, 3): its specular part, which may move between the views."""

    def changed(self, change: Callable[[np.ndarray], np.ndarray]) -> "StokesField":
        return StokesField(change(self.stokes), None if self.glare is None else change(self.glare))


def _stokes(light: np.ndarray, polarization: np.ndarray | complex) -> np.ndarray:
    shares = np.atleast_3d(np.asarray(polarization, np.complex64))
    shares = shares / np.maximum(np.abs(shares), 1)
    return np.stack([light, light * shares.real, light * shares.imag]).astype(np.float32)


def _random_direction(random: Random) -> complex:
    return complex(np.exp(2j * np.pi * random.random()))


def _swirl(random: Random, shape: ImageSize, size_px: float) -> np.ndarray:
    return clouds(random, shape, size_px) + 1j * clouds(random, shape, size_px)


def _colour(random: Random, low: float, high: float) -> np.ndarray:
    tint = np.exp(random.normal(0, random.choice((0.05, 0.2, 0.8)), 3))
    return (log_uniform(random, low, high) * tint / tint.max()).astype(np.float32)


def _paint(random: Random, shape: ImageSize, zoom: float, blank_share: float) -> np.ndarray:
    ground = _colour(random, 0.3, 1) if random.random() < 0.65 else _colour(random, 0.02, 0.3)
    paint = np.broadcast_to(ground, (*shape, 3))
    for _ in range(0 if random.random() < blank_share else random.integers(1, 3)):
        cover = pattern(random, shape, zoom) * min(log_uniform(random, 0.08, 3), 1)
        paint = paint + cover[..., None] * (_colour(random, 0.03, 1) - paint)
    shading = clouds(random, shape, max(shape) * random.uniform(0.2, 0.8))
    return paint * np.exp(shading * random.uniform(0.02, 0.3))[..., None]


def _arbitrary_polarization(
    random: Random, shape: ImageSize, zoom: float, largest_px: float = 60
) -> np.ndarray:
    """Polarization that neither the shape nor the brightness predicts."""
    kind, size_px = random.random(), log_uniform(random, 2, largest_px)
    strength = log_uniform(random, 0.03, 0.5)
    if kind < 0.4:
        return strength * _random_direction(random) * grating(random, shape, 2.5 * size_px)
    if kind < 0.6:
        peak = strength * _random_direction(random)
        return peak * (pattern(random, shape, zoom) - random.random())
    if kind < 0.7:
        return np.full(shape, random.uniform(0.05, 1) * _random_direction(random))
    return strength / 2 * _swirl(random, shape, size_px)


def _relief(random: Random, light: np.ndarray) -> np.ndarray:
    """The polarization of threads, grooves and raised ink: along edges, most towards the lamp."""
    grey = blurred(np.log(light.sum(-1) + 0.03), random.uniform(0.5, 1.2))
    steep = slope(grey) - 1j * slope(grey, across=False)
    if random.random() < 0.5:
        return log_uniform(random, 0.05, 0.6) * steep * steep / (np.abs(steep) + 0.05)
    return log_uniform(random, 0.05, 0.4) * (
        steep * _random_direction(random) + steep.conj() * _random_direction(random)
    )


def _tilt(random: Random, inside_px: np.ndarray) -> np.ndarray:
    """The tilt of a rounded or bevelled body: its sin², at twice the angle that it faces."""
    rim_px = max(float(inside_px.max()), 2) * min(log_uniform(random, 0.05, 3), 1)
    rounded = blurred(inside_px, min(1 + rim_px / 5, 6))
    facing = slope(rounded) - 1j * slope(rounded, across=False)
    sine = (1 - inside_px / rim_px).clip(0, 1)
    return sine * sine * facing * facing / (np.abs(facing) ** 2 + 0.02)


def _fringes(random: Random, shape: ImageSize, polarization: complex) -> np.ndarray:
    """(H, W, 3): what stressed plastic makes of polarized light, in each colour."""
    size_px = log_uniform(random, 15, 90)
    stress = _swirl(random, shape, size_px) + 0.1 * _swirl(random, shape, size_px / 3)
    axis = (stress / (np.abs(stress) + 1e-6))[..., None]
    delay = np.abs(stress)[..., None] * (log_uniform(random, 0.5, 4) / WAVELENGTHS_UM)
    own = polarization * axis.conj()
    return axis * (own.real + 1j * own.imag * np.cos(delay) * np.exp(-((delay / 25) ** 2)))


def _surface(random: Random, tilt: np.ndarray, zoom: float, blank_share: float) -> StokesField:
    """Paint under a gloss, or metal."""
    shape, kind = tilt.shape, random.random()
    paint = _paint(random, shape, zoom, blank_share)
    paint = paint * (1 - random.random() * np.abs(tilt))[..., None]
    drift = _random_direction(random) + random.random() * _swirl(random, shape, max(shape) / 2)
    own = tilt * random.uniform(0, 0.12) + drift * log_uniform(random, 0.003, 0.04)
    if random.random() < 0.25:
        own = own + _arbitrary_polarization(random, shape, zoom)
    if random.random() < 0.45:
        own = own + _relief(random, paint)
    if random.random() < 0.25:
        own = own + log_uniform(random, 0.005, 0.05) * _swirl(random, shape, zoom * 2)
    lamps = clouds(random, shape, log_uniform(random, 8, 90), log_uniform(random, 0.3, 8))
    sheen = (log_uniform(random, 0.7, 10) * (lamps - random.uniform(0, 1.8))).clip(0, 1)
    sheen = sheen * log_uniform(random, 0.01, 0.8) + log_uniform(random, 0.001, 0.05)
    mirrored = -tilt * random.uniform(0.3, 1.2) + drift * log_uniform(random, 0.05, 0.8)
    sheen = (sheen * (1 + 2 * np.abs(tilt)))[..., None] * _colour(random, 0.9, 1) ** 0.2
    if kind < 0.15:
        sheen, paint = sheen + paint * 0.6, paint * 0.05
        mirrored = mirrored * random.uniform(0.1, 0.5)
    glare = _stokes(sheen, mirrored)
    return StokesField(_stokes(paint, own) + glare, glare)


def _clear(random: Random, behind: np.ndarray, inside_px: np.ndarray, zoom: float) -> StokesField:
    """Glass or clear plastic: it bends what lies behind, has a dark rim, and may be stressed."""
    shape, tilt = inside_px.shape, _tilt(random, inside_px)
    bend = np.sqrt(tilt) * random.uniform(0, 12)
    rows, columns = np.indices(shape, np.float32)
    places = (columns + bend.real).astype(np.float32), (rows - bend.imag).astype(np.float32)
    light, s1, s2 = (
        cv2.remap(np.ascontiguousarray(plane), *places, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        for plane in behind
    )
    passed = (s1 + 1j * s2) / (light + 1e-4)
    if abs(mean := complex(passed.mean())) > 0.2:
        passed = _fringes(random, shape, mean)
    ridges = np.sin(inside_px / (zoom * random.uniform(0.7, 3))) * random.random()
    clearness = 1 - np.abs(tilt) ** 2 * random.uniform(0.2, 0.6) * (1 + 0.6 * ridges)
    if random.random() < 0.3:
        clearness = clearness * (1 - random.uniform(0.05, 0.3) * pattern(random, shape, zoom))
    passed = passed + (tilt * random.uniform(0, 0.35) * (1 + ridges))[..., None]
    body = _stokes(light * (0.92 * clearness)[..., None], passed)
    glare = _surface(random, tilt, zoom, 1).glare
    assert glare is not None
    return StokesField(body + 0.4 * glare, 0.4 * glare + 0.5 * body)


def _screen(random: Random, shape: ImageSize, zoom: float, blank_share: float) -> StokesField:
    light = _paint(random, shape, zoom, blank_share) + np.float32(0.2)
    stokes = _stokes(light, random.uniform(0.6, 1) * _random_direction(random))
    return StokesField(stokes, np.zeros_like(stokes))


def make_films(random: Random, shape: ImageSize) -> StokesField:
    """A patterned wall behind films: one even all over, and some even or striped ones on it."""
    paint = _paint(random, shape, log_uniform(random, 1, 3), 0) + np.float32(0.1)
    mottle = random.uniform(0, 0.15) * clouds(random, shape, log_uniform(random, 2, 8))
    paint *= np.exp(mottle)[..., None]
    shares = np.full(shape, random.random() ** 2 * _random_direction(random))
    for _ in range(random.integers(4)):
        area, inside_px = any_outline(random, shape, 0.4, 0.9)
        own = random.random() * _random_direction(random)
        if random.random() < 0.7:
            stripes = grating(random, inside_px.shape, log_uniform(random, 5, 100))
            own = log_uniform(random, 0.05, 0.6) * _random_direction(random) * stripes
        shares[area] += (own - shares[area]) * (inside_px + 0.5).clip(0, 1)
    return StokesField(_stokes(paint, shares))


def with_fine_polarization(field: StokesField, random: Random) -> StokesField:
    """Add relief under one lamp, and patches of fine patterns that the brightness does not show."""
    light, shape = field.stokes[0], field.stokes.shape[1:3]
    added = _relief(random, light) * (1.2 + 0.5 * clouds(random, shape, max(shape) / 4))
    for _ in range(random.choice((0, 3, 8))):
        area, inside_px = any_outline(random, shape, 0.2, 0.6)
        finest = _arbitrary_polarization(random, inside_px.shape, 1, largest_px=14)
        added[area] += finest * (inside_px + 0.5).clip(0, 1)
    shares = (field.stokes[1] + 1j * field.stokes[2]) / (light + 1e-6) + added[..., None]
    return StokesField(_stokes(light, shares), field.glare)


def make_field(random: Random, shape: ImageSize, zoom: float = 1) -> StokesField:
    """Objects before a backdrop, which one time in eight is a screen. `zoom` enlarges textures."""
    is_backlit, flat = random.random() < 0.125, np.zeros(shape, np.complex64)
    field = _screen(random, shape, zoom, 0.8) if is_backlit else _surface(random, flat, zoom, 0.3)
    assert field.glare is not None
    for _ in range(random.integers(4, 12)):
        (rows, columns), inside_px = any_outline(random, shape, 0.15, 0.7)
        area, kind = np.s_[:, rows, columns], random.random()
        if kind < (0.75 if is_backlit else 0.15):
            thing = _clear(random, field.stokes[area], inside_px, zoom)
        elif kind < 0.2:
            thing = _screen(random, inside_px.shape, zoom, 0.3)
        else:
            thing = _surface(random, _tilt(random, inside_px), zoom, 0.25)
        cover = (inside_px + 0.5).clip(0, 1)[..., None]
        field.stokes[area] += cover * (thing.stokes - field.stokes[area])
        field.glare[area] += cover * (thing.glare - field.glare[area])
    return field
