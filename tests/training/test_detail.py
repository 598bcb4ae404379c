import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="PyTorch comes with the extra 'train'")

from stokeslab.reconstruction.rig.detail.bands import weighted_sum
from stokeslab.reconstruction.rig.network import inference
from stokeslab.reconstruction.rig.network.cues import PARTS
from stokeslab.training.detail.examples import DetailExample, _by_cells, example_for
from stokeslab.training.detail.model import DetailNetwork
from stokeslab.training.detail.run import save_detail, train_detail
from stokeslab.training.plan import TrainingPlan


def test_it_learns_a_planted_share_and_error_and_onnx_applies_them(tmp_path):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    cues = example_for(2, inference.load_weights()).cues[:32, :32]
    parts = random.normal(0, 0.03, (len(PARTS), 2, 64, 64)).astype(np.float32)
    parts[PARTS.index("estimate")] = 0.3
    true = 0.3 + parts[1] * np.reshape((0.8, 0.4), (2, 1, 1)) + random.normal(0, 0.005, (2, 64, 64))
    target = np.concatenate([true, np.ones((1, 64, 64))])
    example = DetailExample(
        cues, _by_cells(parts.reshape(-1, 64, 64)), _by_cells(target), np.r_[1, 50.0]
    )
    network = DetailNetwork()
    train_detail(network, [example], TrainingPlan(steps=120, batch=2, patch_px=32))
    save_detail(network, tmp_path / "detail.onnx")
    session = inference.session_of((tmp_path / "detail.onnx").read_bytes())
    output = session.run(None, {"cues": np.moveaxis(cues, -1, 0)[None].astype(np.float32)})[0][0]
    got = 0.3 + weighted_sum(parts, output[:-2].reshape(len(PARTS), 2, 32, 32))
    assert np.std(got - true) < 0.008
    assert 0.004 < np.exp(output[-2]).mean() < 0.008
