import shutil
from pathlib import Path

import numpy as np
import pytest
from doubles.predictors import command, painted_pair, painted_set, tiny_dinov2

torch = pytest.importorskip("torch", reason="PyTorch comes with the extra 'train'")
pytest.importorskip("transformers", reason="Transformers comes with the extra 'train'")

from stokeslab.core import CancelledError, StorageError
from stokeslab.export.prediction import Predictor
from stokeslab.reconstruction.predictor import stages
from stokeslab.training.predictor.examples import posed, square_truths
from stokeslab.training.predictor.loss import task_terms
from stokeslab.training.predictor.scores import PredictorScore, constant_score
from stokeslab.training.procedure import carry_out
from stokeslab.training.progress import is_running, read_progress, request_stop
from stokeslab.training.run import TrainingRun


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    torch.set_num_threads(1)
    folder = tmp_path_factory.mktemp("été 1")
    painted_set(folder / "set"), tiny_dinov2(folder / "dino")
    return folder


def tiny(home, **more):
    plan = {"model": str(home / "dino"), "size_px": 24, "width": 16, "batch": 4, "patch_px": 16}
    return plan | more


@pytest.fixture(scope="module")
def trained(home):
    words = "--task", " RGB", "--model", home / "dino", "--size", 24, "--width", 16, "--batch", 4
    steps = "--steps", 40, "--refine-steps", 40, "--patch", 16, "--rate", 0.01
    return command("train", home / "set", "-o", home / "run", *words, *steps)


def test_both_stages_learn_and_the_commands_score_them_as_validation_did(home, trained, tmp_path):
    constant, first, both = (trained[name] for name in ("constant", "stage_1", "network"))
    assert constant["aolp_deg"] == pytest.approx(45, abs=0.3)
    assert first["aolp_deg"] == both["aolp_deg"] < 8
    assert both["dolp_mae"] < 0.6 * min(first["dolp_mae"], constant["dolp_mae"])
    words = "--weights", trained["weights"], "--split", "validation"
    command("predict", home / "set", "-o", tmp_path, *words)
    scores = command("evaluate", tmp_path, home / "set")
    found = scores["overall"]["aolp_error_deg"], scores["overall"]["dolp_mae"]
    assert found == pytest.approx((both["aolp_deg"], both["dolp_mae"]), rel=0.02)
    assert scores["warnings"] == []


def test_onnx_equals_pytorch_and_stage_two_leaves_the_angle_alone(home, trained):
    run, colour = TrainingRun.resumed(home / "run", {}), painted_pair(20, (50, 81))["rgb"]
    run.task.restore(run.best)
    light = stages.working_light(colour, gains := stages.gains_of(colour), 24)
    squares = np.stack([light[square] for square in stages.squares_of(light.shape, 24)])
    with torch.no_grad():
        coarse = stages.coarse_planes(light, run.network(torch.tensor(squares)).numpy(), 24)
        dolp, aolp = stages.full_size(
            colour, gains, coarse, lambda planes: run.network.refiner(torch.tensor(planes)).numpy()
        )
    predictor = Predictor(trained["weights"])
    maps, unrefined = predictor.predict(colour), predictor.predict(colour, refine=False)
    assert np.abs(maps.dolp - dolp).max() < 1e-4
    assert np.abs(np.sin(maps.aolp - aolp)).max() < 1e-3
    assert np.array_equal(maps.aolp, unrefined.aolp)
    assert np.abs(maps.dolp - unrefined.dolp).mean() > 0.02


def test_a_run_stopped_in_each_stage_ends_as_an_unbroken_one(home, tmp_path, monkeypatch):
    monkeypatch.setattr("stokeslab.training.procedure.REPORT_EVERY_S", -1)
    monkeypatch.setattr(TrainingRun, "export", lambda *_: None)
    plan, sets = (
        tiny(home, steps=5, refine_steps=4, validate_every=2, flip_share=0.4),
        [home / "set"],
    )
    whole = TrainingRun.begun(tmp_path / "whole", plan, task="rgb")
    assert carry_out(whole, sets).phase == "finished"
    run = TrainingRun.begun(folder := tmp_path / "broken", plan, task="rgb")
    for step in (2, 6):

        def watch(now, step=step):
            if (now.phase, now.done) == ("training", step):
                assert is_running(folder)
                request_stop(folder)

        with pytest.raises(CancelledError):
            carry_out(run, sets, watch)
        run, seen = TrainingRun.resumed(folder, {}), read_progress(folder)
        assert (seen.phase, seen.done, run.step) == ("stopped", step + 1, step + 1)
        assert not is_running(folder)
    assert carry_out(run, sets) == read_progress(folder) == read_progress(whole.folder)
    assert all(map(torch.equal, run.network.parameters(), whole.network.parameters()))
    assert [step for step, _ in seen.validations] == [0, 2, 4, 5, 6]
    assert (folder / "samples.png").read_bytes() == (whole.folder / "samples.png").read_bytes()

    def intrude(now):
        if now.phase == "training":
            carry_out(whole, sets)

    with pytest.raises(StorageError, match="is training in"):
        carry_out(whole, sets, intrude)
    assert "is training in" in read_progress(whole.folder).problem


