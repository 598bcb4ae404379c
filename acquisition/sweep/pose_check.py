"""An RGB frame of a pose that the turntable has come back to, held against its sweep."""

import numpy as np

from ...core.findings import Finding
from ...core.frames import RawFrame
from ...core.maps import Maps
from ...reconstruction.sweep.quality.pose import pose_mismatch
from .stepper import Stepper

ADJUSTED_PX = 0.4
"""From this shift up, the table is adjusted by the image."""
PROBE_DEG = 0.15
MOST_ADJUSTMENT_DEG = 0.5
"""Homing shifts a stage's zero by 0.1°. Much more than that is not the stage's doing."""


def match_pose(
    stepper: Stepper, maps: Maps, frame: RawFrame
) -> tuple[RawFrame, tuple[Finding, ...]]:
    """The frame that best shows the pose of `maps`, and a finding if even that one does not.

    After a new homing the encoder cannot give the old pose. A small trial turn then shows how
    the image moves with the table, and so how far to turn.
    """
    table, control = stepper.bench.accessories, stepper.hooks.control
    first = pose_mismatch(maps, frame.pixels)
    if (pose := table.pose) is None or first.shift_px < ADJUSTED_PX:
        return frame, first.findings

    def take_after_turn(by_deg: float) -> tuple[float, RawFrame]:
        reached_deg = table.turn_to(pose.commanded_deg, control, pose.reached_deg + by_deg)
        stepper.bench.clock.sleep(stepper.settings.turntable.settle_ms / 1000, control)
        return reached_deg - pose.reached_deg, stepper.take()

    probe_deg, probe = take_after_turn(PROBE_DEG)
    step_px = pose_mismatch(maps, probe.pixels).shifts_px - first.shifts_px
    seen = first.shifts_px.any(1)
    along = np.sum(first.shifts_px[seen] * step_px[seen]) / (np.sum(step_px[seen] ** 2) + 1e-9)
    turn_deg = float(-along * probe_deg)
    _, adjusted = take_after_turn(turn_deg if abs(turn_deg) <= MOST_ADJUSTMENT_DEG else 0.0)
    last = pose_mismatch(maps, adjusted.pixels)
    is_nearer = np.sum(last.shifts_px**2) < 0.5 * np.sum(first.shifts_px**2)
    if is_nearer and last.changed_share <= first.changed_share:
        return adjusted, last.findings
    return frame, first.findings
