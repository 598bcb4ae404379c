"""The rig's steps."""

from .records import PLANS

RIG_PLAN = PLANS["rig"]
