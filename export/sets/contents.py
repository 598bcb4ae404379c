"""The arrays of a sample, for each layout. They are made one at a time, since they are large."""

from collections.abc import Iterator

import numpy as np

from ...core.maps import Maps
from ...core.rig import LEFT, MIDDLE, RIGHT
from ...reconstruction.polarization import encode_polarization, through_analyzer
from ...reconstruction.rig.idealized import idealized_view
from ...reconstruction.rig.inputs import image_inputs
from ...reconstruction.rig.network.sample import sample_of
from ...reconstruction.rig.shot import Reconstruction
from .cutting import POLARIZER_IMAGES_DEG
from .manifest import Layout

Arrays = Iterator[tuple[str, np.ndarray | str]]
Part = tuple[slice, slice]
WHOLE = slice(None), slice(None)
CONFIDENCE_SCALE = 0.05
NOMINAL_PIXEL_MM = 0.00345
"""A calibration is in pixels, and loaders use only the ratio of focal length to sensor size."""


def sweep_arrays(
    layout: Layout, maps: Maps, colour: np.ndarray, part: Part, range_dn: float
) -> Arrays:
    """`colour` is the input, in counts above black."""
    unit = np.float32(1 / range_dn)
    target = encode_polarization(maps.dolp[part], maps.aolp[part])
    stokes = maps.stokes[:, part[0], part[1]] * unit
    yield "mask", maps.valid[part]
    if layout == "polaranything":
        yield "RGB", colour[part] * unit
        for channel in (1, 2):
            target[..., channel] = (target[..., channel] + 1) / 2
        yield "Polarization_Encoding", target
        for name, angle_deg in POLARIZER_IMAGES_DEG.items():
            yield name, through_analyzer(stokes, angle_deg)
        return
    yield from (("rgb", colour[part] * unit), ("target", target), ("stokes", stokes))
    if maps.stokes_error is not None:
        yield "stokes_error", maps.stokes_error[part] * unit
    for name in ("dolp_error", "aolp_error", "dolp_unbiased", "residual"):
        if name in maps.planes:
            yield name, maps.planes[name][part]


def shot_arrays(
    work: Reconstruction, prior_mask: np.ndarray, truth: Maps | None, range_dn: float
) -> Arrays:
    """In our own layout, but for the rays. `work` is used up."""
    if truth:
        yield from sample_of(work, truth).items()
    inputs = image_inputs(work)
    yield "prior_mask", prior_mask
    if truth:
        target = encode_polarization(truth.dolp, truth.aolp)
        yield from (("target", target), ("mask", truth.valid))
        yield "stokes", truth.stokes * np.float32(1 / range_dn)
        prior = inputs["prior"]
        q, u = (prior[..., 0] * prior[..., i] - truth.dolp * target[..., i] for i in (1, 2))
        yield "confidence_target", np.exp(np.hypot(q, u) / np.float32(-CONFIDENCE_SCALE))
    yield from inputs.items()


def easypolar_arrays(
    work: Reconstruction, disparity: np.ndarray, truth: Maps | None, range_dn: float
) -> Arrays:
    geometry, half = work.geometry, np.float32(0.5 / range_dn)
    yield "S0", work.views[MIDDLE].colour * half
    for name, side in (("left", LEFT), ("right", RIGHT)):
        yield name, idealized_view(work.views[side].colour, side, geometry, disparity) * half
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
