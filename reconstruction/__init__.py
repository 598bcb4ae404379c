"""From arrays to Stokes maps."""

from .demosaic import demosaic
from .fit import StreamingFit, fit_frames, fit_stack
from .polarization import dolp_and_aolp, through_analyzer

__all__ = [
    "StreamingFit",
    "demosaic",
    "dolp_and_aolp",
    "fit_frames",
    "fit_stack",
    "through_analyzer",
]
