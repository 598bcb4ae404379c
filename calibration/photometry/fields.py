"""Dark and flat fields: smooth surfaces through a coarse grid of cell means."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander2d

from ...core.bayer import cell_channels
from ...core.calibration import Grid
from ...core.checks import Check
from ...core.errors import InputError
from ...core.frames import SensorFormat, clip_level_dn, dark_level_dn
from ...core.measure import Measure
from ...core.model import Model

CELLS = (24, 32)
MAX_SAMPLES_PER_CELL_SIDE = 16
DARK_NODES, FLAT_NODES = (7, 9), (25, 33)
NO_FLAT: Grid = (((1.0, 1.0, 1.0),),)
# Shares of the sensor's range.
MAX_LEAK, MAX_DARK_SPREAD, MAX_UNSTATED_BLACK, MIN_FLAT_LEVEL = 0.001, 0.003, 0.1, 0.08
# Shares of the field's own level.
MAX_RIPPLE, MAX_BLOTCH, MAX_TEXTURE, MAX_NOISE = 0.007, 0.03, 0.04, 0.15
PLAUSIBLE_FLAT = (0.1, 1.3)
MAX_CLIPPED_SHARE = 0.001


class FieldSample(Model):
    """Statistics of one camera's dark or flat frames. Counts include the black level."""

    sensor: SensorFormat
    frames: int
    means_dn: Grid
    """R, G, B means of cells centred at `rows` and `columns`: 0 is the first pixel, 1 the last."""
    rows: tuple[float, ...]
    columns: tuple[float, ...]
    noise_dn: float
    """The noise of one pixel in one frame."""
    error_dn: float
    """The standard error of a cell's mean."""
    texture_dn: float
    """Scatter within the cells that noise does not explain."""
    clipped_share: float

    @property
    def level(self) -> float:
        """The brightest colour of the brightest cell, from 0 at black to 1 at white."""
        return (float(np.max(self.means_dn)) - self.sensor.black_dn) / self.sensor.range_dn


def sample_field(frames: Sequence[np.ndarray], sensor: SensorFormat) -> FieldSample:
    """The statistics of (H, W) raw frames, or (H, W, 3) images, of one size."""
    if len({frame.shape for frame in frames}) != 1 or min(frames[0].shape[:2]) < 16:
        raise InputError(
            "A field needs frames of one size, at least 16 px each way.", "Take them again."
        )
    height, width = frames[0].shape[:2]
    ys, xs = _sampled_pixels(height, CELLS[0]), _sampled_pixels(width, CELLS[1])
    beside = np.where(xs + 4 <= width, xs + 2, xs - 2)
    means = np.zeros((len(ys), len(xs), 3))
    measures = []
    for frame in frames:
        for (y, x), channel in np.ndenumerate(cell_channels(sensor.bayer or "RGGB")):
            plane = frame[..., channel] if frame.ndim == 3 else frame
            values, others = (_cell_values(plane, ys + y, at + x) for at in (xs, beside))
            mean, variance = _robust_moments(values, sensor.range_dn)
            noise_variance = _robust_moments(values - others, sensor.range_dn)[1] / 2
            # A hot pixel clips alone, a highlight together with its neighbour.
            clipped = np.minimum(values, others) >= clip_level_dn(sensor.white_dn)
            measures.append((variance.mean(), noise_variance.mean(), clipped.mean()))
            means[..., channel] += mean / len(frames) / (2 if channel == 1 else 1)
    if sensor.bayer is None and frames[0].ndim == 2:
        means[:] = (means @ (0.25, 0.5, 0.25))[..., None]
    variance, noise_variance, clipped_share = np.mean(measures, 0).tolist()
    return FieldSample(
        sensor=sensor,
        frames=len(frames),
        means_dn=_as_grid(means, sensor.white_dn),
        rows=((ys.mean(1) + 0.5) / (height - 1)).round(6).tolist(),
        columns=((xs.mean(1) + 0.5) / (width - 1)).round(6).tolist(),
        noise_dn=noise_variance**0.5,
        error_dn=(noise_variance / (ys.shape[1] * xs.shape[1] * len(frames))) ** 0.5,
        texture_dn=max(variance - noise_variance, 0) ** 0.5,
        clipped_share=clipped_share,
    )


