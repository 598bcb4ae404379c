"""A sweep's maps as a user of polanalyser would make them: INPUT OUTPUT.npz [--fit-mosaics].

INPUT is a capture, or a folder of RGGB images named by their angles. It checks nothing, and draws
no pictures. polanalyser's examples demosaic each frame first, which takes 12 GB for 180 × 1250².
With --fit-mosaics it fits the raw frames and demosaics the result, as stokeslab does.
"""

import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import polanalyser

BLACK_DN = 64
source, output, *flags = sys.argv[1:]


def read() -> tuple[Any, np.ndarray]:
    if Path(source).is_file():
        import h5py

        with h5py.File(source) as file:
            return np.asarray(file["frames"]), np.asarray(file["reached_deg"])
    paths = sorted(Path(source).iterdir())
    angles_deg = np.array([float(path.stem.removesuffix("deg")) for path in paths])
    return [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in paths], angles_deg


def demosaiced(raw: np.ndarray) -> np.ndarray:
    """(H, W, 3 colours, 3) from (H, W, 3) Stokes values. OpenCV demosaics only whole numbers."""
    tent = np.outer([1, 2, 1], [1, 2, 1]) / 4
    cross = np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]]) / 4
    colours = []
    for places, weights in (([(0, 0)], tent), ([(0, 1), (1, 0)], cross), ([(1, 1)], tent)):
        sparse = np.zeros(raw.shape, np.float32)
        for y, x in places:
            sparse[y::2, x::2] = raw[y::2, x::2]
        colours.append(cv2.filter2D(sparse, -1, weights))
    return np.stack(colours, 2)


frames, angles_deg = read()
if "--fit-mosaics" in flags:
    stokes = demosaiced(polanalyser.calcStokes(frames, np.radians(angles_deg)))
else:
    frames = [cv2.cvtColor(frame, cv2.COLOR_BayerRGGB2RGB) for frame in frames]
    stokes = polanalyser.calcStokes(frames, np.radians(angles_deg)).astype(np.float32)
stokes[..., 0] -= 2 * BLACK_DN
grey = stokes.sum(2)
dolp, aolp = polanalyser.cvtStokesToDoLP(grey), polanalyser.cvtStokesToAoLP(grey)
np.savez(output, stokes=stokes, dolp=dolp, aolp=aolp)
