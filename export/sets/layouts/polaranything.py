"""PolarAnything's layout: an RGB image and its polarization, as 16-bit PNGs."""

import numpy as np

from ....core.rig import MIDDLE
from ....reconstruction.polarization import encode_polarization, through_analyzer
from .layout import Layout, NamedArrays, ReadArrays, SweepPart, Truth, WholeShot
from .own import encoded_aolp

POLARIZER_IMAGES_DEG = {"pol000": 0, "pol045": 45, "pol090": 90, "pol135": 135}


def sweep_arrays(sweep: SweepPart) -> NamedArrays:
    maps, part, unit = sweep.maps, sweep.part, np.float32(1 / sweep.range_dn)
    yield "mask", maps.valid[part]
    yield "RGB", sweep.colour[part] * unit
    encoded = encode_polarization(maps.dolp[part], maps.aolp[part])
    for channel in (1, 2):
        encoded[..., channel] = (encoded[..., channel] + 1) / 2
    yield "Polarization_Encoding", encoded
    stokes = maps.stokes[:, part[0], part[1]] * unit
    for name, angle_deg in POLARIZER_IMAGES_DEG.items():
        yield name, through_analyzer(stokes, angle_deg)


def shot_arrays(shot: WholeShot) -> NamedArrays:
    """The shot's ground truth, with the middle view in place of a sweep's RGB frame."""
    assert shot.truth
    colour = shot.reconstruction.views[MIDDLE].colour
    return sweep_arrays(SweepPart(shot.truth, colour, (slice(None), slice(None)), shot.range_dn))


def stokes_of(i0: np.ndarray, i45: np.ndarray, i90: np.ndarray, i135: np.ndarray) -> np.ndarray:
    return np.stack([(i0 + i45 + i90 + i135) / 2, i0 - i90, i45 - i135])


def read_truth(read: ReadArrays) -> Truth:
    *images, encoded, mask = read(*POLARIZER_IMAGES_DEG, "Polarization_Encoding", "mask")
    return Truth(stokes_of(*images), encoded[..., 0], encoded_aolp(2 * encoded[..., 1:] - 1), mask)


LAYOUT = Layout(
    name="polaranything",
    title="PolarAnything (sweeps)",
    takes="sweeps, and shots with ground truth",
    bytes_per_pixel={"sweep": 37, "shot with truth": 37},
    path_of=lambda sample, array: f"{array}/{sample}.png",
    read_truth=read_truth,
    card="Each split holds `RGB/NAME.png` and `Polarization_Encoding/NAME.png`, with "
    "R = ρ, G = (cos 2φ + 1) / 2 and B = (sin 2φ + 1) / 2. `pol000/`, `pol045/`, `pol090/` and "
    "`pol135/` hold I(θ) under the same names. All are 16-bit, with 65535 for 1. `mask/` is 8-bit.",
    sweep_arrays=sweep_arrays,
    shot_arrays=shot_arrays,
    tolerated_findings=frozenset({"too-near"}),  # it holds no side view and no disparity
)
