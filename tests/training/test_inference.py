"""None of these needs PyTorch."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import angle_error_deg, patch_errors, rig_views, small_rig, two_planes

from stokeslab.core import InputError, RigCalibration, StackInfo, Views
from stokeslab.reconstruction import reconstruct
from stokeslab.reconstruction.rig import estimate
from stokeslab.reconstruction.rig.network import inference
from stokeslab.reconstruction.rig.network.features import PLANES, RIG_CHANNELS, FeaturePlanes
from stokeslab.training.scenes.shots import studio_shot


def ideal(images):
    views = Views(tuple(images), StackInfo(white_dn=4095))
    return views, RigCalibration.ideal(images[0].shape, 200, 0.04)


def misses(maps, truth):
    own, true = (one.dolp * np.exp(2j * one.aolp) for one in (maps, truth))
    return np.abs(own - true)[truth.valid]


@pytest.mark.parametrize("shape", [(13, 410), (410, 37)])
def test_tiled_equals_whole(shape):
    random, cells = np.random.default_rng(0), [-(-side // 8) for side in shape]
    planes, rig = (
        random.normal(size=(*shape, len(PLANES))),
        random.normal(size=(*cells, RIG_CHANNELS)),
    )
    features, weights = FeaturePlanes(planes / 3, rig / 3), inference.load_weights()
    assert np.abs(weights.predict(features, tile_px=64) - weights.predict(features)).max() < 1e-4


@pytest.fixture(scope="module")
def shot():
    return studio_shot(1, 256)


@pytest.mark.parametrize("factor", [1, 2])
def test_it_beats_refined_on_new_scenes_and_knows_where_it_errs(shot, factor, monkeypatch):
    monkeypatch.setattr(estimate, "WORKING_WIDTH_PX", 256 // factor)
    network, refined = (
        reconstruct(shot.views, shot.calibration, m) for m in ("network", "refined")
    )
    own = misses(network, shot.truth)
    assert own.mean() < 0.9 * misses(refined, shot.truth).mean()
    surest = np.argsort(network.confidence[shot.truth.valid])[len(own) // 5 :]
    assert own[surest].mean() < 0.8 * own.mean()
    assert np.array_equal(network.valid, refined.valid)
    assert np.array_equal(network.stokes[0], refined.stokes[0])
    assert (network.info.method, network.info.weights[:7]) == ("network", "shipped")


def test_it_reads_films_whose_angle_no_shape_explains():
    world = small_rig(320, seed=3, build=2)
    aolp_deg, dolp, grey = patch_errors(
        world, reconstruct(rig_views(world), world.calibration(), "network")
    )
    assert (aolp_deg < 1, dolp < 0.02, grey < 0.01) == (True,) * 3, (aolp_deg, dolp, grey)


@pytest.mark.parametrize("level", [0, 900, 4095])
def test_blank_views_give_finite_maps(level):
    images = [np.full((17, 23), level // part, np.uint16) for part in (2, 1, 2)]
    maps = reconstruct(*ideal(images), "network")
    assert all(np.isfinite(plane).all() for plane in (maps.stokes, *maps.planes.values()))


def test_an_unfamiliar_rig_is_left_to_refined_unless_the_network_is_asked_for():
    images, card = two_planes()
    views, calibration = ideal(images)
    assert reconstruct(views, calibration).info.method == "network"
    left, middle, right = calibration.cameras
    cameras = left, middle, right.model_copy(update={"analyzer_deg": 135})
    turned = calibration.model_copy(update={"cameras": cameras})
    for method, used, severity in ((None, "refined", "note"), ("network", "network", "check")):
        maps = reconstruct(views, turned, method)
        found = {finding.code: finding.severity for finding in maps.info.findings}
        assert (maps.info.method, found["unfamiliar-rig"]) == (used, severity)
    aolp = reconstruct(views, turned).aolp[card]
    assert angle_error_deg(np.degrees(np.median(aolp)), 16.85) < 0.5


def test_own_weights_are_named_and_bad_ones_refused(tmp_path):
    shot, path = ideal(two_planes()[0]), tmp_path / "lab é.ONNX"
    content = inference.SHIPPED.read_bytes()
    assert len(content) < 10e6
    with pytest.raises(InputError, match="cannot be read"):
        reconstruct(*shot, weights=path)
    path.write_bytes(content)
    assert reconstruct(*shot, weights=path).info.weights.startswith("lab é.ONNX, SHA-256 ")
    with pytest.raises(InputError, match="uses no weights"):
        reconstruct(*shot, "refined", weights=path)
    older = content.replace(b'"features_version":1', b'"features_version":0')
    for damaged, cause in (
        (content[:5000], "does not hold"),
        (b"", "does not hold"),
        (older, "other inputs"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=cause):
            reconstruct(*shot, weights=path)


def test_weights_of_the_first_release_still_give_maps():
    images, card = two_planes()
    maps = reconstruct(
        *ideal(images), weights=Path(__file__).parents[1] / "samples/network-v1.onnx"
    )
    assert maps.info.weights.startswith("network-v1.onnx")
    assert np.median(maps.dolp[card]) == pytest.approx(np.hypot(0.3, 0.2), abs=0.01)


def test_without_pytorch_the_weights_load_and_training_says_what_to_install(tmp_path):
    script = (
        "import sys; sys.modules['torch'] = sys.modules['onnx'] = None\n"
        "from stokeslab.reconstruction.rig.network.inference import load_weights\n"
        "from stokeslab.app.cli import main\n"
        "print(load_weights().about.width); main()"
    )
    words = [sys.executable, "-c", script, "train", "set", "-o", "run"]
    done = subprocess.run(words, capture_output=True, text=True, cwd=tmp_path)
    assert (done.stdout.strip(), done.returncode, ".[train]" in done.stderr) == ("32", 1, True)
