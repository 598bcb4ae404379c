"""Other labs' stacks as training sets."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import angle_error_deg, malus_stack
from typer.testing import CliRunner

from stokeslab.app.cli.main import app
from stokeslab.core import InputError
from stokeslab.export.sets import PolarizationDataset, Recipe, Source, export_set, plan_set
from stokeslab.storage import ReadOptions

SAMPLES = Path(__file__).parents[1] / "samples"
ANGLES_DEG = 0, 30, 60, 90, 120, 150
AXES_DEG = {"bowl": 20, "cup": 70, "vase": 140}
WHOLE = Recipe(cut="whole", shares=(40, 30, 30))
LEVELS = ReadOptions(black_dn=100, white_dn=4095)


def light_of(seed):
    blobs = cv2.resize(np.random.default_rng(seed).random((6, 6)), (48, 32), interpolation=1)
    return 800 + 2400 * blobs


def frames_of(seed, angles_deg=ANGLES_DEG):
    """DoLP is 0.4, on a black level of 100."""
    light = light_of(seed)
    frames = malus_stack(angles_deg, 0.6 * light, 0.4 * light, seed) + 100
    return np.random.default_rng(seed).normal(frames, 2).round().astype(np.uint16)


def save_scene(folder, name, frames):
    for angle_deg, frame in zip(ANGLES_DEG, frames, strict=True):
        (folder / f"pol{angle_deg:03d}").mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"pol{angle_deg:03d}" / f"{name}.png"), frame)


@pytest.fixture
def theirs(tmp_path):
    for name, axis_deg in AXES_DEG.items():
        save_scene(tmp_path / "secret" / "theirs", name, frames_of(axis_deg))
    return tmp_path / "secret" / "theirs"


def export(source, folder, recipe=WHOLE, reading=LEVELS):
    return export_set(source, folder, recipe, reading=reading, workers=1, overwrite=True)


@pytest.mark.parametrize("layout", ["stokeslab", "polaranything"])
def test_every_scene_gives_its_planted_truth_and_a_marked_input(theirs, tmp_path, layout):
    made = export(theirs, tmp_path / "set", WHOLE.model_copy(update={"layout": layout})).set
    assert len(made.samples) == 3
    for sample, (name, axis_deg) in zip(made.samples, AXES_DEG.items(), strict=True):
        truth, source = made.read_truth(sample), made.source_of(sample)
        assert truth.mask.mean() > 0.95
        assert np.median(truth.dolp) == pytest.approx(0.4, abs=0.002)
        assert np.median(angle_error_deg(np.degrees(truth.aolp), axis_deg)) < 0.3
        (image,) = made.read(sample, ["rgb" if layout == "stokeslab" else "RGB"]).values()
        assert np.abs(image[..., 1] * 3995 - light_of(axis_deg) / 2).mean() < 2
        assert (source.path, source.kind, source.input_derived) == (f"theirs/{name}", "stack", True)
        assert not made.may_flip(sample)
    assert "DERIVED for 3 of the 3" in (made.folder / "DATA_CARD.md").read_text(encoding="utf-8")
    if layout == "stokeslab":
        assert PolarizationDataset(made.folder, sample.split)[0]["rgb"].shape == (3, 32, 48)


def test_ids_and_splits_outlast_a_move_and_new_scenes(theirs, tmp_path):
    def placed(made):
        return {sample.capture_id: sample.split for sample in made.set.samples}

    before = placed(export(theirs, tmp_path / "first"))
    moved = shutil.copytree(theirs, tmp_path / "renamed")
    save_scene(moved, "apple", frames_of(5))
    after = export([moved, theirs], tmp_path / "second")
    assert placed(after).items() > before.items()
    assert after.left_out == {"repeated": [theirs / name for name in AXES_DEG]}


def test_flawed_and_unreadable_scenes_are_named_but_not_in_the_set(theirs, tmp_path):
    save_scene(theirs, "mixed", [frames_of(seed)[seed] for seed in range(6)])
    save_scene(theirs, "cut", frames_of(9))
    (theirs / "pol000" / "cut.png").write_bytes(b"\x89PNG")
    (angles := theirs.parent / "angles.txt").write_text("\n".join(map(str, ANGLES_DEG)))
    cv2.imwrite(str(dark := theirs.parent / "dark.png"), np.full((32, 48), 100, np.uint16))
    made = export(theirs, tmp_path / "set", reading=ReadOptions(angles=str(angles), dark=dark))
    assert list(made.flaws) == [theirs / "mixed"]
    assert made.left_out["unreadable"] == list(made.problems) == [theirs / "cut"]
    assert len(made.set.samples) == 3
    assert "dark frame dark.png subtracted" in made.set.manifest.captures[0].applied
    for name in ("manifest.json", "DATA_CARD.md", "captures.csv"):
        text = (made.set.folder / name).read_text(encoding="utf-8")
        assert "secret" not in text
        assert "mixed" not in text


def test_stacks_join_captures_and_options_need_a_stack(tmp_path):
    np.save(tmp_path / "two.npy", np.stack([frames_of(20), frames_of(70)]))
    for name in ("sweep-v1.rgb.h5", "sweep-v1.h5"):
        capture = shutil.copy(SAMPLES / name, tmp_path)
    reading = ReadOptions(angles="0:180:30")
    recipe = Recipe(with_simulated=True, with_retakes=True)
    plan = plan_set([tmp_path / "two.npy", capture], recipe, reading=reading)
    assert len({entry.review.capture_id for entry in plan.taken}) == 3
    with pytest.raises(InputError, match="only captures"):
        plan_set(capture, reading=reading)
    with pytest.raises(InputError, match=r"2 unreadable.*angles of .* are unknown"):
        export_set(tmp_path / "two.npy", tmp_path / "set")


def test_the_command_takes_the_reading_options_also_in_a_dry_run(theirs, tmp_path):
    (theirs / "maps.h5").write_bytes((SAMPLES / "sweep-v1.maps.h5").read_bytes())
    words = ["export", str(theirs), "--scene", "CUP", "--dry-run", "--json"]
    plan = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
    assert (plan["taken"], plan["samples"]) == ([str(theirs / "cup")], 4)


def test_the_plan_says_why_a_stack_is_doubted(tmp_path):
    grey = (frames_of(20) // 16).astype(np.uint8)
    save_scene(tmp_path, "cup", np.stack([grey] * 3, -1))
    plan = plan_set(tmp_path)
    assert (plan.left_out, "gamma-encoded" in plan.cautions[0]) == ({"flawed": [tmp_path]}, True)
    assert len(plan_set(tmp_path, reading=ReadOptions(linear=True)).taken) == 1


def test_a_stored_stack_source_still_reads():
    stored = json.loads((SAMPLES / "source-v2.json").read_text())
    assert Source.from_stored(stored, "The sample").input_derived
