"""Regenerate the tutorial's pictures: xvfb-run python benchmarks/screenshots_tutorial.py

It follows the tutorial, whose commands, shot list and Python it reads from the page.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from photographer import SIZES, shoot
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from window_driver import fresh_window, run_for, run_until, settle_viewer

from stokeslab.app.gui.window import MainWindow

DOCS = Path(__file__).resolve().parents[1] / "docs"
PAGE = (DOCS / "tutorial.md").read_text("utf-8")
PICTURE_WIDTH_PX = 1100


def block(language: str) -> str:
    (text,) = re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)
    return text


def run_commands() -> None:
    """All but those that open the window."""
    Path("list.csv").write_text(block("csv"), "utf-8")
    for line in re.findall(r"^stokeslab ([a-z]+ .+)", PAGE, re.MULTILINE):
        subprocess.run([sys.executable, "-m", "stokeslab.app.cli", *shlex.split(line)], check=True)


def save_maps() -> None:
    with Image.open("demo-output/sweep.maps-pictures/overview.png") as overview:
        overview.thumbnail((PICTURE_WIDTH_PX, PICTURE_WIDTH_PX))
        overview.convert("RGB").save(DOCS / "images/tutorial-maps.jpg", quality=80)


def save_sample() -> None:
    names = {}
    exec(block("python"), names)
    rgb, (dolp, cosine, sine) = (names["sample"][name] for name in ("rgb", "target"))
    panels = {
        "rgb, shown with gamma": (np.moveaxis(rgb / rgb.max(), 0, 2).clip(0) ** 0.45, None, 0),
        "target[0]: DoLP, 0 to 1": (dolp, "viridis", 0),
        "target[1]: cos 2 AoLP, −1 to 1": (cosine, "RdBu_r", -1),
        "target[2]: sin 2 AoLP, −1 to 1": (sine, "RdBu_r", -1),
    }
    figure = Figure((PICTURE_WIDTH_PX / 100, 3.2), dpi=100, layout="constrained")
    for place, (title, (values, colours, least)) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), place, title=title)
        axes.imshow(values, colours, vmin=least, vmax=1)
        axes.set_axis_off()
    figure.savefig(DOCS / "images/tutorial-sample.jpg")


def sweep_by_keys(window: MainWindow) -> None:
    window.start(simulate=True)
    window.activateWindow()
    space, hand = Qt.Key.Key_Space, Qt.Key.Key_H
    for command, key in (("start", space), ("hand", hand), ("hand", hand), ("keep", space)):
        run_until(lambda command=command: command in window.sweep.step.commands)
        run_for(1)  # keys that follow a step too closely are ignored
        title = window.sweep.step.title
        print(f"{title}: {key.name}")
        QTest.keyClick(window.windowHandle(), key)
        run_until(lambda title=title: window.sweep.step.title != title, 30)
    run_until(lambda: window.session.counts()["kept"] == 1, 30)


with fresh_window(SIZES["small"]) as (window, home):
    os.chdir(home)
    run_commands()
    save_maps()
    save_sample()
    window.open_path(home / "plain.h5")
    shoot(window, "tutorial-viewer", ready=lambda: settle_viewer(window.viewer))
    sweep_by_keys(window)
    window.start(simulate=True, path=home / "my-project")
    run_until(lambda: len(window.library.model.cards) == 8)
    window.show_page(window.library)
    run_for(2)  # thumbnails are asked for as the cards are painted
    thumbnails = window.library.sheet.thumbnails
    shoot(window, "tutorial-library", ready=lambda: not thumbnails.worker.busy)
    os.chdir(DOCS)  # so that the temporary folder can be removed
