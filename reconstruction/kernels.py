"""The compiled loops of the least-squares fit."""

import numba
import numpy as np


@numba.njit(nogil=True, cache=True, fastmath={"contract"})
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
    grouped = count - count % 4
    for y in range(top, end):
        plain, with_cos, with_sin, squares = sums[y, 0], sums[y, 1], sums[y, 2], sums[y, 3]
        highest = peak[y]
        # Four frames a pass: loading and storing the sums costs more than the arithmetic.
        for n in range(0, grouped, 4):
            f0, f1, f2, f3 = frames[n, y], frames[n + 1, y], frames[n + 2, y], frames[n + 3, y]
            c0, c1, c2, c3 = cosines[n], cosines[n + 1], cosines[n + 2], cosines[n + 3]
            s0, s1, s2, s3 = sines[n], sines[n + 1], sines[n + 2], sines[n + 3]
            for x in range(width):
                a, b = np.float64(f0[x]), np.float64(f1[x])
                c, d = np.float64(f2[x]), np.float64(f3[x])
                plain[x] += (a + b) + (c + d)
                with_cos[x] = with_cos[x] + a * c0 + b * c1 + c * c2 + d * c3
                with_sin[x] = with_sin[x] + a * s0 + b * s1 + c * s2 + d * s3
                squares[x] = squares[x] + a * a + b * b + c * c + d * d
                brightest = max(max(f0[x], f1[x]), max(f2[x], f3[x]))
                highest[x] = max(highest[x], np.float32(brightest))
        for n in range(grouped, count):
            frame, c0, s0 = frames[n, y], cosines[n], sines[n]
            for x in range(width):
                a = np.float64(frame[x])
                plain[x] += a
                with_cos[x] += a * c0
                with_sin[x] += a * s0
                squares[x] += a * a
                highest[x] = max(highest[x], np.float32(a))


@numba.njit(nogil=True, cache=True)
def solve_rows(
    sums: np.ndarray, rows: np.ndarray, inverse: np.ndarray, black_dn: float
) -> tuple[np.ndarray, np.ndarray]:
    """(4, len(rows), K) float32 of S0, S1, S2 and squared misfit; and where input was NaN."""
    width = sums.shape[2]
    planes = np.zeros((4, len(rows), width), np.float32)
    broken = np.zeros((len(rows), width), np.bool_)
    for index, y in enumerate(rows):
        for x in range(width):
            plain, with_cos, with_sin = sums[y, 0, x], sums[y, 1, x], sums[y, 2, x]
            if not sums[y, 3, x] < 1e37:
                broken[index, x] = True
                continue
            mean = inverse[0, 0] * plain + inverse[0, 1] * with_cos + inverse[0, 2] * with_sin
            a2 = inverse[1, 0] * plain + inverse[1, 1] * with_cos + inverse[1, 2] * with_sin
            b2 = inverse[2, 0] * plain + inverse[2, 1] * with_cos + inverse[2, 2] * with_sin
            planes[0, index, x] = 2 * (mean - black_dn)
            planes[1, index, x] = 2 * a2
            planes[2, index, x] = 2 * b2
            explained = mean * plain + a2 * with_cos + b2 * with_sin
            planes[3, index, x] = max(sums[y, 3, x] - explained, 0.0)
    return planes, broken
