"""A full-size shot: `refined` against two bare grey SGBM passes, and the network against it."""

import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from report import finish, report

from stokeslab.reconstruction import reconstruct
from stokeslab.storage import Shot

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "shot.h5")
    command = [sys.executable, "-m", "stokeslab.app.cli"]
    subprocess.run([*command, "shot", "-o", path, "--simulate"], check=True, capture_output=True)
    shot = Shot(path)
    views, calibration = shot.read_views(), shot.header.calibration

maps = reconstruct(views, calibration, "refined")
low, high = np.percentile(maps.disparity[maps.valid], (0.1, 99.9))
count = 16 * int(np.ceil((high - low) / 16))
del maps
left, middle, right = (
    cv2.cvtColor(np.uint8(image >> 8), cv2.COLOR_BayerRGGB2GRAY) for image in views.images
)
matcher = cv2.StereoSGBM.create(int(low), count, 5, 200, 800, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY)


def baseline() -> None:
    matcher.compute(left, middle)
    matcher.compute(middle, right)


works = baseline, *(partial(reconstruct, views, calibration, way) for way in ("refined", "network"))
baseline_s, refined_s, network_s = (min(timeit.repeat(work, number=1, repeat=3)) for work in works)
for name, ours_s, other_s, limit in (
    (f"Refined, against two SGBM passes of {count} px", refined_s, baseline_s, 2),
    ("Network, against refined", network_s, refined_s, 2),
):
    figure = f"{ours_s / other_s:.2f} times ({ours_s:.2f} s against {other_s:.2f} s)"
    report(name, figure, f"at most {limit}", ours_s <= limit * other_s)
finish()
