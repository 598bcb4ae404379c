"""The procedures that drive the devices."""

from typing import TYPE_CHECKING

from ..core.public_names import on_first_use

if TYPE_CHECKING:
    from ..core.operator import Operator, Target
    from .bench import Bench, RigBench, open_bench, open_rig
    from .campaign import Attendant, Call, CampaignResult, Doubt, run_campaign
    from .hooks import Hooks, Progress, Prompt
    from .poses import Pose, shoot_poses, sweep_poses
    from .rig.ground_truth import take_ground_truth
    from .rig.shot import meter_rig, take_shots
    from .sweep.metering import meter
    from .sweep.refit import confirm_refitted
    from .sweep.rgb import retake_rgb
    from .sweep.run import SweepResult, resume_sweep, run_sweep
    from .wizards.rig import RigWizard
    from .wizards.sweep import SweepWizard
else:
    __getattr__, __dir__ = on_first_use(__name__)

__all__ = [
    "Attendant",
    "Bench",
    "Call",
    "CampaignResult",
    "Doubt",
    "Hooks",
    "Operator",
    "Pose",
    "Progress",
    "Prompt",
    "RigBench",
    "RigWizard",
    "SweepResult",
    "SweepWizard",
    "Target",
    "confirm_refitted",
    "meter",
    "meter_rig",
    "open_bench",
    "open_rig",
    "resume_sweep",
    "retake_rgb",
    "run_campaign",
    "run_sweep",
    "shoot_poses",
    "sweep_poses",
    "take_ground_truth",
    "take_shots",
]
