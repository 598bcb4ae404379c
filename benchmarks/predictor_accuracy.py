"""The predictor, trained by the commands on rendered pairs: on unseen ones, and on real fields.

It takes about ten minutes on one core, 4 GB of disk, and DINOv2 from the Hugging Face hub.
An argument names a folder to work in, which is kept; a second start goes on from what it holds.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from report import finish, have, report
from rig_samples import SHARED

from stokeslab.export.sets import NewSample, is_set, open_set, write_set
from stokeslab.reconstruction import dolp_and_aolp
from stokeslab.reconstruction.polarization import encode_polarization
from stokeslab.training.predictor.scores import constant_score
from stokeslab.training.scenes.readout import WHITE_DN

FIELDS = SHARED / "data/real-light/fields"
SCENES = "--count", 720, "--size", 224
TRAINING = "--task", "rgb", "--steps", 600, "--validate-every", 200, "--flips", 0
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


def command(*words: object) -> dict:
    line = [sys.executable, "-m", "stokeslab.app.cli", *map(str, words), "--json", "--force"]
    done = subprocess.run(line, env=os.environ | ONE_THREAD, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def spent_min() -> float:
    return (os.times().children_user + os.times().children_system) / 60


def real_field(path: Path) -> NewSample:
    """A field's S0 stands for the photograph."""
    stokes = np.load(path)["stokes"] / np.float32(WHITE_DN)
    mask = (stokes[0].mean(-1) > 0.01) & (stokes[0].max(-1) < 0.98)
    target = encode_polarization(*dolp_and_aolp(stokes.sum(-1)))
    arrays = {"rgb": stokes[0], "stokes": stokes, "target": target, "mask": mask}
    return NewSample(path.stem, "test", False, arrays)


def scored(folder: Path, weights: str) -> tuple[list[float], list[float], str]:
    """The AoLP and DoLP errors of the best constant, of Stage I and of both; and their text."""
    opened = open_set(folder)
    truths = filter(None, map(opened.read_truth, opened.in_split("test")))
    errors = [tuple(constant_score((one.dolp, one.aolp, one.mask) for one in truths))]
    for stages in ("--no-refine", "--refine"):
        predicted = folder.with_name(folder.name + stages)
        command("predict", folder, "-o", predicted, "--weights", weights, stages)
        overall = command("evaluate", predicted, folder)["overall"]
        errors.append((overall["aolp_error_deg"], overall["dolp_mae"]))
    aolp_deg, dolp = np.transpose(errors).tolist()
    return aolp_deg, dolp, f"{len(opened.in_split('test'))} {folder.name}"


def measure(work: Path) -> None:
    if is_new := not is_set(work / "scenes"):
        command("scenes", "-o", work / "scenes", "--task", "rgb", *SCENES)
    going_on = ["--resume"] * (work / "run" / "checkpoint.pt").exists()
    trained = command("train", work / "scenes", "-o", work / "run", *TRAINING, *going_on)
    what = "rendering and training" if is_new else "what was left to train"
    report(f"processor time of {what}", f"{spent_min():.1f} min", "120 min", spent_min() < 120)
    aolp_deg, dolp, name = scored(work / "scenes", trained["weights"])
    figure = f"{aolp_deg[2]:.2f}°; the best constant {aolp_deg[0]:.2f}°"
    report(f"masked AoLP error, {name}", figure, "under 20°", aolp_deg[2] < 20)
    form = "{2:.4f}; without Stage II {1:.4f}; the best constant {0:.4f}"
    report(f"DoLP error, {name}", form.format(*dolp), "lower with Stage II", dolp[2] < dolp[1])
    if have("the real fields", FIELDS):
        write_set(work / "fields", map(real_field, sorted(FIELDS.glob("*.npz"))), overwrite=True)
        aolp_deg, dolp, name = scored(work / "fields", trained["weights"])
        figure = f"{aolp_deg[2]:.2f}°; the best constant {aolp_deg[0]:.2f}°"
        print(f"        real, {name}: masked AoLP error {figure}. DoLP error {form.format(*dolp)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        measure(Path(sys.argv[1] if len(sys.argv) > 1 else temporary))
    finish()
