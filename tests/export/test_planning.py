"""What is said before an export is what the export then writes."""

import shutil

import h5py
import numpy as np
import pytest
from doubles.projects import SAMPLES
from doubles.sets import faulty_sweep
from helpers import small_settings, small_world, take_sweep

from stokeslab.core import InputError
from stokeslab.export import Processing
from stokeslab.export.jobs.captures import select_finished
from stokeslab.export.sets import SPLITS, Recipe, export_set, plan_set
from stokeslab.export.sets.card import split_counts
from stokeslab.export.sets.planning import choose_captures
from stokeslab.storage import Capture, listing
from stokeslab.storage.checksums import checksum_of_attributes
from stokeslab.storage.records import load_record
from stokeslab.storage.review import change_review

KEPT, UNREVIEWED = [f"kept{n}" for n in range(5)], [f"new{n:02}" for n in range(12)]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Six are kept, of which one lacks its RGB frame, and yet a set takes seventeen."""
    folder = tmp_path_factory.mktemp("project")
    for number, name in enumerate([*KEPT, *UNREVIEWED, "bare", "bad"]):
        settings = small_settings(angles=6, rgb=name != "bare")
        taken = take_sweep(folder / f"{name}.h5", f"thing {number // 2}", small_world(), settings)
        decision = "unreviewed" if name in UNREVIEWED else "rejected" if name == "bad" else "kept"
        collection = ("Glass", " glass", "metal")[number % 3]
        change_review(taken.capture, decision=decision, scene={"collection": collection})
    faulty_sweep(folder / "stuck.h5", 64, 8, slip=1)
    return folder


def names(paths):
    return sorted(path.stem for path in paths)


@pytest.mark.parametrize(
    ("options", "taken"),
    [
        ({}, KEPT + UNREVIEWED),
        ({"only_kept": True, "cut": "tiles", "tile_px": 24}, KEPT),
        ({"only_kept": True, "collection": "GLASS "}, ["kept0", "kept1", "kept3", "kept4"]),
        ({"collection": "", "with_retakes": True}, ["stuck"]),
    ],
)
def test_the_plan_is_what_the_export_writes(project, tmp_path, options, taken):
    recipe = Recipe(shares=(2, 1, 1), **options)
    plan = plan_set(project, recipe)
    made = export_set(project, tmp_path, recipe, workers=1)
    assert names(entry.path for entry in plan.taken) == taken
    assert sorted(source.path[:-3] for source in made.set.manifest.captures) == taken
    assert (plan.left_out, plan.cautions) == (made.left_out, [])
    for split in SPLITS:
        assert plan.splits[split].items() <= split_counts(made.set.in_split(split)).items()
    array_bytes = sum(np.load(path).nbytes for path in tmp_path.rglob("*.npy"))
    assert plan.size_bytes == pytest.approx(array_bytes, rel=0.05)


def test_the_index_gives_the_same_plan_without_opening_a_capture(project, monkeypatch):
    monkeypatch.setattr(listing, "SETTLING_S", 0)
    first = listing.Listing(project)
    first.scan()
    first.read(100)
    monkeypatch.setattr(h5py.File, "__init__", lambda *_, **__: pytest.fail("A file was opened."))
    indexed = listing.Listing(project)
    indexed.scan()
    plan = choose_captures(select_finished(indexed.entries))
    assert (plan.headline, plan.sample_count) == ("17 captures (5 kept, 12 unreviewed)", 68)
    assert {why: names(paths) for why, paths in plan.left_out.items()} == {
        "without RGB frame": ["bare"],
        "rejected": ["bad"],
        "flawed": ["stuck"],
    }


def test_the_plan_names_those_that_only_the_export_can_judge(project, tmp_path):
    for name in ("stuck.h5", "new00.h5", "new00.maps.h5", "new01.h5", "new01.maps.h5"):
        shutil.copy(project / name, tmp_path)
    with h5py.File(tmp_path / "new00.maps.h5", "r+") as file:
        file.attrs["software_version"] = "0.1.0"
        file.attrs["crc32"] = np.uint32(checksum_of_attributes(file.attrs))
    assert names(plan_set(tmp_path).unjudged) == ["new00", "stuck"]
    assert len(plan_set(tmp_path, processing=Processing(correct=False)).unjudged) == 3
    change_review(Capture(tmp_path / "stuck.h5"), decision="kept")
    assert "yet to judge 1 unreviewed capture" in plan_set(tmp_path).cautions[0]


def test_a_mistyped_collection_is_named(project, tmp_path):
    with pytest.raises(InputError, match=r"in another collection.*'glas'"):
        export_set(project, tmp_path, Recipe(collection="glas"))


def test_the_stored_recipe_still_reads():
    recipe = load_record(SAMPLES / "recipe-v2.json", Recipe)
    assert recipe == Recipe(cut="whole", only_kept=True, collection="glass")
