"""From arrays to Stokes maps."""

from typing import TYPE_CHECKING

from ..core.public_names import on_first_use
from .demosaic import demosaic  # at once, or its module would take the name

if TYPE_CHECKING:
    from .analysis.shape import ShapeCues, shape_cues
    from .analysis.study_summary import angles_needed
    from .polarization import dolp_and_aolp, through_analyzer
    from .rig.inputs import network_inputs
    from .rig.shot import reconstruct
    from .sweep.fit import StreamingFit, fit_frames
    from .sweep.quality.rgb import aligned_rgb
    from .sweep.stack_fit import fit_stack
else:
    __getattr__, __dir__ = on_first_use(__name__)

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