@pytest.mark.parametrize("target", ["weighted", "stokes"])
def test_the_other_targets_learn(home, tmp_path, target):
    plan = tiny(home, target=target, steps=50, refine_steps=0, rate=0.01, flip_share=0)
    run = TrainingRun.begun(tmp_path, plan, task="rgb")
    run.train(*run.task.examples([home / "set"], home / "run" / "inputs", lambda *_: None))
    assert run.kept[1].aolp_deg < 12 and run.kept[1].dolp_mae < 0.08


def test_stage_one_is_picked_by_its_angle_and_stage_two_only_if_it_helps(home):
    task = TrainingRun.begun(home / "unused", tiny(home, steps=20), task="rgb").task
    figures = {0: (45, 0.2), 10: (19, 0.06), 20: (20, 0.03), 30: (19, 0.07), 40: (19, 0.05)}
    history = [(step, PredictorScore(*score)) for step, score in figures.items()]
    assert [task.kept(history[:count])[0] for count in (3, 4, 5)] == [10, 10, 40]


@pytest.mark.parametrize("pose", range(8))
def test_a_flipped_or_turned_pair_still_polarizes_along_its_stripes(pose):
    rows, columns = np.indices((64, 96), np.float32)
    angle = np.radians(25)
    stripes = 2 + np.sin((columns * np.sin(angle) + rows * np.cos(angle)) / 3)
    target = np.full((64, 96, 3), (0.3, np.cos(2 * angle), np.sin(2 * angle)), np.float32)
    arrays = posed({"rgb": np.dstack([stripes] * 3), "target": target, "mask": rows >= 0}, pose)
    down, right = np.gradient(arrays["rgb"][..., 0])
    along = -((right - 1j * down) ** 2).mean()
    dolp, cosine, sine, _ = square_truths(arrays, arrays["mask"].shape, 64, 8).mean((0, 2, 3))
    assert (dolp, cosine + 1j * sine) == pytest.approx((0.3, along / abs(along)), abs=0.02)


def test_the_loss_has_the_papers_terms_and_ignores_what_has_no_truth():
    def terms(predicted, target="circular", dolps=(0.3, 0.1), valid=1):
        truth = torch.tensor([[dolp, 1, 0, valid] for dolp in dolps]).T.expand(1, 2, 4, 2)
        guess = torch.tensor(predicted, dtype=torch.float32).T.expand(1, 2, 3, 2)
        found = task_terms(guess.transpose(1, 2), truth.transpose(1, 2), target)
        return {name: term.item() for name, term in found.items()}

    assert max(terms([[0.3, 1, 0], [0.1, 1, 0]]).values()) < 0.02
    assert max(terms([[0.3, 0.3, 0], [0.1, 0.1, 0]], "stokes").values()) < 0.02
    crossed = [[0.4, 2, 0], [0.1, -1, 0]]
    expected = {"encoded": 0.05 + 1.5, "dolp": 0.05, "aolp": 1, "unit": 0.5, "gradient": 1.55}
    assert terms(crossed) == pytest.approx(expected, abs=0.01)
    assert terms(crossed, "weighted")["aolp"] == pytest.approx(0.5, abs=0.01)
    assert terms(crossed, dolps=(0.3, 0.01))["aolp"] < 0.02
    assert set(terms(crossed, valid=0).values()) == {0}


def test_the_best_constant_is_found_across_the_seam_of_the_angles():
    truth = np.array([0.1, 0.2, 0.6, 0.9]), np.radians([170, 4, 10, 90]), np.arange(4) < 3
    assert constant_score([truth]) == pytest.approx((20 / 3, 0.5 / 3), rel=0.04)


def test_a_checkpoint_of_the_second_format_is_taken_up(tmp_path):
    sample = Path(__file__).parents[1] / "samples" / "checkpoint-v2.pt"
    shutil.copy(sample, tmp_path / "checkpoint.pt")
    run = TrainingRun.resumed(tmp_path, {"steps": 5})
    assert (run.task.name, run.step, [step for step, _ in run.history]) == ("rig", 0, [0])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ((), "--task rgb"),
        (("--backbone", "dinov2"), "--task rgb"),
        (("--task", "depth"), "not a task"),
        (("--task", "rgb", "--from-scratch"), "pretrained backbone"),
        (("--task", "rgb", "--target", "polar"), "'circular', 'weighted' or 'stokes'"),
        (("--task", "rgb", "--model", "dino", "--size", 20), "multiple of 8"),
        (("--task", "rgb", "--model", "set"), "cannot be loaded"),
        (("-o", "run", "--resume", "--task", "rig"), "has the task rgb"),
        (("-o", "run", "--resume", "--steps", 60), "past that step"),
    ],
)
def test_bad_options_are_named(home, trained, tmp_path, monkeypatch, words, said):
    monkeypatch.chdir(home)
    assert said in " ".join(command("train", "set", "-o", tmp_path, *words, exit_code=1).values())
