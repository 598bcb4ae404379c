"""Four full-size frames from a polarization mosaic, without the false polarization of edges.

Bilinear interpolation takes any detail of the brightness between neighbouring photosites for
polarization. So where the brightness bends, each frame's share of it is taken from the quieter
pixels around. Even areas keep their bilinear values.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ....core.bayer import BayerPattern
from ....core.polarization_mosaic import SITES
from ...demosaic import demosaic
from ...display.colours import subsample
from ...polarization import sum_channels

HALF_TRUSTED_BEND = 0.03
"""The second difference of brightness, over the brightness, at which a pixel counts half."""
NOISE_BENDS = 1.5
"""So many times the bend that noise gives are no sign of an edge."""
MONO_REACH_PX, COLOUR_REACH_PX = 1.0, 1.5
"""The standard deviation of the neighbourhood."""
LEAST_CONTRAST = 0.1
"""A neighbourhood with less contrast than this has no two sides to tell apart."""
_TENT = np.array([0.5, 1, 0.5], np.float32)


@dataclass(frozen=True)
class Interpolated:
    frames: np.ndarray
    """(4, H, W, C) float32 in the order of `SITES`, in the mosaic's counts."""
    doubt: np.ndarray
    """(H, W) float32: the variance that edges leave in S1 / S0 and in S2 / S0.

    It is taken to be the square of what was taken away.
    """


def bilinear_frames(mosaic: np.ndarray, bayer: BayerPattern | None) -> np.ndarray:
    """(4, H, W, C) float32 from an (H, W) mosaic, whose cells have the colours of `bayer`."""
    frames = np.zeros((4, *mosaic.shape, 3 if bayer else 1), np.float32)
    for frame, (row, column) in zip(frames, SITES.values(), strict=True):
        own = mosaic[row::2, column::2]
        frame[row::2, column::2] = demosaic(own, bayer) if bayer else own[..., None]
        frame[:] = cv2.sepFilter2D(frame, -1, _TENT, _TENT).reshape(frame.shape)
    return frames


def interpolate(
    light: np.ndarray, bayer: BayerPattern | None, clipped: np.ndarray, dark_dn: float
) -> Interpolated:
    """From (H, W) counts above black. `clipped` pixels are no neighbours to lean on."""
    frames, period_px = bilinear_frames(light, bayer), 4 if bayer else 2
    mean, sigma_px = frames.mean(0), COLOUR_REACH_PX if bayer else MONO_REACH_PX
    level = np.maximum(mean, np.float32(dark_dn / 4))
    trust = _trust(frames, mean, sum_channels(level), period_px // 2)[..., None]
    weight = trust**2 * ~clipped[..., None] + np.float32(1e-12)
    total = _blurred(weight, sigma_px)

    def around(values: np.ndarray) -> np.ndarray:
        return _blurred(values * weight, sigma_px) / total

    # Light from the two sides of an edge mixes, so a share is linear in 1 / brightness.
    darkness = np.float32(dark_dn) / level
    usual = around(darkness)
    spread = np.maximum(around(darkness**2) - usual**2, 0)
    leverage = (darkness - usual) / (spread + (LEAST_CONTRAST * usual) ** 2)
    doubt = np.zeros(light.shape, np.float32)
    for frame in frames:
        share = (frame - mean) / level
        typical = around(share)
        expected = typical + leverage * (around(share * darkness) - typical * usual)
        change = (1 - trust) * (expected - share) * level
        frame += change
        doubt += sum_channels(change) ** 2
    doubt = _blurred(doubt, period_px / 2) / sum_channels(level) ** 2
    return Interpolated(frames, doubt)


def _trust(frames: np.ndarray, mean: np.ndarray, level: np.ndarray, step_px: int) -> np.ndarray:
    """(H, W) from 1 in even areas, however noisy, to 0 on edges of any colour."""
    # The misfit has the noise of the mean, and little of the scene.
    misfit = (frames[0] + frames[2]) / 2 - mean
    shot_noise = np.sqrt(level)
    noise = np.median(subsample(_bend(misfit, step_px) / shot_noise)) * shot_noise
    excess = np.maximum(_bend(mean, step_px) - NOISE_BENDS * noise, 0)
    return 1 / (1 + (excess / (HALF_TRUSTED_BEND * level)) ** 2)


def _bend(image: np.ndarray, step_px: int) -> np.ndarray:
    """(H, W): the size of the second differences across and down, summed over channels."""
    second, same = np.zeros(2 * step_px + 1, np.float32), np.ones(1, np.float32)
    second[::step_px] = 1, -2, 1
    across, down = (cv2.sepFilter2D(image, -1, *pair) for pair in ((second, same), (same, second)))
    sizes = (np.abs(across) + np.abs(down)).reshape(image.shape)
    return _blurred(sum_channels(sizes), 0.7 * step_px)


def _blurred(values: np.ndarray, sigma_px: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma_px).reshape(values.shape)
