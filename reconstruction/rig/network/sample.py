"""What the classical method found in a shot, as plain arrays: a network's evidence and target."""

import numpy as np

from ....core.calibration import RigCalibration
from ....core.maps import Maps
from ....core.rig import Views
from ...polarization import sum_channels
from ..correction import binned
from ..shot import Reconstruction
from .features import EstimateArrays, estimate_arrays


def training_sample(views: Views, calibration: RigCalibration, truth: Maps) -> EstimateArrays:
    """`estimate_arrays`, and `network_target` (h, w, 3): true q and u, and their mask."""
    return sample_of(Reconstruction(views, calibration), truth)


def sample_of(work: Reconstruction, truth: Maps) -> EstimateArrays:
    factor = work.estimate.factor
    s0, s1, s2 = (binned(sum_channels(colour), factor) for colour in truth.stokes)
    valid = (binned(truth.valid.astype(np.float32), factor) > 0.99) & (s0 > 0)
    shares = np.dstack([s1, s2, s0]) / np.where(valid, s0, np.inf)[..., None]
    stored = estimate_arrays(work.estimate, work.analyzers, work.white_dn - work.info.black_dn)
    return stored | {"network_target": shares.clip(-1, 1).astype(np.float16)}
