"""Each layout is read here by a loader that knows only its description."""

import json

import cv2
import numpy as np
import pytest
from doubles.sets import export, faulty_sweep
from helpers import angle_error_deg, quick_rig, small_world, take_sweep

from stokeslab.acquisition import open_rig, take_ground_truth, take_shots
from stokeslab.core import (
    Settings,
    StorageError,
)
from stokeslab.export import reconstruct_shot
from stokeslab.export.processing.options import Processing
from stokeslab.export.sets import (
    PolarizationDataset,
    Recipe,
    export_set,
    open_set,
)
from stokeslab.reconstruction import demosaic, network_inputs
from stokeslab.reconstruction.rig.inputs import training_sample
from stokeslab.storage import Capture, Shot, files

STEP = 1 / 65535
SCENE_FOLDERS = "train", "train-without-truth"


def png(path):
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    assert pixels.dtype == np.uint16
    return pixels[..., ::-1] / 65535


def joined(quadrants):
    return np.vstack([np.hstack(quadrants[:2]), np.hstack(quadrants[2:])])


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    path = tmp_path_factory.mktemp("sweep") / "tasse à thé.h5"
    maps = take_sweep(path, "cup", world := small_world()).maps
    colour = (demosaic(Capture(path).read_rgb().pixels, "RGGB") - 64) / 4031
    bad = world.sensor.bad_pixels(Capture(path).header.region).astype(np.uint8)
    sound = cv2.dilate(bad, np.ones((3, 3))) == 0  # the export fills the stuck pixel in
    assert 0.99 < sound.mean() < 1
    return path, maps, colour, sound


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    folder, world = tmp_path_factory.mktemp("shots"), quick_rig(200)
    with open_rig(simulator=world) as bench:
        take_ground_truth(bench, folder / "a.h5")
        take_shots(bench, folder / "b.h5", Settings())
    return folder, world


@pytest.fixture(scope="module")
def shot_sets(shots):
    return {
        layout: export(shots[0], shots[0] / layout, layout=layout, shares=(1, 0, 0))
        for layout in ("stokeslab", "polaranything", "easypolar")
    }


@pytest.fixture(scope="module")
def prior(shots):
    return reconstruct_shot(Shot(shots[0] / "a.h5"), method="prior")


def test_our_layout_holds_a_sweeps_maps(sweep, tmp_path):
    path, maps, colour, sound = sweep
    export(path, tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text("utf-8"))
    (source,) = manifest["captures"]
    assert (source["path"], source["capture_id"]) == (path.name, maps.info.capture_id)
    assert [sample["window"][:2] for sample in manifest["samples"]] == [
        [0, 0], [0, 32], [32, 0], [32, 32]
    ]  # fmt: skip

    def load(array, arrange=np.asarray):
        folders = (tmp_path / sample["split"] / sample["name"] for sample in manifest["samples"])
        return joined([arrange(np.load(folder / f"{array}.npy")) for folder in folders])

    stokes = load("stokes", lambda values: np.moveaxis(values, 0, 2)) * source["range_dn"]
    assert stokes == pytest.approx(np.moveaxis(maps.stokes, 0, 2), rel=1e-6)
    assert np.allclose(load("stokes_error") * source["range_dn"], maps.stokes_error)
    assert np.allclose(load("rgb")[sound], colour[sound], atol=1e-6)
    assert load("rgb")[~sound].max() < colour[sound].max()
    dolp, cosine, sine = np.moveaxis(load("target"), -1, 0)
    assert np.array_equal(dolp, maps.dolp)
    assert np.allclose(cosine + 1j * sine, np.exp(2j * maps.aolp), atol=1e-6)
    assert np.array_equal(load("mask"), maps.valid)
    assert np.array_equal(load("aolp_error"), maps.aolp_error)
    assert manifest["simulated"]
    assert "SIMULATED" in (tmp_path / "DATA_CARD.md").read_text("utf-8").splitlines()[0]


