"""Our bundle adjustment against SciPy's: python benchmarks/versus_least_squares.py

`solve_geometry` runs on real photographs with each optimizer. SciPy gets the analytic Jacobian.
"""

import time
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from report import finish, have, report
from scipy.optimize import least_squares

from stokeslab.calibration import find_board, parse_board, solve_geometry
from stokeslab.calibration.geometry.bundle import (
    CAMERA,
    DISTORTION_PRIOR,
    LENS,
    Bundle,
    Observation,
)

PHOTOGRAPHS = Path(__file__).parents[2] / "shared/data/real/chessboard-stereo"


def adjusted_by_scipy(
    bundle: Bundle,
    observations: Sequence[Observation],
    soft_px: float | None = None,
    boards_only: bool = False,
) -> Bundle:
    free, count = bundle.free_indices(observations, boards_only), len(bundle.values)
    distortions = np.arange(bundle.cameras.size).reshape(-1, CAMERA)[:, 4:LENS]
    prior = np.eye(count)[distortions] * (bundle.noise_px / DISTORTION_PRIOR)[:, None]
    prior, spread = prior.reshape(-1, count), np.eye(count)[:, free]

    @lru_cache(1)
    def linearized(step: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
        trial = bundle.moved(spread @ step)
        residuals, jacobians = [prior @ trial.values], [prior]
        for seen in observations:
            errors, block = trial.linearize(seen)
            residuals.append(errors.ravel())
            jacobians.append(np.zeros((errors.size, count)))
            jacobians[-1][:, seen.columns] = block
        return np.concatenate(residuals), np.vstack(jacobians)[:, free]

    robust = {"loss": "soft_l1", "f_scale": soft_px, "ftol": 1e-4} if soft_px else {"ftol": 1e-6}
    found = least_squares(
        lambda step: linearized(tuple(step))[0].copy(),
        np.zeros(len(free)),
        lambda step: linearized(tuple(step))[1].copy(),
        method="trf" if soft_px else "lm",  # the quicker one, "lm", takes no robust loss
        x_scale="jac",
        max_nfev=60,
        **robust,
    )
    return bundle.moved(spread @ found.x)


if have("Stereo chessboard", PHOTOGRAPHS):
    board = parse_board("chessboard:9x6:25")
    pairs = zip(
        *(sorted((PHOTOGRAPHS / side).iterdir()) for side in ("left", "right")), strict=True
    )
    views = [[find_board(cv2.imread(str(path)), board) for path in pair] for pair in pairs]
    solve, figures, times_s = partial(solve_geometry, views, board, (480, 640)), [], []
    solve()
    for name, optimizer in (("ours", Bundle.adjusted), ("SciPy", adjusted_by_scipy)):
        with patch.object(Bundle, "adjusted", optimizer):
            began_s = time.process_time()
            left, right = solve().cameras
            times_s.append(time.process_time() - began_s)
        figures.append(f"{name} {left.fx:.2f} px, {right.distance_mm:.3f} mm, {times_s[-1]:.2f} s")
    report("Stereo chessboard", "; ".join(figures), "as fast as SciPy", times_s[0] <= times_s[1])
finish()
