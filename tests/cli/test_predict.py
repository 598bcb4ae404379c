"""With a tiny predictor that has learned `painted_pair`'s rule. None of this needs PyTorch."""

import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile
from doubles.predictors import command, painted_pair, painted_set
from doubles.sets import export
from helpers import take_sweep
from PIL import Image

from stokeslab.core import InputError
from stokeslab.export.prediction import Predictor
from stokeslab.export.processing.pictures import caption_for
from stokeslab.reconstruction.analysis.scores import aolp_error_deg
from stokeslab.reconstruction.predictor import stages
from stokeslab.reconstruction.rig.network.inference import SHIPPED, load_weights
from stokeslab.storage import read_maps, write_maps

WEIGHTS = Path(__file__).parents[1] / "samples" / "predictor-v1.onnx"
PAIR = painted_pair(30, (60, 90))


def predict(source, output, *words, exit_code=0):
    words = "--weights", WEIGHTS, "--no-pictures", *words
    return command("predict", source, "-o", output, *words, exit_code=exit_code)


def as_srgb(light):
    curved = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return Image.fromarray(np.round(255 * curved).astype(np.uint8))


def test_a_photograph_gives_the_same_however_it_was_saved(tmp_path):
    light, folder = PAIR["rgb"], tmp_path / "photos"
    folder.mkdir()
    as_srgb(light).save(folder / "plain.PNG")
    (exif := Image.Exif())[0x0112] = 6
    as_srgb(np.rot90(light)).save(folder / "plain.jpg", exif=exif, quality=100, subsampling=0)
    tifffile.imwrite(folder / "dim.tif", (light * (9e3, 2e4, 5e3)).astype(np.uint16))
    (folder / "broken.png").write_bytes(b"\x89PNG")
    (folder / "notes.txt").write_text("not a picture")
    result = predict(folder, tmp_path / "out", exit_code=1)
    assert [Path(one["path"]).name for one in result["problems"]] == ["broken.png"]
    expected = Predictor(WEIGHTS).predict(light)
    assert aolp_error_deg(expected.aolp, np.arccos(PAIR["target"][..., 1]) / 2).mean() < 10
    for name in ("plain.PNG", "plain.jpg", "dim"):
        maps = read_maps(tmp_path / "out" / f"{name}.maps.h5")
        assert np.abs(maps.dolp - expected.dolp).mean() < 0.003, name
        assert aolp_error_deg(maps.aolp, expected.aolp).mean() < 0.5, name


def test_a_sweeps_rgb_frame_is_read_as_its_export_gives_it(tmp_path):
    take_sweep(path := tmp_path / "cup.h5", "cup")
    made = export(path, tmp_path / "set", cut="whole")
    predict(made.folder / made.samples[0].split, tmp_path / "out")
    assert predict(path, tmp_path / "guess.h5")["simulated"]
    own, exported = map(read_maps, (tmp_path / "guess.h5", *(tmp_path / "out").iterdir()))
    assert np.abs(own.dolp - exported.dolp).mean() < 0.002
    quadrants = export(path, tmp_path / "quadrants")
    assert [one.part_of_frame(one.samples[-1]) for one in (made, quadrants)] == [1, 0.5]

    # Neither by its name nor by being moved there does a prediction become the sweep's own maps.
    beside = tmp_path / "cup.maps.h5"
    assert "measured" in predict(path, beside, "--force", exit_code=1)["error"]
    shutil.copy(tmp_path / "guess.h5", beside)
    again = export(path, tmp_path / "again", cut="whole")
    assert np.array_equal(*(one.read_truth(one.samples[0]).dolp for one in (made, again)))


def test_predicted_maps_are_marked_and_are_no_truth(tmp_path):
    as_srgb(PAIR["rgb"]).save(photo := tmp_path / "photo.png")
    path = tmp_path / "out" / "photo.h5"
    result = command("predict", photo, "-o", path, "--weights", WEIGHTS)
    assert result["predicted"] and Path(result["pictures"], "overview.png").exists()
    maps = read_maps(path)
    assert caption_for(maps).startswith("PREDICTED, not measured")
    assert "rendered scenes alone" in maps.info.findings[0].message
    for truth in (path, path.parent):
        assert "predicted, not measured" in command("evaluate", path, truth, exit_code=1)["error"]
    for words in (("export", path, "-o", tmp_path / "set"), ("study", path, "-o", tmp_path / "s")):
        assert command(*words, exit_code=1)["error"]
    assert "--force" in predict(photo, path, exit_code=1)["remedy"]
    predict(photo, path, "--force")
    write_maps(path, maps.with_info(predicted=False), True)
    assert "measured" in predict(photo, path, "--force", exit_code=1)["error"]


def test_tiles_leave_no_seams():
    predictor, colour = Predictor(WEIGHTS), PAIR["rgb"]
    gains = stages.gains_of(colour)
    light = stages.working_light(colour, gains, 48)
    squares = stages.squares_of(light.shape, 24)
    # Neighbours disagree as much as they can, and still no step shows between two pixels.
    results = [np.full((3, 24, 24), index % 2, np.float32) for index in range(len(squares))]
    coarse = stages.coarse_planes(light, results, 24)
    assert np.ptp(coarse[..., 0]) > 0.99
    assert max(np.abs(np.diff(coarse[..., 0], axis=axis)).max() for axis in (0, 1)) < 0.14

    def refine(planes):
        return predictor._refiner.run(None, {"planes": planes})[0]

    tiled, whole = (stages.full_size(colour, gains, coarse / 3, refine, px) for px in (17, 100))
    assert np.abs(np.subtract(tiled, whole)).max() < 1e-5


def test_any_size_takes_little_more_memory_than_its_maps():
    predictor = Predictor(WEIGHTS)
    for shape in ((1, 1), (3, 50), (513, 30)):
        assert predictor.predict(np.full((*shape, 3), 0.5)).dolp.shape == shape
    colour = np.tile(PAIR["rgb"], (20, 14, 1))
    tracemalloc.start()
    maps = predictor.predict(colour, refine=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * (maps.stokes.nbytes + sum(one.nbytes for one in maps.planes.values()))
    for picture, cause in ((np.zeros((9, 9, 3)), "black"), (np.ones((2, 50, 3)), "times as long")):
        with pytest.raises(InputError, match=cause):
            predictor.predict(picture)


def test_wrong_weights_and_inputs_are_named(tmp_path):
    folder, out = painted_set(tmp_path / "set"), tmp_path / "out"
    for words, said in (
        ((folder, out, "--weights", SHIPPED), "the rig's network"),
        ((folder, out, "--weights", folder / "manifest.json"), "no predictor"),
        ((folder, out, "--weights", tmp_path / "none.onnx"), "No such file"),
        ((folder, out, "--split", "all"), "not a split"),
        ((folder, out, "--srgb"), "linear light"),
        ((folder, tmp_path / "one.h5"), "Name a folder"),
        ((tmp_path, out), "no photograph"),
        ((tmp_path / "gone.jpg", out), "does not exist"),
    ):
        assert said in " ".join(predict(*words, exit_code=1).values())
    with pytest.raises(InputError, match="holds a predictor"):
        load_weights(WEIGHTS)
