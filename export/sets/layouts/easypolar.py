"""EasyPolar's layout: each shot as an ideal rig would take it, as 16-bit PNGs."""

import numpy as np

from ....core.rig import LEFT, MIDDLE, RIGHT
from ....reconstruction.polarization import dolp_and_aolp, sum_channels, through_analyzer
from ....reconstruction.rig.idealized import idealized_view
from .layout import Layout, NamedArrays, ReadArrays, Truth, WholeShot

NOMINAL_PIXEL_MM = 0.00345
"""A calibration is in pixels, and loaders use only the ratio of focal length to sensor size."""
PATHS = {
    "left": "left/img/I0.png",
    "right": "right/img/I45.png",
    "S0": "middle/img/S0.png",
    "I0": "middle/img/I0.png",
    "I45": "middle/img/I45.png",
    "mask": "middle/mask.png",
    "disparity": "disparity/IGEV_MR.npy",
    "dispM": "disparity/dispM.npy",
    "camera_info": "camera_info.txt",
}


def shot_arrays(shot: WholeShot) -> NamedArrays:
    reconstruction, _, disparity, truth, range_dn = shot
    views, geometry = reconstruction.views, reconstruction.geometry
    half = np.float32(0.5 / range_dn)
    yield "S0", views[MIDDLE].colour * half
    for name, side in (("left", LEFT), ("right", RIGHT)):
        yield name, idealized_view(views[side].colour, side, geometry, disparity) * half
    yield from (("disparity", disparity), ("dispM", disparity[..., None]))
    focal_px = geometry.lenses[MIDDLE].focal_px[0]
    camera = {
        "focal_len": focal_px * NOMINAL_PIXEL_MM,
        "baseline": geometry.disparity_px_m / focal_px,
        "sensor_size": geometry.shape[1] * NOMINAL_PIXEL_MM,
    }
    yield "camera_info", "".join(f"{name}: {value:.9g}\n" for name, value in camera.items())
    if truth:
        for name, angle_deg in (("I0", 0), ("I45", 45)):
            yield name, through_analyzer(truth.stokes, angle_deg) * np.float32(1 / range_dn)
        yield "mask", truth.valid


def stokes_of(half_s0: np.ndarray, i0: np.ndarray, i45: np.ndarray) -> np.ndarray:
    return 2 * np.stack([half_s0, i0 - half_s0, i45 - half_s0])


def read_truth(read: ReadArrays) -> Truth:
    *images, mask = read("S0", "I0", "I45", "mask")
    stokes = stokes_of(*images)
    return Truth(stokes, *dolp_and_aolp(sum_channels(stokes)), mask)


LAYOUT = Layout(
    name="easypolar",
    title="EasyPolar (shots)",
    takes="the rig's shots",
    bytes_per_pixel={"shot": 26, "shot with truth": 39},
    path_of=lambda sample, array: f"{sample}/{PATHS[array]}",
    read_truth=read_truth,
    card="Each scene is a folder `SPLIT/NAME/`. Its PNGs are 16-bit, with 65535 for 1. "
    "`middle/img/S0.png` holds S0 / 2. A point at x in it lies in the same row at x + d in "
    "`left/img/I0.png` and at x − d in `right/img/I45.png`, with d from `disparity/IGEV_MR.npy`, "
    "(H, W), or `disparity/dispM.npy`, (H, W, 1). **That disparity is an estimate by stokeslab's "
    "stereo matching, neither IGEV's nor ground truth.** `camera_info.txt` gives depth as "
    "focal_len / sensor_size × width × baseline / d. The ground truth is `middle/img/I0.png`, "
    "`middle/img/I45.png` and `middle/mask.png`. Shots without it lie in `SPLIT-without-truth/`.",
    shot_arrays=shot_arrays,
    # Its loaders take every scene of a folder, and fail on one without ground truth.
    without_truth_caution="EasyPolar's loaders need ground truth, which {count} of the {total} "
    "shots lack. Those lie in SPLIT-without-truth.",
)
