"""Rendered pairs of a photograph and its polarization, with the arrays of an exported sweep."""

import numpy as np

from ...core.frames import clip_level_dn
from ...core.stack import StackInfo
from ...drivers.simulated.studio.camera import photograph
from ...drivers.simulated.studio.layout import arrange_studio
from ...export.sets.splits import Split
from ...reconstruction.polarization import encode_polarization
from .readout import WHITE_DN, read_out, through_lens, truth_of
from .shots import Photographer

SIDE_PX = 448
_HELD_OUT: dict[int, Split] = {1: "validation", 2: "test"}


def split_of_pair(seed: int) -> Split:
    """One seed in twelve goes to validation, and one to the test."""
    return _HELD_OUT.get(seed % 12, "train")


def make_pair(
    seed: int, side_px: int | None = None, photographer: Photographer = photograph
) -> dict[str, np.ndarray]:
    """A square picture of a tabletop, with a lens's blur, photon noise and clipped highlights.

    Generated fields are left out, since nothing in their picture tells their angles.
    """
    studio, random = arrange_studio(seed), np.random.default_rng((seed, 13))
    side_px = side_px or SIDE_PX
    focal_px = side_px / 2 / np.tan(np.radians(random.uniform(24, 48) / 2))
    xx, yy, xy = photographer(studio, studio.eye, studio.axes, (side_px, side_px), focal_px)
    stokes = through_lens(np.stack([xx + yy, xx - yy, 2 * xy]), random.uniform(0.3, 0.8))
    stokes *= random.uniform(0.5, 1) * WHITE_DN / np.percentile(stokes[0], 99.5)
    info = StackInfo(white_dn=WHITE_DN, simulated=True)
    counts = read_out(stokes[0], 0, float(np.exp(random.normal(np.log(0.2), 0.8))), info, random)
    truth = truth_of(stokes.astype(np.float32), info)
    return {
        "rgb": counts / np.float32(WHITE_DN),
        "target": encode_polarization(truth.dolp, truth.aolp),
        "mask": truth.valid & (counts.max(-1) < clip_level_dn(WHITE_DN)),
        "stokes": truth.stokes / np.float32(WHITE_DN),
    }
