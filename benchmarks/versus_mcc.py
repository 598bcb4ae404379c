"""Our chart finder against OpenCV's `mcc`: python benchmarks/versus_mcc.py

OpenCV is tried alone, on a white-balanced 8-bit picture, and in place of only our search for the
grid, between our scaling and our check of colours and refinement. A chart counts as right if its
corners lie within 0.17 of the patch spacing, which keeps the measured squares on their patches.
"""

import time
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from report import finish, have, report

from stokeslab.calibration.photometry import chart
from stokeslab.calibration.photometry.chart_colours import CORNER_PATCHES, PLACES, chart_picture
from stokeslab.storage.outside.sources import read_image

REAL_DATA = Path(__file__).parents[2] / "shared/data/real"
REAL = {  # the centres of dark skin, bluish green, black and white, as in the tests
    "linear/color_target_sun.tif": [(48, 50), (548, 50), (549, 347), (50, 349)],
    "passport/referenceStrobo.png": [(188, 120), (389, 127), (393, 200), (177, 192)],
    "plantcv/source1_img.png": [(233, 166), (231, 272), (168, 271), (170, 165)],
    "plantcv/target_img.png": [(234, 170), (231, 276), (168, 274), (170, 169)],
}
RENDERED = [(29.5, 27.5), (249.5, 27.5), (249.5, 159.5), (29.5, 159.5)]
TOLERANCE_STEPS = 0.17
STEP_RANGE_PX = (12, 70)
Case = tuple[np.ndarray, np.ndarray]
"""An image, and its true corners."""


def mcc_centres(image: np.ndarray) -> np.ndarray | None:
    levelled = (image / np.percentile(image[::3, ::3], 99.8, (0, 1))).clip(0, 1)
    bgr = np.ascontiguousarray((255 * levelled**0.7).astype(np.uint8)[..., ::-1])
    detector = cv2.mcc.CCheckerDetector.create()
    chart_type = [cv2.mcc.MCC24] if cv2.__version__.startswith("4") else []
    if not detector.process(bgr, *chart_type):
        return None
    return np.reshape(detector.getBestColorChecker().getColorCharts(), (24, 4, 2)).mean(1)


def mcc_alone(image: np.ndarray) -> np.ndarray | None:
    return None if (centres := mcc_centres(image)) is None else centres[CORNER_PATCHES]


def mcc_within_ours(image: np.ndarray) -> np.ndarray | None:
    search = chart._search

    def search_with_mcc(scaled: np.ndarray) -> np.ndarray | None:
        if (centres := mcc_centres(scaled)) is None:
            return None
        with patch.object(chart, "_lattices", return_value=[(PLACES, centres)]):
            return search(scaled)

    with patch.object(chart, "_search", search_with_mcc):
        return chart.find_chart(image)


def warped(case: Case, random: np.random.Generator) -> Case:
    """Turned at random, slanted, scaled and noisy, in 800 × 800 px."""
    image, corners = case
    scale = (
        5 * np.exp(random.uniform(*np.log(STEP_RANGE_PX))) / np.linalg.norm(corners[1] - corners[0])
    )
    turn = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), scale)[:, :2]
    moved = (corners - corners.mean(0)) * (1, random.uniform(0.6, 1)) @ turn.T
    moved = 400 + moved + random.normal(0, 0.015 * np.ptp(moved), (4, 2))
    warp = cv2.getPerspectiveTransform(corners.astype(np.float32), moved.astype(np.float32))
    level = float(image.mean())
    posed = cv2.warpPerspective(image, warp, (800, 800), borderValue=(level,) * 3)
    return (posed + random.normal(0, 0.01 * level, posed.shape)).astype(np.float32), moved


def miss_steps(found: np.ndarray | None, corners: np.ndarray) -> float:
    step_px = np.linalg.norm(corners[1] - corners[0]) / 5
    return np.inf if found is None else np.linalg.norm(found - corners, axis=1).max() / step_px


def compare(name: str, cases: list[Case]) -> None:
    finders = {"ours": chart.find_chart, "mcc": mcc_alone, "mcc within ours": mcc_within_ours}
    right, figures = [], []
    for who, find in finders.items():
        began_s = time.process_time()
        misses = np.array([miss_steps(find(image), corners) for image, corners in cases])
        each_s = (time.process_time() - began_s) / len(cases)
        right.append(int((misses < TOLERANCE_STEPS).sum()))
        misplaced = np.isfinite(misses).sum() - right[-1]
        figures.append(f"{who} {right[-1]} right, {misplaced} misplaced, {each_s:.2f} s each")
    report(f"{len(cases)} {name}", "; ".join(figures), "ours is best", right[0] == max(right))


cv2.setNumThreads(1)
print("OpenCV", cv2.__version__)
random = np.random.default_rng(0)
rendered = chart_picture().astype(np.float32), np.array(RENDERED)
compare("rendered charts", [warped(rendered, random) for _ in range(12)])
if have("Real charts", REAL_DATA):
    real = [
        (
            read_image(REAL_DATA / f"colorchecker-{name}").astype(np.float32),
            np.array(corners, float),
        )
        for name, corners in REAL.items()
    ]
    compare("real photographs", real)
    compare("of those, warped", [warped(case, random) for case in real for _ in range(6)])
finish()
