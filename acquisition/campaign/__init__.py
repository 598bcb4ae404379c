"""Taking a project's shot list, row by row, with either instrument."""

from .agenda import set_up_scene, upcoming_call
from .attendant import Attendant, Call, Doubt
from .run import CampaignResult, run_campaign

__all__ = [
    "Attendant",
    "Call",
    "CampaignResult",
    "Doubt",
    "run_campaign",
    "set_up_scene",
    "upcoming_call",
]
