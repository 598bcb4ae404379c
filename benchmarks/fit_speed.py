"""180 Bayer frames of 1250² in memory to colour Stokes values. The baseline needs about 11 GB."""

import timeit

import cv2
import numpy as np
import polanalyser
from report import finish, report

from stokeslab.reconstruction import fit_frames

angles_deg = np.arange(180)
frames = np.random.default_rng(0).integers(0, 4000, (180, 1250, 1250), np.uint16)


def baseline() -> np.ndarray:
    colour = [cv2.cvtColor(frame, cv2.COLOR_BayerRGGB2RGB) for frame in frames]
    return polanalyser.calcStokes(colour, np.radians(angles_deg))


def ours() -> np.ndarray:
    return fit_frames(frames, angles_deg, bayer="RGGB", white_dn=4095).stokes


difference_dn = np.abs(np.moveaxis(ours(), 0, -1) - baseline())[1:-1, 1:-1].max()
baseline_s, ours_s = (min(timeit.repeat(fit, number=1, repeat=5)) for fit in (baseline, ours))
report(
    "Speed over OpenCV's demosaic plus polanalyser",
    f"{baseline_s / ours_s:.1f} times ({ours_s:.3f} s against {baseline_s:.2f} s)",
    "25 times",
    baseline_s / ours_s >= 25,
)
report("Largest difference", f"{difference_dn:.2f} counts", "OpenCV's rounding", difference_dn < 1)
finish()
