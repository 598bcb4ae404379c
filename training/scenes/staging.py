"""Staging a Stokes image in depth for a rig: as a wall, with pieces cut from it in front."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...core.calibration import RigCalibration
from ...drivers.simulated.studio.layout import log_uniform
from ...reconstruction.rig.filters import blurred
from .fields import StokesField
from .patterns import ImageSize, Random, any_outline, clouds
from .readout import ShotWithTruth, posed, read_out_shot

BASELINE_M = 0.04
WIDE_SHARE = 0.2
"""The fraction of rigs that converge, with views 2° to 9° apart rather than 0.5° to 3°."""
FAR_WALL_SHARE = 0.7


@dataclass(frozen=True)
class _Layer:
    """The wall or a cut-out, on the field's pixels. Disparities are relative to the stage's."""

    field: StokesField
    cover: np.ndarray
    disparity: np.ndarray
    glare_disparity: np.ndarray | None
    """The glare's disparity minus the surface's."""
    glint: np.ndarray | None
    """The log of how much more glare the right camera sees, and the left one less."""


def stage(
    field: StokesField, random: Random, misaim_px: float = 0, wide_share: float = WIDE_SHARE
) -> ShotWithTruth:
    """A shot of the field, an eighth narrower than it. The sides' aim is off by `misaim_px`."""
    height, field_width = field.stokes.shape[1:3]
    shape, is_wide = (height // 2 * 2, field_width * 7 // 16 * 2), random.random() < wide_share
    focal_px = shape[1] * (random.uniform(1.6, 3.4) if is_wide else random.uniform(1, 2))
    apart_deg = log_uniform(random, *((2, 9) if is_wide else (0.5, 3)))
    stage_px = float(focal_px * np.radians(apart_deg))
    depth_px = min(stage_px * random.uniform(0.15, 0.7), 0.12 * shape[1])
    # Under a narrow rig, made-up glints would pass for polarization; the tabletops trace real ones.
    moves = is_wide and field.glare is not None
    layers = _layers(field, random, depth_px, apart_deg if moves else 0.0)
    if is_wide:
        misaim_px += random.choice((0, 0.15, 0.5))
        if random.random() < FAR_WALL_SHARE:
            layers[0] = _far_away(layers[0], random, stage_px)
    ideal, lights, cameras = RigCalibration.ideal(shape, focal_px, BASELINE_M), [], []
    for camera, baselines in zip(ideal.cameras, (-1, 0, 1), strict=True):
        baselines *= random.uniform(0.4, 1.2) if is_wide and baselines < 0 else 1
        turn, _ = cv2.Rodrigues(np.array([0, is_wide * baselines * np.radians(apart_deg), 0]))
        columns, rows = _unturned(shape, focal_px, turn)
        misaimed_px = random.normal(0, misaim_px, 2).tolist()
        dx, dy = misaimed_px if baselines else (0.0, 0.0)
        columns += (field_width - shape[1]) / 2 + baselines * stage_px + dx
        lights.append(_seen(layers, baselines, columns, rows + dy))
        cameras.append(posed(camera, baselines * BASELINE_M, turn))
    return read_out_shot(lights, ideal.model_copy(update={"cameras": tuple(cameras)}), random, 0.85)


def _layers(field: StokesField, random: Random, depth_px: float, moving_deg: float) -> list[_Layer]:
    shape, layers = field.stokes.shape[1:3], []
    rows, columns = np.indices(shape, np.float32) / np.float32(shape[1]) - 0.5
    for nearness in (-0.4, *sorted(random.uniform(-0.1, 0.8, random.integers(1, 4)).tolist())):
        cover, across, down = np.ones(shape, np.float32), *random.normal(0, 0.15, 2).tolist()
        shown, bulge = field, clouds(random, shape, shape[1] / 3) * random.choice((0, 0.03))
        if layers:
            cover[:] = 0
            for _ in range(random.integers(1, 3)):
                area, inside_px = any_outline(random, shape, 0.2, 0.55)
                cover[area] = np.maximum(cover[area], (inside_px + 0.5).clip(0, 1))
            shown = _moved(field, random)
        disparity = depth_px * (nearness + across * columns + down * rows + bulge)
        apart = glint = None
        if moving_deg:
            wobble = clouds(random, shape, log_uniform(random, 25, 150))
            apart = moving_deg * log_uniform(random, 0.3, 5) * (0.5 * wobble - 1)
            glint = clouds(random, shape, log_uniform(random, 15, 150))
            glint *= moving_deg * log_uniform(random, 0.01, 0.15)
        layers.append(_Layer(shown, cover, disparity.astype(np.float32), apart, glint))
    return layers


def _far_away(wall: _Layer, random: Random, stage_px: float) -> _Layer:
    """Above some row, the wall gives way to a room so far off that each camera sees another."""
    shape = wall.cover.shape
    edge = random.uniform(0.3, 1) + 0.1 * clouds(random, shape, shape[1] / 2)
    is_far = np.linspace(0, 1, shape[0])[:, None] < edge
    blur_px = log_uniform(random, 1, 8)

    def defocused(stokes: np.ndarray) -> np.ndarray:
        soft = np.stack([blurred(plane, blur_px) for plane in stokes])
        return np.where(is_far[..., None], soft, stokes)

    disparity = wall.disparity - is_far * np.float32(stage_px * random.uniform(0.3, 0.85))
    return replace(wall, field=wall.field.changed(defocused), disparity=disparity)


def _moved(field: StokesField, random: Random) -> StokesField:
    """The field shifted, and rotated by 180°, which leaves Stokes values as they are."""
    shifts = [int(random.integers(side // 4 + 1)) for side in field.stokes.shape[1:3]]
    return field.changed(lambda stokes: np.roll(stokes[:, ::-1, ::-1], shifts, (1, 2)))


def _unturned(shape: ImageSize, focal_px: float, turn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where a turned camera's pixels would lie if it looked straight ahead."""
    centre = (np.array(shape[::-1]) - 1) / 2
    x, y = np.meshgrid(*((np.arange(n) - (n - 1) / 2) / focal_px for n in shape[::-1]))
    rays = np.dstack([x, y, np.ones(shape)]) @ turn
    columns, rows = np.moveaxis(rays[..., :2] / rays[..., 2:] * focal_px + centre, -1, 0)
    return columns.astype(np.float32), rows.astype(np.float32)


def _seen(
    layers: list[_Layer], baselines: float, columns: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """The Stokes image that reaches a camera this many `baselines` to the right."""
    light = np.zeros((3, *columns.shape, 3), np.float32)
    for layer in layers:
        at = columns
        for _ in range(3):
            at = columns + baselines * _read(layer.disparity, at, rows)
        cover = _read(layer.cover, at, rows)
        left, top, width, height = cv2.boundingRect((cover > 0).view(np.uint8))
        if not width:
            continue
        area = np.s_[top : top + height, left : left + width]
        at, down, field = at[area], rows[area], layer.field
        seen = _read_stokes(field.stokes, at, down)
        if baselines and layer.glare_disparity is not None:
            assert field.glare is not None and layer.glint is not None
            elsewhere = at + baselines * _read(layer.glare_disparity, at, down)
            gain = np.exp(baselines * _read(layer.glint, at, down))[..., None]
            seen += gain * _read_stokes(field.glare, elsewhere, down)
            seen -= _read_stokes(field.glare, at, down)
        behind = light[:, area[0], area[1]]
        behind += cover[area][..., None] * (seen - behind)
    return light


def _read(
    image: np.ndarray, columns: np.ndarray, rows: np.ndarray, method: int = cv2.INTER_LINEAR
) -> np.ndarray:
    columns, rows = (np.ascontiguousarray(place, np.float32) for place in (columns, rows))
    return cv2.remap(image, columns, rows, method, borderMode=cv2.BORDER_REFLECT)


def _read_stokes(stokes: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.stack([_read(plane, columns, rows, cv2.INTER_LANCZOS4) for plane in stokes])
