"""The compiled loops of the least-squares fit."""

import numpy as np

from ...core.compiling import kernel

CACHED_VALUES = 10_000
"""The sums of this many values stay in a core's own cache."""
_ARCTAN_SERIES = (
    0.0028662257, -0.0161657367, 0.0429096138, -0.0752896400, 0.1065626393, -0.1420889944,
    0.1999355085, -0.3333314528, 1.0,
)  # fmt: skip
"""arctan(t) / t in falling powers of t², within 2e-8 from 0 to 1."""


def kernel_input(frames: np.ndarray) -> np.ndarray:
    """Contiguous, and in one of three types, since each type compiles the loops anew."""
    dtype = frames.dtype if frames.dtype in (np.uint8, np.uint16) else np.float32
    return np.ascontiguousarray(frames, dtype)


@kernel(fastmath={"contract"})
def accumulate_rows(
    frames: np.ndarray,
    cosines: np.ndarray,
    sines: np.ndarray,
    sums: np.ndarray,
    peak: np.ndarray,
    top: int,
    end: int,
) -> None:
    """Add `frames` (N, H, K) to `sums` (H, 4, K): ΣI, ΣI cos 2θ, ΣI sin 2θ and ΣI².

    The sums are float64, because the residual is a small difference between them.
    """
    count, _, width = frames.shape
    grouped, tile = count - count % 8, max(CACHED_VALUES // width, 1)
    # Eight frames a pass, since loading and storing the sums costs more than the arithmetic. And
    # several rows of them, since memory is read faster in long runs.
    for first in range(top, end, tile):
        for n in range(0, grouped, 8):
            c0, c1, c2, c3 = cosines[n], cosines[n + 1], cosines[n + 2], cosines[n + 3]
            c4, c5, c6, c7 = cosines[n + 4], cosines[n + 5], cosines[n + 6], cosines[n + 7]
            s0, s1, s2, s3 = sines[n], sines[n + 1], sines[n + 2], sines[n + 3]
            s4, s5, s6, s7 = sines[n + 4], sines[n + 5], sines[n + 6], sines[n + 7]
            for y in range(first, min(first + tile, end)):
                plain, with_cos, with_sin, squares = sums[y, 0], sums[y, 1], sums[y, 2], sums[y, 3]
                f0, f1, f2, f3 = frames[n, y], frames[n + 1, y], frames[n + 2, y], frames[n + 3, y]
                f4, f5, f6 = frames[n + 4, y], frames[n + 5, y], frames[n + 6, y]
                f7, highest = frames[n + 7, y], peak[y]
                for x in range(width):
                    a, b, c = np.float64(f0[x]), np.float64(f1[x]), np.float64(f2[x])
                    d, e, f = np.float64(f3[x]), np.float64(f4[x]), np.float64(f5[x])
                    g, h = np.float64(f6[x]), np.float64(f7[x])
                    plain[x] += ((a + b) + (c + d)) + ((e + f) + (g + h))
                    half = with_cos[x] + a * c0 + b * c1 + c * c2 + d * c3
                    with_cos[x] = half + e * c4 + f * c5 + g * c6 + h * c7
                    half = with_sin[x] + a * s0 + b * s1 + c * s2 + d * s3
                    with_sin[x] = half + e * s4 + f * s5 + g * s6 + h * s7
                    half = squares[x] + a * a + b * b + c * c + d * d
                    squares[x] = half + e * e + f * f + g * g + h * h
                    early = max(max(f0[x], f1[x]), max(f2[x], f3[x]))
                    late = max(max(f4[x], f5[x]), max(f6[x], f7[x]))
                    highest[x] = max(highest[x], np.float32(max(early, late)))
        for y in range(first, min(first + tile, end)):
            plain, with_cos, with_sin, squares = sums[y, 0], sums[y, 1], sums[y, 2], sums[y, 3]
            highest = peak[y]
            for n in range(grouped, count):
                frame, c0, s0 = frames[n, y], cosines[n], sines[n]
                for x in range(width):
                    a = np.float64(frame[x])
                    plain[x] += a
                    with_cos[x] += a * c0
                    with_sin[x] += a * s0
                    squares[x] += a * a
                    highest[x] = max(highest[x], np.float32(a))


@kernel()
def solve_rows(
    sums: np.ndarray, rows: np.ndarray, inverse: np.ndarray, black_dn: float
) -> tuple[np.ndarray, np.ndarray]:
    """(4, len(rows), K) float32 of S0, S1, S2 and squared misfit; and where input was NaN."""
    width = sums.shape[2]
    planes = np.empty((4, len(rows), width), np.float32)
    broken = np.empty((len(rows), width), np.bool_)
    (i00, i01, i02), (_, i11, i12), (_, _, i22) = inverse[0], inverse[1], inverse[2]
    for index, y in enumerate(rows):
        plain, with_cos, with_sin, squares = sums[y, 0], sums[y, 1], sums[y, 2], sums[y, 3]
        s0, s1, s2, misfit = planes[0, index], planes[1, index], planes[2, index], planes[3, index]
        # Without a branch, the compiler solves several pixels at once.
        for x in range(width):
            mean = i00 * plain[x] + i01 * with_cos[x] + i02 * with_sin[x]
            a2 = i01 * plain[x] + i11 * with_cos[x] + i12 * with_sin[x]
            b2 = i02 * plain[x] + i12 * with_cos[x] + i22 * with_sin[x]
            s0[x], s1[x], s2[x] = 2 * (mean - black_dn), 2 * a2, 2 * b2
            explained = mean * plain[x] + a2 * with_cos[x] + b2 * with_sin[x]
            misfit[x] = max(squares[x] - explained, 0.0)
        for x in range(width):
            broken[index, x] = not squares[x] < 1e37
            if broken[index, x]:
                s0[x] = s1[x] = s2[x] = misfit[x] = 0
    return planes, broken


@kernel(fastmath={"contract"}, error_model="numpy")
def summarize_rows(
    totals: np.ndarray,
    terms: np.ndarray,
    dolp: np.ndarray,
    aolp: np.ndarray,
    residual: np.ndarray,
    dark: np.ndarray,
) -> None:
    """Fill (h, W) maps from (4, h, W) S0, S1, S2 and squared misfit, each summed over channels.

    DoLP and AoLP are those of `dolp_and_aolp`, in one pass. `terms` are the factors that give the
    mean level and the mean squared misfit, the dark level, and the least level with a residual.
    """
    per_mean, per_misfit, dark_dn, least_dn = terms[0], terms[1], terms[2], terms[3]
    zero, half_turn = np.float32(0), np.float32(np.pi)
    for y in range(totals.shape[1]):
        s0s, s1s, s2s, misfits = totals[0, y], totals[1, y], totals[2, y], totals[3, y]
        degrees, angles, residuals, darks = dolp[y], aolp[y], residual[y], dark[y]
        for x in range(len(s0s)):
            s0, s1, s2, mean_dn = s0s[x], s1s[x], s2s[x], s0s[x] * per_mean
            degree = min(np.sqrt(s1 * s1 + s2 * s2), s0) / s0
            share = np.sqrt(misfits[x] * per_misfit) / mean_dn
            degrees[x] = degree if s0 > zero else zero
            residuals[x] = share if mean_dn > least_dn else zero
        for x in range(len(s0s)):
            darks[x] = s0s[x] * per_mean < dark_dn
        # A call of arctan2 would have to take one pixel at a time.
        for x in range(len(s0s)):
            s1, s2 = s1s[x], s2s[x]
            longer = max(abs(s1), abs(s2))
            tangent = min(abs(s1), abs(s2)) / longer if longer > zero else zero
            series = zero
            for coefficient in _ARCTAN_SERIES:
                series = series * (tangent * tangent) + np.float32(coefficient)
            double = tangent * series
            double = np.float32(np.pi / 2) - double if abs(s2) > abs(s1) else double
            angle = np.float32(0.5) * (half_turn - double if s1 < zero else double)
            angle = half_turn - angle if s2 < zero else angle
            angles[x] = angle if angle < half_turn else zero
