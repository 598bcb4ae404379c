"""From arrays to Stokes maps."""

from .analysis.shape import ShapeCues, shape_cues
from .analysis.study_summary import angles_needed
from .demosaic import demosaic
from .polarization import dolp_and_aolp, through_analyzer
from .rig.inputs import network_inputs
from .rig.shot import reconstruct
from .sweep.fit import StreamingFit, fit_frames
from .sweep.quality.rgb import aligned_rgb
from .sweep.stack_fit import fit_stack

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
