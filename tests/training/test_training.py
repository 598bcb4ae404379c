import json
from pathlib import Path

import numpy as np
import pytest
from helpers import two_planes
from typer.testing import CliRunner

torch = pytest.importorskip("torch", reason="PyTorch comes with the extra 'train'")

from stokeslab.app.cli.main import app
from stokeslab.core import (
    CancelledError,
    InputError,
    Maps,
    RigCalibration,
    RunControl,
    StackInfo,
    Views,
)
from stokeslab.export.sets import NewSample, open_set, write_set
from stokeslab.reconstruction import dolp_and_aolp, reconstruct
from stokeslab.reconstruction.rig.geometry import RigGeometry, plucker_rays
from stokeslab.reconstruction.rig.inputs import training_sample
from stokeslab.reconstruction.rig.network.features import PLANES, FeaturePlanes
from stokeslab.reconstruction.rig.network.inference import in_tiles, load_weights
from stokeslab.training.held_out import adopt_weights, score_test_split
from stokeslab.training.network.examples import example_of
from stokeslab.training.network.loss import loss_of
from stokeslab.training.network.model import Prediction
from stokeslab.training.network.patches import mirrored
from stokeslab.training.network.weights_file import InferenceNetwork, network_of
from stokeslab.training.run import TrainingRun
from stokeslab.training.scenes.shots import studio_shot
from stokeslab.training.sets import prepare, shots_with_truth

TINY = ("--from-scratch", "--width", 8, "--patch", 64, "--batch", 2)


def sample_of(shot):
    return training_sample(shot.views, shot.calibration, shot.truth)


def train(*words, exit_code=0):
    result = CliRunner().invoke(app, ["train", *map(str, words), "--json"])
    assert (result.exit_code, "Unexpected" in result.output) == (exit_code, False), result.output
    return json.loads(result.stdout)


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def biased_set(tmp_path_factory):
    """Cards before a wall, from a rig whose left camera reads a tenth less than it should."""
    samples, info = [], StackInfo(white_dn=4095)
    for seed, (q, u) in enumerate([(0.3, 0.1), (-0.1, -0.3), (-0.2, 0.25), (0.1, 0.25)]):
        (left, middle, right), card = two_planes(q=q, u=u, seed=seed)
        stokes = np.stack([middle, *(share * card[..., None] * middle for share in (q, u))])
        truth = Maps(stokes, *dolp_and_aolp(stokes.sum(-1)), np.ones_like(card), None, info)
        calibration = RigCalibration.ideal(card.shape, 200, 0.04)
        arrays = training_sample(Views((0.9 * left, middle, right), info), calibration, truth)
        samples.append(
            NewSample(f"card-{seed}", "train" if seed < 3 else "validation", True, arrays)
        )
    return write_set(tmp_path_factory.mktemp("sets") / "été 1", samples).folder


def test_a_tiny_network_learns_a_planted_fault_and_onnx_equals_pytorch(biased_set, tmp_path):
    result = train(biased_set, "-o", tmp_path, *TINY, "--steps", 50, "--flips", 0, "--rate", 0.02)
    assert result["start"] == pytest.approx(result["refined"], abs=0.02)
    assert result["network"]["aolp_deg"] < 0.8 * result["refined"]["aolp_deg"]
    assert result["network"]["dolp_psnr_db"] > result["refined"]["dolp_psnr_db"] + 2

    (left, middle, right), card = two_planes(q=0.2, u=0, seed=9)
    views = Views((0.9 * left, middle, right), StackInfo(white_dn=4095))
    shot = views, RigCalibration.ideal(card.shape, 200, 0.04)
    own, shipped = (reconstruct(*shot, weights=path) for path in (result["weights"], None))
    assert np.median(own.dolp[~card]) < 0.8 * np.median(shipped.dolp[~card])

    example = example_of(sample_of(studio_shot(9, 140)))
    features, run = FeaturePlanes(example.planes, example.rig), TrainingRun.resumed(tmp_path, {})
    with torch.no_grad():
        own = in_tiles(
            features, lambda *x: InferenceNetwork(run.network)(*map(torch.tensor, x)).numpy()
        )
    weights = load_weights(result["weights"])
    assert np.abs(weights.predict(features) - own).max() < 1e-4
    assert all(map(torch.equal, network_of(weights).parameters(), run.network.parameters()))
    assert "--resume" in train(biased_set, "-o", tmp_path, *TINY, exit_code=1)["remedy"]
    again = biased_set, "-o", tmp_path, "--resume"
    assert "other options" in train(*again, "--batch", 3, exit_code=1)["error"]
    (tmp_path / "checkpoint.pt").write_bytes(b"PK")
    assert "damaged" in train(*again, exit_code=1)["error"]


