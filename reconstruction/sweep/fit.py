"""The least-squares fit of I(θ) = ½ (S0 + S1 cos 2θ + S2 sin 2θ), frame by frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.angles import require_three_orientations
from ...core.bayer import cell_channels, parse_bayer
from ...core.errors import InputError
from ...core.frames import clip_level_dn, dark_level_dn
from ...core.maps import Maps
from ...core.stack import Levels, StackInfo
from ...core.threads import map_row_blocks
from ...core.white_level import infer_white
from ..bad_pixels import NO_BAD_PIXELS, find_bad_pixels
from ..demosaic import demosaic_rows, padded_rows, sum_colours
from ..display.colours import subsample
from ..polarization import design_matrix, sum_channels
from .bracket_noise import BracketNoise, fade_start_dn
from .correction.trim import trim_planes
from .kernels import accumulate_rows, kernel_input, solve_rows, summarize_rows
from .quality.assessment import assess_angles, assess_fit, assess_masks
from .uncertainty import SampleNoise, empty_error_maps, fill_errors, noise_floor_dn

BAND_BYTES = 50 * 2**20
"""The sums are solved and freed in bands of this size. Each makes the threads wait for the last."""
BLOCK_ROWS = 64


@dataclass(frozen=True)
class RefittedValues:
    """Raw pixels that were fitted again from some of their samples, and do not count as clipped."""

    indices: np.ndarray
    """(n,) flat indices into one raw frame, sorted."""
    coefficients: np.ndarray
    """(n, 3): the terms of 1, cos 2θ and sin 2θ in counts, black not subtracted."""
    squared_misfit: np.ndarray
    """(n,), scaled to N − 3 degrees of freedom."""
    variance_factor: np.ndarray
    """(n,): the variance of S1 and S2, over what all N samples would have given."""

    def within(self, rows: np.ndarray, width: int) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """The entries that lie in these rows of `width` values, and their (row, column) there."""
        starts, ends = np.searchsorted(self.indices, [rows * width, (rows + 1) * width])
        entries = np.concatenate([np.arange(*span) for span in zip(starts, ends, strict=True)])
        among = np.repeat(np.arange(len(rows)), ends - starts)
        return entries, (among, self.indices[entries].astype(np.intp) % width)


class StreamingFit:
    """A least-squares fit of frames as they arrive, of `frame_shape` (H, W) or (H, W, 3).

    It keeps running sums per pixel, so memory does not grow with the number of frames.
    """

    def __init__(self, frame_shape: Sequence[int]) -> None:
        self.frame_shape = tuple(frame_shape)
        if len(frame_shape) < 2 or self.frame_shape[2:] not in ((), (1,), (3,)) or 0 in frame_shape:
            raise InputError(
                f"Frames of shape {self.frame_shape} are not images.",
                "Give a stack of shape (N, H, W) or (N, H, W, 3).",
            )
        self.angles_deg: list[float] = []
        """The angle of each frame added so far, in degrees."""
        height, row_values = frame_shape[0], int(np.prod(frame_shape[1:]))
        self._sums = np.empty((height, 4, row_values))
        self._peak = np.empty((height, row_values), np.float32)
        self._whole_numbers = True
        self.bad_pixels = NO_BAD_PIXELS
        """The hot, stuck and dead pixels that the latest maps of raw frames have left out."""

    @property
    def peak(self) -> np.ndarray:
        """Each raw value's highest so far, in the shape of a frame."""
        if not self.angles_deg:
            self._peak[:] = -np.inf
        return self._peak.reshape(self.frame_shape)

    def add(self, frames: np.ndarray, angles_deg: Sequence[float] | np.ndarray) -> None:
        """Add (n, H, W[, 3]) linear frames in counts, black not subtracted, at n angles."""
        self._require_sums()
        double = 2 * np.radians(np.asarray(angles_deg, float))
        if frames.shape != (len(double), *self.frame_shape) or not np.isfinite(double).all():
            raise InputError(
                f"Frames of shape {frames.shape} do not go with {len(double)} finite angles and "
                f"images of shape {self.frame_shape}.",
                "Give one angle for each frame.",
            )
        self._whole_numbers &= frames.dtype.kind in "ui"
        flat = kernel_input(frames).reshape(len(frames), *self._peak.shape)
        arguments = (flat, np.cos(double), np.sin(double), self._sums, self._peak)

        def accumulate(top: int, end: int) -> None:
            if not self.angles_deg:  # `np.zeros` would fault twice on each page: read, and written
                self._sums[top:end], self._peak[top:end] = 0, -np.inf
            accumulate_rows(*arguments, top, end)

        map_row_blocks(accumulate, len(self._sums), BLOCK_ROWS)
        self.angles_deg.extend(float(angle) for angle in angles_deg)

    def finish(
        self, info: Levels, refitted: RefittedValues | None = None, trim: np.ndarray | None = None
    ) -> Maps:
        """The final maps, in less memory than `maps` needs. The fit cannot be used again.

        A (3, 4) `trim` corrects each raw pixel: it multiplies (S0, S1, S2, 1).
        """
        return self._maps(info, refitted, trim, keep_sums=False)

    def maps(self, info: Levels, refitted: RefittedValues | None = None) -> Maps:
        """The maps of the frames so far. `info`, such as a `StackInfo`, gives their levels."""
        return self._maps(info, refitted, None, keep_sums=True)

    def _maps(
        self,
        levels: Levels,
        refitted: RefittedValues | None,
        trim: np.ndarray | None,
        keep_sums: bool,
    ) -> Maps:
        info = levels if isinstance(levels, StackInfo) else StackInfo(**dict(levels))
        self._require_sums()
        require_three_orientations(self.angles_deg)
        height, width = self.frame_shape[:2]
        if info.bayer and (len(self.frame_shape) != 2 or min(height, width) < 2):
            raise InputError(
                f"Images of shape {self.frame_shape} are not Bayer mosaics.",
                "Give a Bayer pattern only for raw, single-channel frames.",
            )
        findings = [*info.findings, *assess_angles(self.angles_deg)]
        if (white_dn := info.white_dn) is None:
            white_dn, note = infer_white(self.peak, self._whole_numbers)
            findings.append(note)
        if white_dn <= info.black_dn:
            raise InputError(
                f"The black level {info.black_dn:g} is not below the white level {white_dn:g}.",
                "Give both in the images' own counts.",
            )
        info = info.model_copy(update={"angles_deg": tuple(self.angles_deg), "white_dn": white_dn})
        # Checked here, since solving may free the sums.
        has_nans = not self._whole_numbers and not np.isfinite(self._sums[:, 3].max())
        is_raw = info.is_raw and len(self.frame_shape) == 2
        restore = self._fill_in_bad_pixels(info.black_dn, white_dn) if is_raw else None
        solution = _Solution(self._sums, self._peak, width, info, refitted, trim)
        # From the bottom up, because resizing an array frees only its end.
        band_rows = max(BAND_BYTES // (BLOCK_ROWS * self._sums[0].nbytes), 1) * BLOCK_ROWS
        for top in reversed(range(0, height, band_rows)):
            solution.fill_band(top, min(top + band_rows, height))
            if not keep_sums:
                kept_rows = top + 1 if top else 0  # demosaicing the next band takes one more
                self._sums.resize((kept_rows, *self._sums.shape[1:]), refcheck=False)
        if restore and keep_sums:
            restore()
        dolp, residual = solution.dolp, solution.residual
        valid = ~(solution.clipped | solution.dark)
        valid[self.bad_pixels.rows, self.bad_pixels.columns] = False
        when = "or are NaN at some angle" if has_nans else "at some angle"
        findings += assess_masks(solution.clipped, solution.dark, when, info.metering_area)
        some = subsample(valid)
        findings += assess_fit(
            subsample(dolp)[some], subsample(residual)[some], len(self.angles_deg)
        )
        info = info.model_copy(update={"findings": tuple(findings)})
        return Maps(solution.stokes, dolp, solution.aolp, valid, residual, info, **solution.errors)

    def _fill_in_bad_pixels(self, black_dn: float, white_dn: float) -> Callable[[], None]:
        """Give each bad pixel the sums of two neighbours, and return what undoes that."""
        count, sums = len(self.angles_deg), np.moveaxis(self._sums, 1, 2)
        mean = np.empty_like(self._peak)

        def average(top: int, end: int) -> None:
            np.divide(sums[top:end, :, 0], count, out=mean[top:end], dtype=np.float32)

        map_row_blocks(average, len(mean), 320)
        self.bad_pixels = bad = find_bad_pixels(mean, black_dn, white_dn, self._peak, count)
        at = bad.rows, bad.columns
        own = sums[at], self._peak[at]
        bad.fill_in(sums)
        self._peak[at] = self._peak[bad.stand_ins].max(1)

        def restore() -> None:
            sums[at], self._peak[at] = own

        return restore

    def _require_sums(self) -> None:
        if len(self._sums) != len(self._peak):
            raise RuntimeError("this fit is finished, and its sums are gone")


class _Solution:
    """The maps, filled a few rows at a time so that what lies between stays in the cache."""

    def __init__(
        self,
        sums: np.ndarray,
        peak: np.ndarray,
        width: int,
        info: StackInfo,
        refitted: RefittedValues | None,
        trim: np.ndarray | None,
    ) -> None:
        assert info.white_dn is not None
        self._sums, self._peak, self._refitted, self._trim = sums, peak, refitted, trim
        self._black_dn, self._white_dn = info.black_dn, info.white_dn
        self._cell = cell_channels(info.bayer) if info.bayer else None
        design = design_matrix(info.angles_deg)
        self._inverse = np.linalg.inv(design.T @ design)
        shape = len(peak), width
        self.stokes = np.empty((3, *shape, 3 if info.bayer else peak.shape[1] // width), np.float32)
        self.dolp, self.aolp, self.residual = (np.empty(shape, np.float32) for _ in range(3))
        self.clipped, self.dark = (np.empty(shape, bool) for _ in range(2))
        self._noise: SampleNoise | BracketNoise | None = None
        if len(design) > 3 and info.bracket_ratio > 1:
            floor_dn = self._noise_floor_dn(fade_start_dn(info))
            self._noise = BracketNoise(design, floor_dn, info)
        elif len(design) > 3:
            self._noise = SampleNoise.of(design, self._noise_floor_dn(np.inf))
        self.errors = empty_error_maps(*shape) if self._noise else {}
        channels, spare = self.stokes.shape[-1], len(design) - 3
        dark_dn = dark_level_dn(info.black_dn, info.white_dn) / info.bracket_ratio
        factors = 1 / (2 * channels), 1 / (channels * spare) if spare else 0
        self._terms = np.array([*factors, dark_dn, 1e-9 * info.white_dn], np.float32)

    def fill_band(self, top: int, end: int) -> None:
        map_row_blocks(
            lambda first, last: self._fill(top + first, top + last), end - top, BLOCK_ROWS
        )

    def _fill(self, top: int, end: int) -> None:
        block, cell, height = slice(top, end), self._cell, len(self._peak)
        stokes = self.stokes[:, block]
        rows = np.arange(top, end) if cell is None else padded_rows(top, end, height)
        planes, clipped = self._solve(rows)

        def add_channels(raw: np.ndarray, are_variances: bool) -> np.ndarray:
            if cell is None:
                return sum_channels(raw)
            return sum_colours(raw.reshape(raw.shape[:3]), cell, top, height, are_variances)

        if cell is None:
            stokes[:] = planes[:3]
            self.clipped[block] = sum_channels(clipped) > 0
        else:
            for plane, colour in zip(planes, stokes, strict=False):
                demosaic_rows(plane[..., 0], cell, colour)
            # Demosaicing spreads a clipped value to its eight neighbours.
            self.clipped[block] = cv2.dilate(clipped, np.ones((3, 3), np.uint8))[1:-1] > 0
        totals = add_channels(planes, False)
        maps = self.dolp[block], self.aolp[block], self.residual[block], self.dark[block]
        summarize_rows(totals, self._terms, *maps)
        if not (noise := self._noise):
            return
        parts = noise.variances(planes, clipped, is_mosaic=cell is not None)
        if refitted := self._refitted:
            entries, (among, at) = refitted.within(rows, self._peak.shape[1])
            factors = refitted.variance_factor[entries]
            parts.reshape(len(parts), len(rows), -1)[:, among, at] *= factors
        errors = {name: plane[block] for name, plane in self.errors.items()}
        fill_errors(totals[:3], add_channels(parts, True), noise.covariances, errors)

    def _solve(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Raw rows' (4, h, W, C) S0, S1, S2 and squared misfit, and (h, W, C) where they clip."""
        planes, broken = solve_rows(self._sums, rows, self._inverse, self._black_dn)
        clipped = (broken | (self._peak[rows] >= clip_level_dn(self._white_dn))).view(np.uint8)
        if refitted := self._refitted:
            entries, (among, at) = refitted.within(rows, clipped.shape[1])
            planes[:3, among, at] = 2 * (refitted.coefficients[entries] - (self._black_dn, 0, 0)).T
            planes[3, among, at] = refitted.squared_misfit[entries]
            clipped[among, at] = 0
        if self._trim is not None:
            trim_planes(planes, self._trim)
        shape = len(rows), self.dolp.shape[1], -1
        return planes.reshape(4, *shape), clipped.reshape(shape)

    def _noise_floor_dn(self, below_dn: float) -> float:
        """From pixels that stay below a level. Green alone: each colour may have its own gain."""
        height, width = self.dolp.shape
        planes, clipped = self._solve(np.arange(0, height, 2 * max(height // 48, 1)))
        first = 0 if self._cell is None else int(self._cell[0, 1] == 1)
        green = np.s_[..., first :: 2 * max(width // 400, 1), planes.shape[-1] // 2]
        s0, s1, s2, misfit = planes[green][:, clipped[green] == 0]
        dim = s0 + np.hypot(s1, s2) < 2 * below_dn
        return noise_floor_dn(s0[dim], misfit[dim], self._white_dn - self._black_dn)


def fit_frames(
    frames: np.ndarray,
    angles_deg: Sequence[float] | np.ndarray,
    *,
    bayer: str | None = None,
    black_dn: float = 0.0,
    white_dn: float | None = None,
) -> Maps:
    """Fit (N, H, W[, 3]) linear frames in counts, at N angles in degrees, without correcting.

    `bayer` is the pattern of raw mosaics. Without `white_dn`, the clipping level is inferred.

    >>> frames = np.array([150, 100, 50, 100], np.uint8).reshape(4, 1, 1)
    >>> fit_frames(frames, [0, 45, 90, 135]).dolp.round(3).tolist()
    [[0.5]]
    """
    pattern, frames = parse_bayer(bayer) if bayer else None, np.asarray(frames)
    stated = {"bayer": pattern, "black_dn": black_dn, "white_dn": white_dn}
    levels, fit = Levels.checked(stated, "The levels"), StreamingFit(frames.shape[1:])
    fit.add(frames, angles_deg)
    return fit.finish(levels)