def test_polaranything_holds_a_sweeps_maps(sweep, tmp_path):
    path, maps, colour, sound = sweep
    export(path, tmp_path, layout="polaranything", shares=(1, 0, 0))
    names = sorted(path.name for path in (tmp_path / "train" / "RGB").iterdir())

    def load(folder):
        return joined([png(tmp_path / "train" / folder / name) for name in names])

    assert np.abs(load("RGB") - colour.clip(0, 1))[sound].max() < 0.51 * STEP
    dolp, green, blue = np.moveaxis(load("Polarization_Encoding"), -1, 0)
    assert np.abs(dolp - maps.dolp).max() < 0.51 * STEP
    aolp_deg = np.degrees(np.arctan2(2 * blue - 1, 2 * green - 1)) / 2
    assert angle_error_deg(aolp_deg, np.degrees(maps.aolp)).max() < 0.001
    i0, i45, i90, i135 = (load(f"pol{angle:03d}") for angle in (0, 45, 90, 135))
    stokes = np.stack([i0 + i90, i0 - i90, i45 - i135])
    unclipped = np.min([i0, i45, i90, i135], 0) > 0
    assert unclipped.mean() > 0.95
    assert (
        np.abs(stokes - maps.stokes / 4031)[:, unclipped & maps.valid[..., None]].max() < 2 * STEP
    )


def test_our_layout_holds_a_shots_inputs_and_targets(shots, shot_sets, prior):
    made, shot = shot_sets["stokeslab"], Shot(shots[0] / "a.h5")
    with_truth, without = made.samples
    assert (with_truth.has_truth, without.has_truth) == (True, False)
    assert with_truth.files["rays"] == without.files["rays"]
    views, calibration, truth = shot.read_views(), shot.header.calibration, shot.read_truth()
    inputs = network_inputs(views, calibration)
    assert set(without.files) == {*inputs, "prior_mask"}
    stored = {name: np.load(made.folder / path) for name, path in with_truth.files.items()}
    for name, values in (inputs | training_sample(views, calibration, truth)).items():
        assert (name, stored[name].dtype) == (name, values.dtype)
        assert np.array_equal(stored[name], values), name
    error = np.abs(prior.dolp * np.exp(2j * prior.aolp) - truth.dolp * np.exp(2j * truth.aolp))
    assert np.abs(stored["confidence_target"] - np.exp(-error / 0.05))[truth.valid].mean() < 1e-3


def test_easypolar_holds_a_shot_as_an_ideal_rig_would_take_it(shots, shot_sets, prior):
    folder, world = shots
    (scene,), (bare,) = ((folder / "easypolar" / name).iterdir() for name in SCENE_FOLDERS)
    assert (bare / "left/img/I0.png").exists()
    assert not (bare / "middle/img/I0.png").exists()
    maps, truth = prior, Shot(folder / "a.h5").read_truth()
    range_dn = maps.info.white_dn - maps.info.black_dn
    half, i0, i45 = (png(scene / f"middle/img/{name}.png") for name in ("S0", "I0", "I45"))
    stokes = 2 * np.stack([half, i0 - half, i45 - half])
    lit = truth.valid[..., None] & (np.minimum(i0, i45) > 0)
    negative = lit & (truth.stokes[0] < 0)  # in one colour, which a PNG cannot hold
    assert negative.mean() < 1e-4 and not half[negative].any()
    assert np.abs(stokes - truth.stokes / range_dn)[:, lit & ~negative].max() < 3 * STEP

    disparity = np.load(scene / "disparity/IGEV_MR.npy")
    assert np.array_equal(np.load(scene / "disparity/dispM.npy"), disparity[..., None])
    lines = (line.split(":") for line in (scene / "camera_info.txt").read_text().splitlines())
    camera = {name: float(value) for name, value in lines}
    focal_px = camera["focal_len"] / camera["sensor_size"] * half.shape[1]
    assert np.allclose(focal_px * camera["baseline"] / disparity, maps.depth, rtol=1e-5)

    # Along rows and with one disparity, a side is as well aligned as the whole calibration does it.
    rows, columns = np.indices(disparity.shape, np.float32)
    inputs = shot_sets["stokeslab"].read(shot_sets["stokeslab"].samples[0])
    grey = world.scene.patches[-1].window(*disparity.shape)
    for name, path, way in (("left", "left/img/I0.png", 1), ("right", "right/img/I45.png", -1)):
        side = cv2.remap(png(scene / path), columns + way * disparity, rows, cv2.INTER_CUBIC)
        in_view = np.abs(columns + way * disparity - 99.5) < 98
        error = np.abs(side - inputs[f"{name}_aligned"])[maps.valid & in_view]
        assert error.mean() < 0.015 * half.mean()
        assert side[grey].mean() == pytest.approx(half[grey].mean(), rel=0.02)


