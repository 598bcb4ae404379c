"""A first match of very small views, to check their order and find the range of disparities."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ....core.errors import InputError
from ....core.rig import MIDDLE, ROLES
from ....core.threads import map_on_threads
from ...binning import binned
from ..geometry import RigGeometry
from ..log_colour import denoised, log_colour
from .anchors import Anchors
from .matching import Matcher, StereoMatch

SEARCH_WIDTH_PX = 256
MAX_SHIFT = 0.55
"""The search's reach from the best overlap, over the width. Past it no point is in all views."""
SURE_MARGIN = 0.12
CLEAR_SHARE = 0.3
CONFIRMING_WEIGHT = 0.1
WRONG_ORDER_RATIO = 0.85
WRONG_ORDER_SHARE = 0.03


@dataclass(frozen=True)
class DisparityRange:
    """The range to search and the nearest sure match, as fractions of the image's width."""

    low: float
    high: float
    nearest: float
    clear_share: float
    anchors: Anchors | None = None


def _small_views(
    colours: Sequence[np.ndarray], geometry: RigGeometry, white_dn: float, width_px: int
) -> tuple[list[np.ndarray], Matcher]:
    factor = max(min(-(-geometry.shape[1] // width_px), geometry.shape[0] // 8), 1)
    small = geometry.binned(factor)
    logs = [denoised(log_colour(binned(colour, factor), white_dn)) for colour in colours]
    centre_px, reach_px = small.converging_px, MAX_SHIFT * small.shape[1]
    return logs, Matcher(small, max(centre_px - reach_px, -1), centre_px + reach_px)


def find_disparity_range(
    colours: Sequence[np.ndarray], geometry: RigGeometry, white_dn: float
) -> DisparityRange:
    logs, matcher = _small_views(colours, geometry, white_dn, SEARCH_WIDTH_PX)
    match = matcher.match(logs, worse_share=0.3)
    # Repeated patterns also match a whole period nearer. That hides much of the scene from the
    # sides, so each group of near matches must explain the views better than its absence does.
    rivals = [
        Matcher(matcher.geometry, matcher.disparities_px[0], limit_px).match(logs, worse_share=0.3)
        for limit_px in _group_ends(match.disparity[_sure_matches(match)])
    ]
    if rivals:
        match = min([*rivals, match], key=lambda each: matcher.misfit(logs, each.disparity))
    clear_share, anchors = match.clear_share, matcher.anchors(logs, match.disparity)
    low_px, high_px = matcher.disparities_px[0], match.disparity.max() + 2
    match = Matcher(matcher.geometry, low_px, high_px, anchors).match(logs, worse_share=0.3)
    anchors, sure = matcher.anchors(logs, match.disparity), _sure_matches(match)
    found, width_px = match.disparity[sure], match.disparity.shape[1]
    if found.size < 0.01 * match.disparity.size:
        centre = geometry.converging_px / geometry.shape[1]
        return DisparityRange(max(centre - MAX_SHIFT / 3, 0), centre + MAX_SHIFT / 3, 0, 0)
    low, high = np.percentile(found, (0.05, 99.95)).tolist()
    slack_px = 2 + 0.15 * (high - low)
    # One side alone can match by chance, which must not pass for a near subject.
    confirmed = match.disparity[sure & (anchors.weight > CONFIRMING_WEIGHT)]
    return DisparityRange(
        max(low - slack_px, -1) / width_px,
        (high + slack_px) / width_px,
        float(np.percentile(confirmed, 99)) / width_px if confirmed.size else 0,
        clear_share,
        anchors,
    )


def share_contradicted(
    colours: Sequence[np.ndarray], geometry: RigGeometry, white_dn: float, disparity: np.ndarray
) -> float:
    """The fraction of our sure matches at which another matcher's `disparity` is far off."""
    logs, matcher = _small_views(colours, geometry, white_dn, SEARCH_WIDTH_PX)
    match = matcher.match(logs, worse_share=0.3)
    if (sure := _sure_matches(match)).mean() < 0.01:
        return 0.0
    height, width = match.disparity.shape
    theirs = cv2.resize(disparity, (width, height), interpolation=cv2.INTER_AREA)
    gap_px = np.abs(theirs * width / disparity.shape[1] - match.disparity)
    return float(np.mean((gap_px > 1 + 0.1 * match.disparity)[sure]))


def _group_ends(disparities_px: np.ndarray) -> list[float]:
    """Upper limits just past each of the first few clusters of disparities, except the nearest."""
    taken = np.unique(disparities_px.round())
    return (taken[:-1][np.diff(taken) > 4][:4] + 2).tolist()


def _sure_matches(match: StereoMatch) -> np.ndarray:
    """The mask of unambiguous matches, in patches too large to be chance."""
    labels = np.where(match.margin > SURE_MARGIN, 4 * match.disparity + 8, 0).astype(np.int16)
    cv2.filterSpeckles(labels, 0, max(labels.size // 1000, 8), 4)
    return labels > 0


def require_order(colours: Sequence[np.ndarray], geometry: RigGeometry, white_dn: float) -> None:
    """Refuse views that match clearly better in another order."""
    logs, matcher = _small_views(colours, geometry, white_dn, SEARCH_WIDTH_PX * 2 // 3)
    for view in logs:  # a view in the wrong place also has the wrong level
        view -= np.array(cv2.mean(view)[:3], np.float32)
    orders = list(itertools.permutations(range(3)))
    found = map_on_threads(lambda order: matcher.match([logs[at] for at in order], 0.5), orders)
    matches = dict(zip(orders, found, strict=True))
    best = min(matches, key=lambda order: matches[order].cost.mean())
    is_better = matches[best].cost.mean() < WRONG_ORDER_RATIO * matches[0, MIDDLE, 2].cost.mean()
    if not is_better or matches[best].clear_share <= CLEAR_SHARE:
        return
    # On a blank scene the costs follow each view's noise, so texture must bear the order out.
    anchors = matcher.anchors([logs[at] for at in best], matches[best].disparity)
    if (anchors.weight > CONFIRMING_WEIGHT).mean() > WRONG_ORDER_SHARE:
        raise InputError(
            "The views are in the wrong order: from left to right, they match as "
            f"{', '.join(ROLES[index] for index in best)}.",
            "Give them as seen from behind the cameras, or correct the serial numbers' roles.",
        )
