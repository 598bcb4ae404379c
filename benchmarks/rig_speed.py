"""A full-size shot against two bare grey SGBM passes over the same disparities."""

import os
import subprocess
import sys
import tempfile
import timeit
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
    words = [*command, "reconstruct", path, "-o", Path(folder, "maps.h5"), "--method", "refined"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    peak_gb = usage.ru_maxrss * 1024 / 1e9
    report(
        "Memory, pictures included", f"{peak_gb:.2f} GB", "under 3 GB", peak_gb < 3 and not status
    )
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


baseline_s = min(timeit.repeat(baseline, number=1, repeat=3))
ours_s = min(timeit.repeat(lambda: reconstruct(views, calibration, "refined"), number=1, repeat=3))
figure = f"{ours_s / baseline_s:.2f} times ({ours_s:.2f} s against {baseline_s:.2f} s)"
report(
    f"Refined, against two SGBM passes of {count} px", figure, "at most 2", ours_s <= 2 * baseline_s
)
finish()
