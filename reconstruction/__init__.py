"""From arrays to Stokes maps."""

from .demosaic import demosaic
from .examination.rgb import aligned_rgb
from .fit import StreamingFit, fit_frames
from .polarization import dolp_and_aolp, through_analyzer
from .rig.inputs import network_inputs
from .rig.shot import reconstruct
from .shape import ShapeCues, shape_cues
from .stack_fit import fit_stack
from .study_summary import angles_needed

__all__ = [
    "ShapeCues",
    "StreamingFit",
    "aligned_rgb",
    "angles_needed",
    "demosaic",
    "dolp_and_aolp",
    "fit_frames",
    "fit_stack",
    "network_inputs",
    "reconstruct",
    "shape_cues",
    "through_analyzer",
]
