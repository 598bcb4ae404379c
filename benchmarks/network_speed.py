"""A full-size shot by the network, against the same shot by `refined`."""

import os
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

from report import finish, report

from stokeslab.reconstruction import reconstruct
from stokeslab.storage import Shot

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "shot.h5")
    command = [sys.executable, "-m", "stokeslab.app.cli"]
    subprocess.run([*command, "shot", "-o", path, "--simulate"], check=True, capture_output=True)
    words = [*command, "reconstruct", path, "-o", Path(folder, "maps.h5"), "--method", "network"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    peak_gb = usage.ru_maxrss * 1024 / 1e9
    met = peak_gb < 4 and not status
    report("Memory, pictures included", f"{peak_gb:.2f} GB", "under 4 GB", met)
    shot = Shot(path)
    work = partial(reconstruct, shot.read_views(), shot.header.calibration)

refined_s, network_s = (
    min(timeit.repeat(partial(work, method), number=1, repeat=3))
    for method in ("refined", "network")
)
figure = f"{network_s / refined_s:.2f} times ({network_s:.2f} s against {refined_s:.2f} s)"
report("Network, against refined", figure, "at most 5", network_s <= 5 * refined_s)
finish()
