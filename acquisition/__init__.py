"""The procedures that drive the devices."""

from .bench import Bench, open_bench
from .ground_truth import take_ground_truth
from .hooks import Hooks, Progress, Prompt
from .metering import meter
from .rgb import confirm_refitted, retake_rgb
from .rig_bench import RigBench, open_rig
from .shot import meter_rig, take_shots
from .sweep import SweepResult, resume_sweep, run_sweep
from .wizards.rig import RigWizard
from .wizards.sweep import SweepWizard

__all__ = [
    "Bench",
    "Hooks",
    "Progress",
    "Prompt",
    "RigBench",
    "RigWizard",
    "SweepResult",
    "SweepWizard",
    "confirm_refitted",
    "meter",
    "meter_rig",
    "open_bench",
    "open_rig",
    "resume_sweep",
    "retake_rgb",
    "run_sweep",
    "take_ground_truth",
    "take_shots",
]
