"""A scene's own fields reach `info` and a set, as text, and personal ones are withheld."""

import csv

import pytest
from helpers import small_settings, small_world

from stokeslab.acquisition import open_bench, run_sweep
from stokeslab.app.cli.summaries import summarize_capture
from stokeslab.core import SceneDescription
from stokeslab.export.sets import Recipe, export_set, open_set
from stokeslab.storage import Capture

PUBLIC = {"material": "=1+1", "split": "007", "@size": "1,5"}
PRIVATE = {"lent by": "the neighbour", "private price": "12"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("project"), small_settings(64, 6)
    scene = SceneDescription(object="mug", lighting="soft", fields=PUBLIC | PRIVATE)
    with open_bench(settings, small_world(0, 64)) as bench:
        run_sweep(bench, folder / "mug.h5", settings, scene=scene)
    return folder


def test_info_shows_the_fields(project):
    result, lines = summarize_capture(Capture(project / "mug.h5"))
    assert result["scene"]["fields"] == PUBLIC | PRIVATE
    assert "Lighting:    soft" in lines
    assert any(line.startswith("Fields:      material: =1+1; split: 007") for line in lines)


@pytest.mark.parametrize("with_private", [False, True])
def test_a_set_holds_the_fields(project, tmp_path, with_private):
    recipe = Recipe(cut="whole", with_retakes=True, with_private=with_private)
    export_set(project, tmp_path, recipe, workers=1)
    (source,) = open_set(tmp_path).manifest.captures
    assert source.scene.fields == (PUBLIC | PRIVATE if with_private else PUBLIC)
    table = (tmp_path / "captures.csv").read_text("utf-8-sig")
    (row,) = csv.DictReader(table.splitlines())
    assert (row["material"], row["split (scene)"], row["'@size"]) == ("'=1+1", "007", "1,5")
    assert (row["lighting"], row["capture_id"]) == ("soft", source.capture_id)
    assert ("the neighbour" in table) == with_private
