"""Where in the image something lies."""

import numpy as np

from ....core.findings import Box


def box_of(mask: np.ndarray) -> Box | None:
    """The box round a mask, without stray points; None if it is empty or nearly the whole image."""
    rows, columns = np.nonzero(mask)
    if not len(rows):
        return None
    (left, right), (top, bottom) = (
        (np.quantile(at, [0.01, 0.99], method="nearest") + np.array([0, 1])) / side
        for at, side in ((columns, mask.shape[1]), (rows, mask.shape[0]))
    )
    if (right - left) * (bottom - top) > 0.75:
        return None
    return round(left, 3), round(top, 3), round(right, 3), round(bottom, 3)


def place_text(box: Box | None) -> str:
    """
    >>> place_text((0.0, 0.1, 0.2, 0.3)), place_text(None)
    ('at the top left', 'across the image')
    """
    if box is None:
        return "across the image"
    across = ("left", "", "right")[min(int(1.5 * (box[0] + box[2])), 2)]
    upright = ("top", "", "bottom")[min(int(1.5 * (box[1] + box[3])), 2)]
    side = f"{upright} {across}".strip()
    return f"at the {side}" if side else "in the middle"