def _sampled_pixels(size_px: int, cells: int) -> np.ndarray:
    """(cells, samples) even pixel numbers, spread over one side of the image."""
    pairs = size_px // 2
    cells = min(cells, max(pairs // 3, 4))
    count = min(pairs // cells, MAX_SAMPLES_PER_CELL_SIDE)
    return 2 * np.linspace(0, pairs - 1, cells * count).round().astype(int).reshape(cells, count)


def _cell_values(plane: np.ndarray, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
    values = plane[ys[:, None, :, None], xs[None, :, None, :]].astype(np.float32)
    return np.nan_to_num(values, posinf=0, neginf=0).reshape(len(ys), len(xs), -1)


def _robust_moments(values: np.ndarray, range_dn: float) -> tuple[np.ndarray, np.ndarray]:
    """Mean and variance along the last axis, less outliers. A median would be a whole count."""
    ordered, count = np.sort(values), values.shape[-1]
    low, median, high = (ordered[..., [count * quarter // 4]] for quarter in (1, 2, 3))
    kept = np.abs(values - median) <= 4 * (high - low) + range_dn / 100
    return values.mean(-1, float, where=kept), values.var(-1, float, ddof=0, where=kept)


def _as_grid(values: np.ndarray, scale: float) -> Grid:
    rounded = values.round(5 - int(np.log10(max(scale, 1e-9)))).tolist()
    return tuple(tuple((r, g, b) for r, g, b in row) for row in rounded)


def _legendre_terms(rows: Sequence[float], columns: Sequence[float], degree: int) -> np.ndarray:
    ys, xs = np.meshgrid(2 * np.array(rows) - 1, 2 * np.array(columns) - 1, indexing="ij")
    powers = np.arange(degree + 1)
    wanted = np.add.outer(powers, powers).ravel() <= degree
    return legvander2d(ys.ravel(), xs.ravel(), [degree, degree])[:, wanted]


def _fit(sample: FieldSample, values: np.ndarray, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """A polynomial's coefficients for each colour, and its residual in each cell."""
    terms, flat = _legendre_terms(sample.rows, sample.columns, degree), values.reshape(-1, 3)
    coefficients = np.linalg.lstsq(terms, flat, rcond=None)[0]
    return coefficients, flat - terms @ coefficients


def _surface(
    sample: FieldSample, values: np.ndarray, max_degree: int, nodes: tuple[int, int]
) -> np.ndarray:
    """A polynomial at the nodes, its degree chosen by BIC: needless terms swing in the corners."""
    fits = [_fit(sample, values, d) for d in range(min(max_degree, min(values.shape[:2]) - 2) + 1)]
    costs = [
        residuals.size * np.log(np.mean(residuals**2) + 1e-14) + terms.size * np.log(residuals.size)
        for terms, residuals in fits
    ]
    degree = int(np.argmin(costs))
    rows, columns = (np.linspace(0, 1, count).tolist() for count in nodes)
    return (_legendre_terms(rows, columns, degree) @ fits[degree][0]).reshape(*nodes, 3)


def _at_cells(grid: Grid, sample: FieldSample) -> np.ndarray:
    nodes = np.array(grid)
    down, across = (
        np.array([np.interp(places, np.linspace(0, 1, count), unit) for unit in np.eye(count)])
        for places, count in zip((sample.rows, sample.columns), nodes.shape, strict=False)
    )
    return np.einsum("ia,ijc,jb->abc", down, nodes, across, optimize=True)


def measure_dark(short: FieldSample, long: FieldSample) -> tuple[Measure, Measure, Measure]:
    """How far capped frames lie above black, grow with the exposure, and are uneven."""
    sensor = short.sensor
    if (short.rows, short.columns, sensor) != (long.rows, long.columns, long.sensor):
        raise InputError("The dark frames differ in size or format.", "Take them again.")
    means, long_means = np.array(short.means_dn), np.array(long.means_dn)
    above = Measure(
        name="Above black",
        value=max(means.mean(), long_means.mean()) - sensor.black_dn,
        high=dark_level_dn(sensor.black_dn, sensor.white_dn),
        warns_within=None if sensor.black_dn else (0, MAX_UNSTATED_BLACK * sensor.range_dn),
        unit="DN",
    )

    def within(name: str, value_dn: float, share: float) -> Measure:
        limit_dn = share * sensor.range_dn + 3 * max(short.error_dn, long.error_dn)
        return Measure(name=name, value=value_dn, high=limit_dn, unit="DN")

    # Light grows with the exposure, and has a shape and a colour. The black level has none.
    growth_dn = float(np.abs(cv2.blur(long_means - means, (3, 3))).max())
    spread_dn = max(float(np.ptp(cv2.blur(cells, (3, 3)))) for cells in (means, long_means))
    growth = within("Growth", growth_dn, MAX_LEAK)
    return above, growth, within("Unevenness", spread_dn, MAX_DARK_SPREAD)


def solve_dark(short: FieldSample, long: FieldSample, name: str) -> tuple[Grid, Check]:
    """The dark level in DN, from capped frames at two exposures, or at one given twice."""
    above, growth, spread = measure_dark(short, long)
    means = np.array(short.means_dn)
    grid = _as_grid(_surface(short, means, 4, DARK_NODES), short.sensor.white_dn)
    if above.status == "fail":
        seen = f"it reads {above.value:.4g} DN above black, so its cap seems to be off"
    elif not growth.holds:
        seen = f"light leaks in, {growth.value:.3g} DN in the long exposure"
        seen += f" (limit {growth.high:.3g})"
    elif not spread.holds:
        seen = f"light leaks in, the frame is uneven by {spread.value:.3g} DN"
        seen += f" (limit {spread.high:.3g})"
    else:
        detail = f"Dark level {means.mean():.5g} DN, noise {short.noise_dn:.3g} DN."
        remedy = "That is high: check that it is the camera's black level, and not light."
        return grid, Check.judged(name, above.holds, detail, remedy, only_warns=True)
    remedy = "Put the lens cap on firmly, dim the room, and take the dark frames again."
    return grid, Check.judged(name, False, f"Not dark ({name}): {seen}.", remedy)


@dataclass(frozen=True)
class FlatReading:
    """One camera's view of an even light, and the measures by which it is judged."""

    flat: np.ndarray
    """(*FLAT_NODES, 3): the smooth field, 1 at the centre."""
    residuals: np.ndarray
    """(rows, columns): the share by which each cell departs from a smooth field."""
    levels: np.ndarray
    """R, G and B, as shares of the sensor's range."""
    clipped: Measure
    brightness: tuple[Measure, ...]
    ripple: Measure
    blotch: Measure
    roughness: tuple[Measure, ...]
    slopes: tuple[Measure, ...]


def measure_flat(sample: FieldSample, dark: Grid | None) -> FlatReading:
    sensor = sample.sensor
    light = np.array(sample.means_dn) - (_at_cells(dark, sample) if dark else sensor.black_dn)
    levels = np.percentile(light, 90, (0, 1)) / sensor.range_dn
    logs = np.log(np.maximum(light, sensor.range_dn * 1e-4))
    # Evenness is judged at a lower degree than the one kept, which could follow a shadow.
    residuals = _fit(sample, logs, min(5, min(logs.shape[:2]) - 2))[1].mean(1)
    mean_dn = float(np.exp(logs).mean())
    error = sample.error_dn / mean_dn
    ripple = max(float(np.mean(residuals**2)) - error**2 / 3, 0) ** 0.5
    flat = np.exp(_surface(sample, logs, 8, FLAT_NODES).clip(-50, 50))
    flat /= flat[FLAT_NODES[0] // 2, FLAT_NODES[1] // 2].copy()

    def at_most(name: str, share: float, limit: float) -> Measure:
        return Measure(name=name, value=share, high=limit, unit="%")

    return FlatReading(
        flat=flat,
        residuals=residuals.reshape(logs.shape[:2]),
        levels=levels,
        clipped=at_most("Clipped", sample.clipped_share, MAX_CLIPPED_SHARE),
        brightness=(
            Measure(name="Brightest colour", value=levels.max(), low=MIN_FLAT_LEVEL, unit="%"),
            Measure(name="Dimmest colour", value=levels.min(), low=MIN_FLAT_LEVEL / 4, unit="%"),
        ),
        ripple=at_most("Ripple", ripple, MAX_RIPPLE),
        blotch=at_most("Blotch", np.abs(residuals).max(), MAX_BLOTCH + 4 * error),
        roughness=(
            at_most("Texture", sample.texture_dn / mean_dn, MAX_TEXTURE),
            at_most("Grain", sample.noise_dn / mean_dn, MAX_NOISE),
        ),
        slopes=(
            at_most("Rise from the centre", flat.max() - 1, PLAUSIBLE_FLAT[1] - 1),
            at_most("Fall from the centre", 1 - flat.min(), 1 - PLAUSIBLE_FLAT[0]),
        ),
    )


def solve_flat(sample: FieldSample, dark: Grid | None, name: str) -> tuple[Grid, Check]:
    """The flat field, 1 at the centre, from an even light. If the check fails, it is all 1."""

    def refused(seen: str, remedy: str) -> tuple[Grid, Check]:
        return NO_FLAT, Check.judged(name, False, f"No flat field ({name}): {seen}.", remedy)

    read = measure_flat(sample, dark)
    if not read.clipped.holds:
        return refused(
            f"{sample.clipped_share:.1%} of it is clipped", "Shorten the exposure, or dim the lamp."
        )
    if not all(level.holds for level in read.brightness):
        red, green, blue = read.levels.clip(0)
        return refused(
            f"it is too dark, with R, G, B at {red:.0%}, {green:.0%}, {blue:.0%} of the range",
            "Take the cap off, use white light, and expose to about half of the range.",
        )
    faults = "ripple", "a blotch or an edge", "texture", "grain"
    faults += "a rise from the centre", "a fall from the centre"
    measures = read.ripple, read.blotch, *read.roughness, *read.slopes
    for fault, measure in zip(faults, measures, strict=True):
        if not measure.holds:
            return refused(
                f"the field is not even, with {fault} of {measure.value:.1%} "
                f"(limit {measure.high:.1%})",
                "Fill the whole view with a clean, matte, evenly lit card, or cover the lens "
                "with a diffuser.",
            )
    detail = (
        f"The darkest corner gets {read.flat.min():.0%} of the centre's light; "
        f"ripple {read.ripple.value:.2%}."
    )
    return _as_grid(read.flat, 1), Check(name=name, status="ok", detail=detail)
