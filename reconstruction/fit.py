"""The least-squares fit of I(θ) = ½ (S0 + S1 cos 2θ + S2 sin 2θ), frame by frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..core.angles import require_three_orientations
from ..core.bayer import cell_channels, parse_bayer
from ..core.errors import InputError
from ..core.frames import clip_level_dn, dark_level_dn
from ..core.maps import Maps
from ..core.stack import StackInfo
from ..core.threads import map_row_blocks
from .assessment import assess_angles, assess_fit, assess_masks, infer_white
from .colours import thin
from .demosaic import demosaic_rows, padded_rows
from .kernels import accumulate_rows, solve_rows
from .polarization import dolp_and_aolp, sum_channels


@dataclass(frozen=True)
class Repair:
    """Raw pixels that were fitted again from some of their samples, and do not count as clipped."""

    indices: np.ndarray
    """(n,) flat indices into one raw frame, sorted."""
    coefficients: np.ndarray
    """(n, 3): a0, a2 and b2 in counts, black not subtracted."""
    squared_misfit: np.ndarray
    """(n,), scaled to N − 3 degrees of freedom."""
    variance_factor: np.ndarray
    """(n,): the variance of S1 and S2, over what all N samples would have given."""

    def within(self, rows: np.ndarray, width: int) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """Which entries lie in these rows of `width` values, and where among those rows."""
        starts, ends = np.searchsorted(self.indices, [rows * width, (rows + 1) * width])
        entries = np.concatenate([np.arange(*span) for span in zip(starts, ends, strict=True)])
        among = np.repeat(np.arange(len(rows)), ends - starts)
        return entries, (among, self.indices[entries].astype(np.intp) % width)


class StreamingFit:
    """Keeps running sums per pixel, so memory does not grow with the number of frames."""

    def __init__(self, frame_shape: Sequence[int]) -> None:
        self.frame_shape = tuple(frame_shape)
        if len(frame_shape) < 2 or self.frame_shape[2:] not in ((), (1,), (3,)) or 0 in frame_shape:
            raise InputError(
                f"Frames of shape {self.frame_shape} are not images.",
                "Give a stack of shape (N, H, W) or (N, H, W, 3).",
            )
        self.angles_deg: list[float] = []
        height, row_values = frame_shape[0], int(np.prod(frame_shape[1:]))
        self._sums = np.zeros((height, 4, row_values))
        self._peak = np.full((height, row_values), -np.inf, np.float32)
        self._whole_numbers = True

    def add(self, frames: np.ndarray, angles_deg: Sequence[float] | np.ndarray) -> None:
        """Add (n, H, W[, 3]) linear frames, black not subtracted, taken at these angles."""
        double = 2 * np.radians(np.asarray(angles_deg, float))
        if frames.shape != (len(double), *self.frame_shape) or not np.isfinite(double).all():
            raise InputError(
                f"Frames of shape {frames.shape} do not go with {len(double)} finite angles and "
                f"images of shape {self.frame_shape}.",
                "Give one angle for each frame.",
            )
        self._whole_numbers &= frames.dtype.kind in "ui"
        dtype = frames.dtype if frames.dtype in (np.uint8, np.uint16) else np.float32
        flat = np.ascontiguousarray(frames, dtype).reshape(len(frames), *self._peak.shape)
        arguments = (flat, np.cos(double), np.sin(double), self._sums, self._peak)
        map_row_blocks(lambda top, end: accumulate_rows(*arguments, top, end), len(self._sums), 128)
        self.angles_deg.extend(float(angle) for angle in angles_deg)

    def finish(self, info: StackInfo, repair: Repair | None = None) -> Maps:
        """As `maps`, in less memory: the sums are given up, and the fit cannot be used again."""
        return self.maps(info, repair)

    def maps(self, info: StackInfo, repair: Repair | None = None) -> Maps:
        """The maps of the frames so far. `info` gives the Bayer pattern and the levels."""
        require_three_orientations(self.angles_deg)
        height, width = self.frame_shape[:2]
        if info.bayer and (len(self.frame_shape) != 2 or min(height, width) < 2):
            raise InputError(
                f"Images of shape {self.frame_shape} are not Bayer mosaics.",
                "Give a Bayer pattern only for raw, single-channel frames.",
            )
        findings = [*info.findings, *assess_angles(self.angles_deg)]
        if info.white_dn is None:
            white_dn, note = infer_white(self._peak, self._whole_numbers)
            findings.append(note)
        else:
            white_dn = info.white_dn
        if white_dn <= info.black_dn:
            raise InputError(
                f"The black level {info.black_dn:g} is not below the white level {white_dn:g}.",
                "Give both in the images' own counts.",
            )
        channels = 3 if info.bayer else self._peak.shape[1] // width
        stokes = np.empty((3, height, width, channels), np.float32)
        dolp, aolp, residual = (np.zeros((height, width), np.float32) for _ in range(3))
        clipped, dark = (np.empty((height, width), bool) for _ in range(2))
        double = 2 * np.radians(self.angles_deg)
        design = np.stack([np.ones_like(double), np.cos(double), np.sin(double)], 1)
        inverse = np.linalg.inv(design.T @ design)
        spare_samples = len(double) - 3

        def fill(top: int, end: int) -> None:
            block = slice(top, end)
            misfit, clipped[block] = self._solve(top, end, inverse, info, white_dn, stokes, repair)
            summed = sum_channels(stokes[:, block])
            dolp[block], aolp[block] = dolp_and_aolp(summed)
            mean_dn = summed[0] / (2 * channels)
            dark[block] = mean_dn < dark_level_dn(info.black_dn, white_dn)
            if spare_samples:
                rms_dn = np.sqrt(sum_channels(misfit) / (channels * spare_samples))
                np.divide(rms_dn, mean_dn, out=residual[block], where=mean_dn > 1e-9 * white_dn)

        map_row_blocks(fill, height)
        valid = ~(clipped | dark)
        findings += assess_masks(clipped, dark)
        findings += assess_fit(thin(dolp)[thin(valid)], thin(residual)[thin(valid)], len(double))
        used = {"angles_deg": tuple(self.angles_deg), "white_dn": white_dn}
        info = info.model_copy(update=used | {"findings": tuple(findings)})
        return Maps(stokes, dolp, aolp, valid, residual, info)

    def _solve(
        self,
        top: int,
        end: int,
        inverse: np.ndarray,
        info: StackInfo,
        white_dn: float,
        stokes: np.ndarray,
        repair: Repair | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fill some rows of `stokes`; return their squared misfit and where they clip."""
        block = stokes[:, top:end]
        rows = padded_rows(top, end, len(self._sums)) if info.bayer else np.arange(top, end)
        planes, broken = solve_rows(self._sums, rows, inverse, info.black_dn)
        clipped = (broken | (self._peak[rows] >= clip_level_dn(white_dn))).view(np.uint8)
        if repair:
            entries, at = repair.within(rows, clipped.shape[1])
            planes[:3, at[0], at[1]] = 2 * (repair.coefficients[entries] - (info.black_dn, 0, 0)).T
            planes[3][at] = repair.squared_misfit[entries]
            clipped[at] = 0
        if not info.bayer:
            block[:] = planes[:3].reshape(block.shape)
            shape = block.shape[1:]
            return planes[3].reshape(shape), sum_channels(clipped.reshape(shape)) > 0
        misfit = np.empty_like(block[0])
        for plane, colour in zip(planes, (*block, misfit), strict=True):
            demosaic_rows(plane, cell_channels(info.bayer), colour)
        # Demosaicing spreads a clipped value to its eight neighbours.
        return misfit, cv2.dilate(clipped, np.ones((3, 3), np.uint8))[1:-1] > 0


def fit_frames(
    frames: np.ndarray,
    angles_deg: Sequence[float] | np.ndarray,
    *,
    bayer: str | None = None,
    black_dn: float = 0.0,
    white_dn: float | None = None,
) -> Maps:
    """Fit (N, H, W[, 3]) linear frames that are in memory, one angle for each.

    >>> frames = np.array([150, 100, 50, 100], np.uint8).reshape(4, 1, 1)
    >>> fit_frames(frames, [0, 45, 90, 135]).dolp.round(3).tolist()
    [[0.5]]
    """
    fit = StreamingFit(frames.shape[1:])
    fit.add(frames, angles_deg)
    pattern = parse_bayer(bayer) if bayer else None
    return fit.maps(StackInfo(angles_deg=(), bayer=pattern, black_dn=black_dn, white_dn=white_dn))
