"""What a network is given of a shot."""

import numpy as np

from ...core.calibration import RigCalibration
from ...core.rig import MIDDLE, ROLES, Views
from ..polarization import dolp_and_aolp, encode_polarization
from .contrast import contrast_of
from .detail.enlargement import Strip, aligned_colours
from .geometry import plucker_rays
from .shot import Reconstruction


def network_inputs(
    views: Views, calibration: RigCalibration, disparity: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Float32 arrays of shape (H, W, channels), which take 2.1 GB at full size:

    - `left`, `middle`, `right` (3 each): the corrected views, with 1 for the middle one's white;
    - `left_aligned`, `right_aligned` (3 each): the side views on the middle one's pixels;
    - `prior` (3): DoLP, cos 2 AoLP and sin 2 AoLP from warping and inverting alone;
    - `normals` (3) and `disparity` (1), as in the maps;
    - `rays` (18): `plucker_rays`.
    """
    work = Reconstruction(views, calibration, disparity)
    return image_inputs(work) | {"rays": plucker_rays(work.geometry)}


def image_inputs(work: Reconstruction) -> dict[str, np.ndarray]:
    """All of `network_inputs` but the rays. It scales the views of `work` in place."""
    shape, range_dn = work.geometry.shape, np.float32(work.white_dn - work.info.black_dn)
    names = ("left_aligned", "right_aligned", "prior", "normals", "disparity")
    made = {name: np.empty((*shape, 1 if name == "disparity" else 3), np.float32) for name in names}

    def fill(rows: slice, strip: Strip) -> None:
        colours, middle = aligned_colours(strip, work.views), work.views[MIDDLE].colour[rows]
        for name, colour in zip(names[:2], colours, strict=True):
            made[name][rows] = colour / (2 * range_dn)
        contrasts = [contrast_of(colour, middle, strip.level) for colour in colours]
        shares = work.analyzers.q_and_u(contrasts)
        q, u = (share[..., 0] for share in shares)
        made["prior"][rows] = encode_polarization(*dolp_and_aolp(np.stack([np.ones_like(q), q, u])))
        made["normals"][rows], made["disparity"][rows, :, 0] = strip.normals, strip.disparity

    work.for_each_strip(fill)
    for index, (role, view) in enumerate(zip(ROLES, work.views, strict=True)):
        made[role] = np.divide(view.colour, range_dn * (1 if index == MIDDLE else 2), view.colour)
    return made
