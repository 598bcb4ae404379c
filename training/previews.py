"""A picture of a few predictions beside their truths, by which a run can be watched."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import imagecodecs
import numpy as np

from ..reconstruction.display.colours import bright_level, colourise, dimmed, to_display

COLUMNS = ("Picture", "True DoLP", "Predicted DoLP", "True AoLP", "Predicted AoLP")
ROWS = 3
PANEL_PX, GAP_PX = 192, 4
TOP_DOLP = 0.6


class SamplePrediction(NamedTuple):
    """(H, W, C) linear light, and (H, W) DoLP and AoLP."""

    light: np.ndarray
    true: Sequence[np.ndarray]
    predicted: Sequence[np.ndarray]


def is_previewed(index: int, count: int) -> bool:
    """Whether a sample is one of the `ROWS` that are spread evenly over the validation split."""
    return index in np.linspace(0, count - 1, ROWS, dtype=int)


def previews_png(samples: Sequence[SamplePrediction]) -> bytes:
    """A row of `COLUMNS` for each sample. DoLP runs from 0 to `TOP_DOLP`, and dims the AoLP."""
    rows = []
    for light, *both in samples:
        panels = [to_display(light, bright_level(light))]
        panels += [colourise(dolp, 0, TOP_DOLP, "viridis") for dolp, _ in both]
        panels += [dimmed(colourise(aolp, 0, np.pi, "aolp"), dolp) for dolp, aolp in both]
        size = PANEL_PX, min(max(PANEL_PX * light.shape[0] // light.shape[1], 1), 2 * PANEL_PX)
        small = (cv2.resize(panel, size, interpolation=cv2.INTER_AREA) for panel in panels)
        gaps = [(GAP_PX // 2,) * 2] * 2 + [(0, 0)]
        rows.append(np.hstack([np.pad(panel, gaps) for panel in small]))
    return bytes(imagecodecs.png_encode(np.vstack(rows), level=1))
