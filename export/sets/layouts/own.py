"""Our own layout: every array of a sample, as a NumPy file."""

import numpy as np

from ....reconstruction.polarization import dolp_and_aolp, encode_polarization
from ....reconstruction.rig.inputs import image_inputs, sample_of
from .layout import Layout, NamedArrays, ReadArrays, SweepPart, Truth, WholeShot

CONFIDENCE_SCALE = 0.05
ARRAY_NOTES = {
    "rgb": "(H, W, 3): the frame without the polarizer, with its own exposure and white balance; "
    "or S0 / 2, for a capture whose `input_derived` is true",
    "target": "(H, W, 3): ρ, cos 2φ, sin 2φ",
    "mask": "(H, W): where the target holds, and the input is not clipped",
    "stokes": "(3, H, W, 3): S0, S1, S2 for each colour",
    "stokes_error": "(H, W, 3): standard errors of S0, S1, S2 summed over the colours",
    "dolp_error": "(H, W): the standard error of ρ",
    "aolp_error": "(H, W): the standard error of φ, in radians",
    "dolp_unbiased": "(H, W): ρ less what noise adds to it",
    "residual": "(H, W): the fit's RMS misfit over the mean intensity",
    "left": "(H, W, 3): the left camera's view, near I(0°); see `analyzers_deg` in the manifest",
    "middle": "(H, W, 3): the middle camera's view, S0",
    "right": "(H, W, 3): the right camera's view, near I(45°)",
    "left_aligned": "(H, W, 3): the left view on the middle one's pixels",
    "right_aligned": "(H, W, 3): the right view on the middle one's pixels",
    "prior": "(H, W, 3): ρ, cos 2φ, sin 2φ from warping and inverting alone",
    "prior_mask": "(H, W): where all three cameras measured",
    "normals": "(H, W, 3): estimated; x right, y up, z towards the camera",
    "disparity": "(H, W, 1): estimated pixels to the right view",
    "rays": "(H, W, 18): direction d and moment o × d of each camera's rays, in the normals' "
    "frame and in metres; one file in `rays/` serves all shots of a calibration",
    "confidence_target": "(H, W): exp(−e / 0.05), with e the prior's error in (S1, S2) / S0",
    "network_target": "with the other `network_` arrays, what the rig's network trains on",
}


def sweep_arrays(sweep: SweepPart) -> NamedArrays:
    maps, part, unit = sweep.maps, sweep.part, np.float32(1 / sweep.range_dn)
    yield "mask", maps.valid[part]
    yield "rgb", sweep.colour[part] * unit
    yield "target", encode_polarization(maps.dolp[part], maps.aolp[part])
    yield "stokes", maps.stokes[:, part[0], part[1]] * unit
    if maps.stokes_error is not None:
        yield "stokes_error", maps.stokes_error[part] * unit
    for name in ("dolp_error", "aolp_error", "dolp_unbiased", "residual"):
        if name in maps.planes:
            yield name, maps.planes[name][part]


def shot_arrays(shot: WholeShot) -> NamedArrays:
    if truth := shot.truth:
        yield from sample_of(shot.reconstruction, truth).items()
    inputs = image_inputs(shot.reconstruction)
    yield "prior_mask", shot.prior_mask
    if truth:
        target = encode_polarization(truth.dolp, truth.aolp)
        yield from (("target", target), ("mask", truth.valid))
        yield "stokes", truth.stokes * np.float32(1 / shot.range_dn)
        prior = inputs["prior"]
        q, u = (prior[..., 0] * prior[..., i] - truth.dolp * target[..., i] for i in (1, 2))
        yield "confidence_target", np.exp(np.hypot(q, u) / np.float32(-CONFIDENCE_SCALE))
    yield from inputs.items()


def encoded_aolp(direction: np.ndarray) -> np.ndarray:
    """AoLP in [0, π) from (H, W, 2) values of cos 2φ and sin 2φ."""
    cosine, sine = np.moveaxis(direction, -1, 0)
    return dolp_and_aolp(np.stack([np.ones_like(cosine), cosine, sine]))[1]


def read_truth(read: ReadArrays) -> Truth:
    stokes, target, mask = read("stokes", "target", "mask")
    return Truth(stokes, target[..., 0], encoded_aolp(target[..., 1:]), mask)


LAYOUT = Layout(
    name="stokeslab",
    title="stokeslab (every array)",
    takes="sweeps and shots",
    bytes_per_pixel={"sweep": 89, "shot": 89, "shot with truth": 150},
    path_of=lambda sample, array: f"{sample}/{array}.npy",
    read_truth=read_truth,
    card="Each sample is a folder `SPLIT/NAME/` of NumPy files, `ARRAY.npy`.",
    sweep_arrays=sweep_arrays,
    shot_arrays=shot_arrays,
    array_notes=ARRAY_NOTES,
    # The mask excludes what clips. Other projects' loaders read no mask.
    tolerated_findings=frozenset({"clipping", "rgb-clipped"}),
    with_rays=True,
)