@pytest.mark.parametrize("layout", ["stokeslab", "polaranything", "easypolar"])
def test_truth_reads_alike_in_every_layout(layout, shots, shot_sets):
    made, truth = open_set(shot_sets[layout].folder), Shot(shots[0] / "a.h5").read_truth()
    sample = made.samples[0]
    read, range_dn = made.read_truth(sample), made.source_of(sample).range_dn
    assert np.array_equal(read.mask, truth.valid)
    plain = truth.valid & (truth.dolp > 0.05) & (truth.dolp < 0.5)
    assert np.quantile(np.abs(read.stokes - truth.stokes / range_dn)[:, plain], 0.99) < 3 * STEP
    assert np.quantile(np.abs(read.dolp - truth.dolp)[plain], 0.99) < 1e-3
    assert np.quantile(angle_error_deg(*np.degrees([read.aolp, truth.aolp]))[plain], 0.99) < 0.1
    assert cv2.imread(str(made.picture_path(sample))).shape == (*truth.valid.shape, 3)


def test_tiles_cover_the_sweep(sweep, tmp_path):
    made, seen = export(sweep[0], tmp_path, cut="tiles", tile_px=24), np.full((64, 64), np.nan)
    for sample in made.samples:
        top, left, height, width = sample.window
        assert (height, width) == (24, 24)
        seen[top : top + 24, left : left + 24] = made.read(sample)["target"][..., 0]
    assert np.array_equal(seen, sweep[1].dolp)


def test_a_correction_moves_the_rgb_frame_onto_the_target(tmp_path):
    faulty_sweep(tmp_path / "a.h5", 160, 12, rgb_shift_px=3)
    likeness = []
    for correct in (False, True):
        recipe, folder = Recipe(cut="whole", with_retakes=True), tmp_path / str(correct)
        made = export_set(tmp_path / "a.h5", folder, recipe, Processing(correct=correct)).set
        arrays = made.read(made.samples[0])
        pair = (image[8:-8, 8:-8, 1].ravel() for image in (arrays["rgb"], arrays["stokes"][0]))
        likeness.append(np.corrcoef(*pair)[0, 1])
    assert likeness[0] < 0.95 < 0.99 < likeness[1]


def test_shots_that_would_not_fit_are_refused_before_the_export(
    shots, shot_sets, tmp_path, monkeypatch
):
    arrays = shot_sets["stokeslab"].folder.rglob("*.npy")
    # The network's arrays do not grow with the shot, and count for little at full size.
    size = sum(path.stat().st_size for path in arrays if not path.name.startswith("network_"))
    monkeypatch.setattr(files, "free_bytes", lambda _: size * 9 // 10)
    with pytest.raises(StorageError, match="too full"):
        export(shots[0], tmp_path / "set")
    assert not list(tmp_path.iterdir())


def test_sweeps_and_shots_fit_in_one_batch(sweep, shots, tmp_path):
    export([sweep[0], shots[0] / "a.h5"], tmp_path, cut="whole")
    first, second = PolarizationDataset(tmp_path, None, arrays=["target", "mask"], crop_px=32)
    assert set(first) == set(second) == {"name", "target", "mask"}
