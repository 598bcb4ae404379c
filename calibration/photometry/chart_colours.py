"""The 24-patch ColorChecker: its colours, its layout, and how well values resemble it."""

import cv2
import numpy as np

ROWS, COLUMNS = 4, 6
CHART_SIZE_M = (0.28, 0.19)
# The sRGB values that X-Rite publishes for the chart of McCamy, Marcus and Davidson (1976).
_SRGB = {
    "dark skin": (115, 82, 68),
    "light skin": (194, 150, 130),
    "blue sky": (98, 122, 157),
    "foliage": (87, 108, 67),
    "blue flower": (133, 128, 177),
    "bluish green": (103, 189, 170),
    "orange": (214, 126, 44),
    "purplish blue": (80, 91, 166),
    "moderate red": (193, 90, 99),
    "purple": (94, 60, 108),
    "yellow green": (157, 188, 64),
    "orange yellow": (224, 163, 46),
    "blue": (56, 61, 150),
    "green": (70, 148, 73),
    "red": (175, 54, 60),
    "yellow": (231, 199, 31),
    "magenta": (187, 86, 149),
    "cyan": (8, 133, 161),
    "white": (243, 243, 242),
    "neutral 8": (200, 200, 200),
    "neutral 6.5": (160, 160, 160),
    "neutral 5": (122, 122, 121),
    "neutral 3.5": (85, 85, 85),
    "black": (52, 52, 52),
}
PATCH_NAMES = tuple(_SRGB)
_ENCODED = np.array(list(_SRGB.values())) / 255
REFLECTANCES = np.where(_ENCODED > 0.04045, ((_ENCODED + 0.055) / 1.055) ** 2.4, _ENCODED / 12.92)
IS_GREY = np.arange(24) >= 18
PLACES = np.array([(column, row) for row in range(ROWS) for column in range(COLUMNS)], float)
"""(24, 2) column and row of each patch. A step is the distance between neighbouring patches."""
CORNER_PATCHES = [0, 5, 23, 18]

# As cameras render it: colours from pure to fully mixed, values from linear to strongly encoded.
_RENDERINGS = np.array(
    [
        ((1 - mixed) * REFLECTANCES + mixed * REFLECTANCES.mean(1, keepdims=True)) ** power
        for mixed in (0, 0.3, 0.6, 1)
        for power in (1, 0.5, 0.2)
    ]
)


def chart_picture() -> np.ndarray:
    """(h, w, 3) linear reflectances of a chart of `CHART_SIZE_M`, one pixel to the millimetre."""
    picture = np.full((190, 280, 3), 0.015)
    for (column, row), colour in zip(PLACES.astype(int), REFLECTANCES, strict=True):
        top, left = 9 + 44 * row, 11 + 44 * column
        picture[top : top + 38, left : left + 38] = colour
    return cv2.GaussianBlur(picture, (0, 0), 0.8)


def chart_correlation(values: np.ndarray, seen: np.ndarray) -> float:
    """Correlation, up to 1, of the `seen` ones of (24, 3) values with the chart's colours.

    Each channel is correlated alone, so level, black and white balance do not matter.
    """

    def unit(colours: np.ndarray) -> np.ndarray:
        centred = colours - colours.mean(-2, keepdims=True)
        return centred / np.maximum(np.linalg.norm(centred, axis=-2, keepdims=True), 1e-30)

    return float((unit(_RENDERINGS[:, seen]) * unit(values[seen])).sum(1).mean(1).max())