def test_the_test_split_shows_which_weights_are_better(biased_set, tmp_path):
    """Its one shot is the validation's again, so PyTorch's scores there are the reference."""
    opened = open_set(biased_set)
    arrays = [opened.read(sample) for sample in opened.samples]
    splits = zip(["train"] * 3 + ["validation", "test"], [*arrays, arrays[-1]], strict=True)
    shots = (NewSample(f"card-{n}", split, True, one) for n, (split, one) in enumerate(splits))
    again = write_set(tmp_path / "set", shots).folder, "-o", tmp_path / "run", "--score"
    assert "split 'test'" in train(biased_set, *again[1:], exit_code=1)["error"]
    result = train(*again, "--steps", 12, "--patch", 64, "--batch", 2, "--flips", 0, "--rate", 3e-3)
    for tested, validated in [("network", "network"), ("in_use", "start"), ("refined", "refined")]:
        assert result["test"][tested] == pytest.approx(result[validated], abs=0.02)
    assert result["test"]["is_better"]
    own = adopt_weights(tmp_path / "run", tmp_path / "project")
    assert score_test_split(tmp_path / "run", again[:1], "rig", own).unbeaten == ["in_use"]
    with pytest.raises(InputError, match="not known to be better"):
        adopt_weights(tmp_path / "run", tmp_path / "project")


def test_fine_tuning_starts_from_the_shipped_weights(biased_set, tmp_path):
    shots = [shots_with_truth([biased_set], split) for split in ("train", "validation")]
    training, validation = (prepare(split, tmp_path, 32, lambda *_: None) for split in shots)
    run = TrainingRun.begun(tmp_path, {"steps": 8, "patch_px": 64, "batch": 2, "flip_share": 0})
    features = FeaturePlanes(validation[0].planes, validation[0].rig)
    with torch.no_grad():
        own = in_tiles(
            features, lambda *x: InferenceNetwork(run.network)(*map(torch.tensor, x)).numpy()
        )
    assert np.abs(load_weights().predict(features) - own).max() < 1e-3
    run.train(training, validation)
    assert run.kept[0] == 8


def test_a_resumed_run_ends_as_an_unbroken_one(biased_set, tmp_path):
    shots = [shots_with_truth([biased_set], split) for split in ("train", "validation")]
    examples = [prepare(split, tmp_path, 32, lambda *_: None) for split in shots]
    plan = {"steps": 6, "width": 4, "patch_px": 32, "batch": 2, "validate_every": 3}
    whole = TrainingRun.begun(tmp_path / "whole", plan, from_scratch=True)
    whole.train(*examples)
    broken, control = TrainingRun.begun(tmp_path, plan, from_scratch=True), RunControl()
    with pytest.raises(CancelledError):
        broken.train(*examples, lambda run: run.step == 4 and control.cancel(), control)
    resumed = TrainingRun.resumed(tmp_path, {})
    assert resumed.step == 4
    resumed.train(*examples)
    assert (resumed.history, resumed.losses) == (whole.history, whole.losses)
    assert all(map(torch.equal, resumed.network.parameters(), whole.network.parameters()))


