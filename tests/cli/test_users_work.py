"""A maps file that holds somebody's own work is never replaced."""

from pathlib import Path

import h5py
import pytest
from doubles.projects import sweep

from stokeslab.core import StorageError
from stokeslab.storage import read_maps, write_maps

HERE = "--workers", 1
MAPS = Path("p/a.maps.h5")
ADDITIONS = {
    "dataset": lambda file: file.create_dataset("labels", data=[1, 2]),
    "group": lambda file: file.create_group("analysis"),
    "attribute": lambda file: file.attrs.create("checked_by", "me"),
    "attribute of a map": lambda file: file["dolp"].attrs.create("threshold", 0.3),
}


def assert_nothing_replaces_it(run, maps):
    before = MAPS.read_bytes()
    small = "--simulate", "--size", 64, "--force"
    for words in (
        ("batch", "p", "--no-correct", *HERE),
        ("batch", "p", "--force", *HERE),
        ("stokes", "p/a.h5", "-o", MAPS, "--force"),
        ("sweep", "-o", "p/a.h5", "--angles", 4, *small),
        ("shot", "-o", "p/a.h5", *small),
    ):
        assert "a.maps.h5" in run(*words, exit_code=1).stderr
    with pytest.raises(StorageError, match="left as it is"):
        write_maps(MAPS, maps, overwrite=True)
    assert MAPS.read_bytes() == before


def test_batch_keeps_maps_whose_values_were_edited(run):
    sweep("p/a.h5")
    for flags, kept in (((), "a.maps.h5.changed"), (("--no-correct",), "a.maps.h5.changed-2")):
        with h5py.File(MAPS, "r+") as file:
            file["valid"][:10] = False
        edited = MAPS.read_bytes()
        assert kept in run("batch", "p", *flags, *HERE).stderr
        assert Path("p", kept).read_bytes() == edited
        assert read_maps(MAPS).valid[:10].any()
    run("batch", "p", "--correct", *HERE)
    assert len(list(Path("p").glob("*.changed*"))) == 2
    run("verify", "p", *HERE)


@pytest.mark.parametrize("addition", ADDITIONS)
def test_additions_are_neither_damage_nor_replaced(run, addition):
    sweep("p/a.h5")
    with h5py.File(MAPS, "r+") as file:
        ADDITIONS[addition](file)
    assert run("batch", "p", *HERE, "--json")["up_to_date"] == 1
    assert_nothing_replaces_it(run, read_maps(MAPS))


@pytest.mark.parametrize("is_hdf", [True, False])
def test_a_foreign_file_of_that_name_stays_and_hinders_no_export(run, is_hdf):
    sweep("p/a.h5")
    maps = read_maps(MAPS)
    MAPS.write_text("my notes")
    if is_hdf:
        with h5py.File(MAPS, "w") as file:
            file["dolp"] = [0.5]
    assert "not written by stokeslab" in run("batch", "p", *HERE, exit_code=1).stderr
    assert_nothing_replaces_it(run, maps)
    run("export", "p", "-o", "set", "--whole", "--no-audit", *HERE)


def test_maps_that_were_cut_short_anywhere_are_ours_to_make_again(run):
    sweep("p/a.h5")
    whole = MAPS.read_bytes()
    for length in (0, 100, 3000, 20_000, len(whole) // 2, len(whole) - 100):
        MAPS.write_bytes(whole[:length])
        assert run("batch", "p", *HERE, "--json")["made"] == 1
