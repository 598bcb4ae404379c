"""A shot as the arrays of a training set: at full size for any network, and small for ours."""

import numpy as np

from ...core.calibration import RigCalibration
from ...core.maps import Maps
from ...core.rig import MIDDLE, ROLES, Views
from ..binning import binned
from ..polarization import dolp_and_aolp, encode_polarization, sum_channels
from .contrast import contrast_of
from .detail.enlargement import Strip
from .geometry import plucker_rays
from .network.features import EstimateArrays, estimate_arrays
from .shot import Reconstruction


def network_inputs(
    views: Views, calibration: RigCalibration, disparity: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """The inputs of an EasyPolar-style network, on the middle camera's pixels.

    `disparity` is as for `reconstruct`. The result holds float32 arrays of shape (H, W, channels),
    which take 2.1 GB at full size:

    - `left`, `middle`, `right` (3 each): the corrected views, with 1 for the middle one's white;
    - `left_aligned`, `right_aligned` (3 each): the side views on the middle one's pixels;
    - `prior` (3): DoLP, cos 2 AoLP and sin 2 AoLP from warping and inverting alone;
    - `normals` (3): unit vectors, as in `Maps`; `disparity` (1): pixels to the right camera;
    - `rays` (18): each camera's Plücker ray, a unit direction and a moment in metres.
    """
    work = Reconstruction(views, calibration, disparity)
    return image_inputs(work) | {"rays": plucker_rays(work.geometry)}


def image_inputs(work: Reconstruction) -> dict[str, np.ndarray]:
    """All of `network_inputs` but the rays. It scales the views of `work` in place."""
    shape, range_dn = work.geometry.shape, np.float32(work.range_dn)
    enlarger = work.enlarger(work.estimate)
    names = ("left_aligned", "right_aligned", "prior", "disparity")
    made = {name: np.empty((*shape, 1 if name == "disparity" else 3), np.float32) for name in names}

    def fill(rows: slice, strip: Strip) -> None:
        colours, middle = enlarger.aligned_colours(strip), work.views[MIDDLE].colour[rows]
        for name, colour in zip(names[:2], colours, strict=True):
            made[name][rows] = colour / (2 * range_dn)
        contrasts = [contrast_of(colour, middle, strip.level) for colour in colours]
        q, u = (share[..., 0] for share in work.analyzers.q_and_u(contrasts))
        made["prior"][rows] = encode_polarization(*dolp_and_aolp(np.stack([np.ones_like(q), q, u])))
        made["disparity"][rows, :, 0] = strip.disparity

    enlarger.for_each_strip(fill, work.full_size_planes())
    made["normals"] = enlarger.stereo_normals()
    for index, (role, view) in enumerate(zip(ROLES, work.views, strict=True)):
        made[role] = np.divide(view.colour, range_dn * (1 if index == MIDDLE else 2), view.colour)
    return made


def training_sample(views: Views, calibration: RigCalibration, truth: Maps) -> EstimateArrays:
    """`estimate_arrays`, and `network_target` (h, w, 3): true q and u, and their mask."""
    return sample_of(Reconstruction(views, calibration), truth)


def sample_of(work: Reconstruction, truth: Maps) -> EstimateArrays:
    factor = work.estimate.factor
    s0, s1, s2 = (binned(sum_channels(colour), factor) for colour in truth.stokes)
    valid = (binned(truth.valid.astype(np.float32), factor) > 0.99) & (s0 > 0)
    shares = np.dstack([s1, s2, s0]) / np.where(valid, s0, np.inf)[..., None]
    stored = estimate_arrays(work.estimate, work.analyzers, work.range_dn)
    return stored | {"network_target": shares.clip(-1, 1).astype(np.float16)}