def test_a_checkpoint_of_the_first_format_is_taken_up(tmp_path):
    sample = Path(__file__).parents[1] / "samples" / "checkpoint-v1.pt"
    (tmp_path / "checkpoint.pt").write_bytes(sample.read_bytes())
    run = TrainingRun.resumed(tmp_path, {"steps": 5})
    assert (run.step, run.plan.width, [step for step, _ in run.history]) == (2, 4, [0, 2])
    assert {state["count"] for state in run.optimizer.state.values()} == {2}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--patch", 128), "too few for patches"),
        (("--patch", 50), "multiple of 32"),
        (("--rate", "nan"), "rate"),
        (("--width", 8), "--from-scratch"),
        (("--device", "tpu"), "not a device"),
        (("--resume",), "does not exist"),
        ((".",), "not a training set"),
    ],
)
def test_bad_options_are_named(biased_set, tmp_path, words, cause):
    assert cause in " ".join(train(biased_set, "-o", tmp_path, *words, exit_code=1).values())


@pytest.mark.parametrize("axis", [0, 1])
def test_a_flipped_patch_is_the_mirrored_scene_through_the_mirrored_rig(axis):
    shot = studio_shot(3, 128, baseline_m=0.04)
    arrays, cameras = sample_of(shot), shot.calibration.cameras
    # What the mirrored cameras record, with the side that each stands on and its analyzer's angle.
    seen = {name: np.flip(array, axis) for name, array in arrays.items()}
    angles_deg = [-cameras[index].analyzer_deg for index in ((2, 0) if axis else (0, 2))]
    efficiencies = [cameras[index].efficiency for index in ((2, 0) if axis else (0, 2))]
    turned = np.array(efficiencies) * np.exp(2j * np.radians(angles_deg))
    seen["network_analyzers"] = np.stack([turned.real, turned.imag], 1).astype(np.float32)
    seen["network_rays"] = plucker_rays(RigGeometry.of(shot.calibration).binned(8))
    seen["network_surface"] = np.dstack(
        [seen["network_surface"][..., 0], arrays["network_surface"][..., 1:]]
    )
    if axis:
        seen["network_trust"] = seen["network_trust"][..., [1, 0, 3, 2, 4]]
        for name in ("network_measured", "network_refined"):
            seen[name] = np.roll(seen[name], 3, -1)
    expected, own = example_of(seen), example_of(arrays)
    parts = (part.astype(np.float32) for part in (own.planes, own.rig, own.target))
    planes, rig, target = mirrored(*parts, axis)
    misses = np.abs(planes - expected.planes).mean((0, 1))
    assert [name for name, miss in zip(PLANES, misses, strict=True) if miss > 0.01] == []
    assert np.abs(rig - expected.rig).max() < 0.01
    aolp = np.flip(shot.truth.aolp, axis)
    polarized = np.flip(shot.truth.valid & (shot.truth.dolp > 0.1), axis)
    turn = (target[..., 0] + 1j * target[..., 1]) * np.exp(2j * aolp)
    assert np.abs(np.angle(turn)[polarized]).max() < 0.01


def test_the_loss_weighs_as_the_paper_does_and_ignores_invalid_pixels():
    planes, ones = torch.zeros(1, 8, 8, len(PLANES)), torch.ones(1, 8, 8)
    planes[..., PLANES.index("level")] = 0.7 + np.log(3 * 0.5)
    planes[..., PLANES.index("refined_q")] = 2.589454  # a share of 0.5
    target = torch.stack([0.5 * ones, 0 * ones, ones], -1)
    right = Prediction(0.5 * ones, ones, 0 * ones, ones, torch.ones(1, 2, 2))
    assert loss_of(right, planes, target) < 1e-5
    wrong = right._replace(dolp=0.54 * ones)
    degree, squared, intensity = 0.04 * (1 + 5 * 0.5), 40 * 0.04**2, 0.5 * 0.04 / 2
    confidence = 0.5 * (0.5 * (1 + 2 * 0.5)) / 2
    # A patch on which refined is exact counts threefold.
    total = 3 * (degree + squared) + intensity + confidence
    assert loss_of(wrong, planes, target).item() == pytest.approx(total, rel=1e-3)
    target[..., 2] = 0
    assert loss_of(wrong, planes, target) == 0
