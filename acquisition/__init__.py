"""The procedures that drive the devices."""

from .bench import Bench, open_bench
from .hooks import Hooks, Progress, Prompt
from .metering import meter
from .rgb import confirm_refitted, retake_rgb
from .sweep import SweepResult, resume_sweep, run_sweep

__all__ = [
    "Bench",
    "Hooks",
    "Progress",
    "Prompt",
    "SweepResult",
    "confirm_refitted",
    "meter",
    "open_bench",
    "resume_sweep",
    "retake_rgb",
    "run_sweep",
]
