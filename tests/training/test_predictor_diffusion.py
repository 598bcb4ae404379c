import numpy as np
import pytest
from doubles.predictors import painted_pair, painted_set, tiny_stable_diffusion

torch = pytest.importorskip("torch", reason="PyTorch comes with the extra 'train'")
pytest.importorskip("diffusers", reason="Diffusers comes with the extra 'diffusion'")

from stokeslab.export.prediction import Predictor
from stokeslab.reconstruction.predictor import stages
from stokeslab.training.predictor import weights_file
from stokeslab.training.procedure import carry_out
from stokeslab.training.run import TrainingRun


def test_the_student_learns_beside_a_frozen_teacher_and_onnx_equals_it(tmp_path, monkeypatch):
    torch.set_num_threads(1)
    monkeypatch.setattr(weights_file, "MAX_ONE_FILE_BYTES", 1000)  # as the real model is too large
    plan = {"backbone": "Diffusion", "model": str(tiny_stable_diffusion(tmp_path / "model"))}
    plan |= {"size_px": 16, "steps": 30, "refine_steps": 0, "rate": 0.01, "flip_share": 0}
    run = TrainingRun.begun(tmp_path / "run", plan, task="rgb")
    backbone, colour = run.network.backbone, painted_pair(20, (16, 16))["rgb"]
    before = {name: one.clone() for name, one in backbone.named_parameters()}
    light = torch.tensor(colour * stages.gains_of(colour))[None]

    @torch.no_grad()
    def misalignment():
        torch.manual_seed(0)
        return backbone.with_own_loss(*backbone.encode(light.permute(0, 3, 1, 2)))[1]

    unaligned = misalignment()
    end = carry_out(run, [painted_set(tmp_path / "set")])
    assert run.kept[1].aolp_deg < 0.5 * end.baseline["aolp_deg"]
    assert misalignment() < 0.9 * unaligned
    changed = {name for name, one in backbone.named_parameters() if not one.equal(before[name])}
    learners = {"student", "adapters", "timestep_logit"}
    assert {name.split(".")[0] for name in changed} == learners
    assert {name.split(".")[0] for name in before} == learners | {"teacher", "vae"}
    assert not any("teacher" in name for name in run.best)

    with torch.no_grad():
        dolp, cosine, sine = run.network(light)[0].numpy()
    maps = Predictor(run.folder / "network.onnx").predict(colour)
    assert len(list(run.folder.glob("network.onnx.*.data"))) == 1
    assert np.abs(maps.dolp - dolp.clip(0, 1)).max() < 1e-4
    assert np.abs(np.sin(maps.aolp - np.arctan2(sine, cosine) / 2)).max() < 1e-3
