"""The compiled loops of the least-squares fit."""

import numpy as np

from ...core.compiling import kernel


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
