"""Each layout is read here by a loader that knows only its description."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from doubles.projects import flip_bit
from helpers import angle_error_deg, quick_rig, small_settings, small_world, take_sweep

from stokeslab.acquisition import open_rig, take_ground_truth, take_shots
from stokeslab.core import (
    CancelledError,
    Faults,
    InputError,
    RunControl,
    SceneDescription,
    Settings,
    StorageError,
)
from stokeslab.export import reconstruct_shot
from stokeslab.export.processing.options import Processing
from stokeslab.export.sets import (
    NewSample,
    PolarizationDataset,
    Recipe,
    export_set,
    jobs,
    open_set,
    write_set,
)
from stokeslab.export.sets.splits import group_of, split_of
from stokeslab.reconstruction import demosaic, fit_stack, network_inputs
from stokeslab.reconstruction.rig.inputs import training_sample
from stokeslab.storage import Capture, Shot, files
from stokeslab.storage.review import read_review, write_review

STEP = 1 / 65535
SCENE_FOLDERS = "train", "train-without-truth"


def export(sources, folder, overwrite=False, **recipe):
    return export_set(sources, folder, Recipe(**recipe), workers=1, overwrite=overwrite).set


def png(path):
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    assert pixels.dtype == np.uint16
    return pixels[..., ::-1] / 65535


def joined(quadrants):
    return np.vstack([np.hstack(quadrants[:2]), np.hstack(quadrants[2:])])


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def review(path, **changes):
    write_review(Capture(path), read_review(Capture(path)).model_copy(update=changes))


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    path = tmp_path_factory.mktemp("sweep") / "tasse à thé.h5"
    maps = take_sweep(path, "cup").maps
    colour = (demosaic(Capture(path).read_rgb().pixels, "RGGB") - 64) / 4031
    return path, maps, colour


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


@pytest.fixture(scope="module")
def three_sweeps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three")
    for seed, name in enumerate(("Café mug", " cafe  MUG", "")):
        take_sweep(folder / f"scene-{seed}.h5", name, small_world(seed))
    return folder


@pytest.fixture
def project(three_sweeps, tmp_path):
    return shutil.copytree(three_sweeps, tmp_path / "project")


def test_our_layout_holds_a_sweeps_maps(sweep, tmp_path):
    path, maps, colour = sweep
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
    assert np.allclose(load("rgb"), colour, atol=1e-6)
    dolp, cosine, sine = np.moveaxis(load("target"), -1, 0)
    assert np.array_equal(dolp, maps.dolp)
    assert np.allclose(cosine + 1j * sine, np.exp(2j * maps.aolp), atol=1e-6)
    assert np.array_equal(load("mask"), maps.valid)
    assert np.array_equal(load("aolp_error"), maps.aolp_error)
    assert manifest["simulated"]
    assert "SIMULATED" in (tmp_path / "DATA_CARD.md").read_text("utf-8").splitlines()[0]


def test_polaranything_holds_a_sweeps_maps(sweep, tmp_path):
    path, maps, colour = sweep
    export(path, tmp_path, layout="polaranything", shares=(1, 0, 0))
    names = sorted(path.name for path in (tmp_path / "train" / "RGB").iterdir())

    def load(folder):
        return joined([png(tmp_path / "train" / folder / name) for name in names])

    assert np.abs(load("RGB") - colour.clip(0, 1)).max() < 0.51 * STEP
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
    assert np.abs(stokes - truth.stokes / range_dn)[:, lit].max() < 3 * STEP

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
    world = small_world(size_px=160)
    world.rearrange(world.simulation.model_copy(update={"faults": Faults(rgb_shift_px=3)}))
    take_sweep(tmp_path / "a.h5", "cup", world, small_settings(160))
    likeness = []
    for correct in (False, True):
        recipe, folder = Recipe(cut="whole", with_retakes=True), tmp_path / str(correct)
        made = export_set(tmp_path / "a.h5", folder, recipe, Processing(correct=correct)).set
        arrays = made.read(made.samples[0])
        pair = (image[8:-8, 8:-8, 1].ravel() for image in (arrays["rgb"], arrays["stokes"][0]))
        likeness.append(np.corrcoef(*pair)[0, 1])
    assert likeness[0] < 0.95 < 0.99 < likeness[1]


def test_splits_keep_their_shares_and_follow_the_seed():
    groups = [group_of(f"Thing {number}", "") for number in range(3000)]
    first, second = ([split_of(group, seed, (70, 20, 10)) for group in groups] for seed in (0, 1))
    shares = [first.count(split) / 3000 for split in ("train", "validation", "test")]
    assert shares == pytest.approx([0.7, 0.2, 0.1], abs=0.025)
    assert np.mean(np.array(first) == second) == pytest.approx(0.54, abs=0.04)
    assert (
        "".join(split[1] for split in first[:24]) == "arrrrrararrrrrrrreearrre"
    )  # on every computer


def test_an_object_shares_a_split_and_new_captures_move_nothing(project, tmp_path):
    def splits(made):
        return {sample.name: sample.split for sample in made.samples}

    before = export(project, tmp_path / "set", shares=(1, 1, 1))
    assert len({(sample.group, sample.split) for sample in before.samples[:8]}) == 1
    assert "No object is named in 1 of the 3" in (before.folder / "DATA_CARD.md").read_text("utf-8")
    take_sweep(tmp_path / "other" / "scene-0.h5", "vase")
    review(project / "scene-2.h5", scene=SceneDescription(pose="as before, with no object"))
    after = export([tmp_path / "other", project], tmp_path / "set", True, shares=(1, 1, 1))
    assert len(splits(after)) == 16
    assert splits(before).items() <= splits(after).items()
    review(project / "scene-2.h5", scene=SceneDescription(object="CAFE-MUG"))
    assert len({sample.group for sample in export(project, tmp_path / "renamed").samples}) == 1


def test_what_is_left_out_is_counted(project, tmp_path):
    review(project / "scene-0.h5", decision="rejected")
    shutil.copy(project / "scene-1.h5", project / "scene-1 copy.h5")
    (project / "cut.h5").write_bytes((project / "scene-2.h5").read_bytes()[:5000])
    take_sweep(project / "bare.h5", settings=small_settings(rgb=False))
    world = small_world()
    world.lamp = 8
    take_sweep(
        project / "blown.h5", "", world, small_settings().changed(camera={"exposure_us": 1e5})
    )
    assert fit_stack(Capture(project / "blown.h5")).verdict == "retake"
    exported = export_set(project, tmp_path / "set", workers=1)
    manifest = exported.set.manifest
    assert {why: len(paths) for why, paths in manifest.left_out.items()} == dict.fromkeys(
        ("rejected", "repeated", "damaged", "without RGB frame", "retake"), 1
    )
    assert (len(manifest.captures), list(exported.problems)) == (2, [project / "cut.h5"])
    with pytest.raises(InputError, match=r"1 retake.*include retakes"):
        export(project / "blown.h5", tmp_path / "none")
    review(project / "blown.h5", decision="kept")
    assert export(project / "blown.h5", tmp_path / "none").manifest.captures[0].verdict == "retake"


def test_a_stopped_export_goes_on_and_gives_the_same_files(project, tmp_path, monkeypatch):
    def stop_after_two(recipe):
        control = RunControl()
        options = {"on_progress": lambda done, _: done == 2 and control.cancel(), "workers": 1}
        with pytest.raises(CancelledError):
            export_set(project, tmp_path / "stopped", recipe, control=control, **options)
        with pytest.raises(InputError, match="run it again"):
            open_set(tmp_path / "stopped")

    export(sorted(project.glob("scene-?.h5"), reverse=True), tmp_path / "backwards")
    stop_after_two(Recipe(shares=(0, 0, 1), cut="whole"))
    stop_after_two(Recipe())
    fitted, maps_for = [], jobs.maps_for
    monkeypatch.setattr(jobs, "maps_for", lambda *given: fitted.append(1) or maps_for(*given))
    export(project, tmp_path / "stopped")
    assert len(fitted) == 1
    assert contents(tmp_path / "stopped") == contents(tmp_path / "backwards")


def test_replacing_a_set_leaves_nothing_of_it_but_what_a_person_added(
    project, tmp_path, monkeypatch
):
    folder, moved, rename = tmp_path / "set", [], Path.replace
    project = project / "scene-0.h5"
    export(project, folder, shares=(0, 0, 1))
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(StorageError, match="allow overwriting"):
        export(project, folder)
    with pytest.raises(StorageError, match="other things"):
        export(project, project.parent, overwrite=True)

    def die_while_publishing(path, target):
        moved.extend({folder / "validation"} & set(target.parents))
        if len(moved) == 5:
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", die_while_publishing)
        export(project, folder, overwrite=True, shares=(0, 1, 0))
    export(project, folder, shares=(1, 0, 0))
    export(project, tmp_path / "fresh", shares=(1, 0, 0))
    assert contents(folder) == contents(tmp_path / "fresh") | {Path("notes.txt"): b"mine"}
    assert not (folder / "test").exists()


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


def test_a_full_disk_stops_the_export_and_keeps_the_old_set(project, tmp_path, monkeypatch):
    export(project / "scene-0.h5", tmp_path / "set")
    before = contents(tmp_path / "set")

    def fill_up(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", fill_up)
    with pytest.raises(StorageError, match="filled up"):
        export(project, tmp_path / "set", overwrite=True, seed=1)
    assert before.items() <= contents(tmp_path / "set").items()


def test_samples_without_a_capture_are_written_as_they_are(tmp_path):
    arrays = {"network_target": np.ones((4, 5, 3), np.float16), "scale": np.float32(2)}
    new = NewSample("studio-1", "test", True, arrays)
    write_set(tmp_path / "set", [new])
    made = open_set(tmp_path / "set")
    read = made.read(*made.in_split("test"))
    assert [(v.dtype, v.shape) for v in read.values()] == [
        (np.float16, (4, 5, 3)),
        (np.float32, ()),
    ]
    with pytest.raises(InputError, match="inside the set"):
        write_set(tmp_path / "other", [replace(new, name="../a")])


def test_the_stored_sample_still_reads():
    made = open_set(Path(__file__).parents[1] / "samples" / "set-v1")
    truth = made.read_truth(made.samples[0])
    assert truth.stokes.shape == (3, 16, 16, 3)
    assert made.source_of(made.samples[0]).scene.object == "cup"


def test_fresh_maps_do_not_vouch_for_the_rgb_frame(project, tmp_path):
    flip_bit(project / "scene-1.h5", "rgb/frames")
    ((path, problem),) = export_set(project, tmp_path / "set", workers=1).problems.items()
    assert (path.name, "the RGB frame changed" in problem) == ("scene-1.h5", True)


def test_copies_of_a_capture_must_agree_on_its_object(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    review(copy / "scene-0.h5", scene=SceneDescription(object="vase"))
    with pytest.raises(InputError, match="'Café mug' in one and 'vase' in the other"):
        export([project, copy], tmp_path / "set")


def test_sweeps_and_shots_fit_in_one_batch(sweep, shots, tmp_path):
    export([sweep[0], shots[0] / "a.h5"], tmp_path, cut="whole")
    first, second = PolarizationDataset(tmp_path, None, arrays=["target", "mask"], crop_px=32)
    assert set(first) == set(second) == {"name", "target", "mask"}
