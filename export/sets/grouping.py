"""Which captures must share a split: those of one object, one burst, or one unnamed scene."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ...core.control import RunControl
from ...storage.project import Entry
from .capture_pictures import read_capture_picture, samples_by_capture
from .likeness import LEAST_CORRELATION, correlation_vectors, is_blank, same_scene
from .reader import TrainingSet
from .splits import is_unnamed

BURST_FRAME_STEP = 2
"""The camera counts one frame from a shot of a series to the next, and one more for a retry."""
BURST_GAP_S = 5
"""Shots this close are of one burst, even if some between them were rejected."""
COMPARED_GROUPS = 3


def burst_predecessors(entries: Sequence[Entry]) -> dict[str, str]:
    """For each shot of a burst or a timed series but the first, the id of the one before."""
    shots = [
        (trigger, entry.review.capture_id)
        for entry in entries
        if entry.summary and entry.review and (trigger := entry.summary.trigger)
    ]
    shots.sort(key=lambda shot: (shot[0].time_s, shot[0].frame_id))
    predecessors = {}
    for (then, earlier), (now, later) in pairwise(shots):
        frames = now.frame_id - then.frame_id
        is_next = frames <= BURST_FRAME_STEP or now.time_s - then.time_s <= BURST_GAP_S
        if now.setup == then.setup and frames > 0 and is_next:
            predecessors[later] = earlier
    return predecessors


def scene_groups(
    staged: TrainingSet,
    predecessors: Mapping[str, str],
    earlier_groups: Mapping[str, str],
    control: RunControl,
) -> dict[str, str]:
    """Each capture's group, by its id. In `staged`, each unnamed capture is its own group.

    Unnamed captures are taken from the oldest on, and each joins the group of its burst or of a
    picture of its scene. Groups are never merged, so a new one moves no other. One that joins none
    keeps its group of `earlier_groups`, even if the capture that it is named after is gone.
    """
    groups = {sample.capture_id: sample.group for sample in staged.samples}
    if not any(map(is_unnamed, groups.values())):
        return groups
    pictures: dict[str, np.ndarray] = {}
    for samples in samples_by_capture(staged):
        control.check()
        if not is_blank(picture := read_capture_picture(staged, samples).picture):
            pictures[samples[0].capture_id] = picture
    ids = list(pictures)
    still = np.array([correlation_vectors(picture, False)[0] for picture in pictures.values()])
    placed = {capture_id for capture_id, group in groups.items() if not is_unnamed(group)}

    def group_by_picture(capture_id: str) -> str | None:
        if (picture := pictures.get(capture_id)) is None:
            return None
        correlations, tried = (correlation_vectors(picture, True) @ still.T).max(0), set[str]()
        for index in np.argsort(-correlations, kind="stable").tolist():
            if correlations[index] < LEAST_CORRELATION or len(tried) == COMPARED_GROUPS:
                break
            if (other := ids[index]) in placed and groups[other] not in tried:
                if same_scene(pictures[other], picture):
                    return groups[other]
                tried.add(groups[other])
        return None

    for burst in _bursts(staged, predecessors, earlier_groups):
        control.check()
        named = (groups[one] for one in burst if one in placed)
        unnamed = [one for one in burst if one not in placed]
        if not unnamed:
            continue
        alike = filter(None, map(group_by_picture, unnamed))
        kept = filter(is_unnamed, (earlier_groups.get(one, "") for one in unnamed))
        group = next(named, None) or next(alike, None) or next(kept, groups[unnamed[0]])
        groups |= dict.fromkeys(unnamed, group)
        placed.update(unnamed)
    return groups


def _bursts(
    staged: TrainingSet, predecessors: Mapping[str, str], earlier_groups: Mapping[str, str]
) -> list[list[str]]:
    """Each burst's capture ids, the earlier set's first. A lone capture is a burst of one."""
    successors = {earlier: later for later, earlier in predecessors.items()}
    created = {source.capture_id: source.created_utc for source in staged.manifest.captures}
    bursts = []
    for first in {*created, *successors} - set(predecessors):
        chain = [first]
        while chain[-1] in successors:
            chain.append(successors[chain[-1]])
        if burst := [one for one in chain if one in created]:
            bursts.append(burst)
    return sorted(bursts, key=lambda ids: (ids[0] not in earlier_groups, created[ids[0]], ids[0]))
