"""A layout that is only added to the table reaches the command, the card and the reader."""

import numpy as np
import pytest
from helpers import take_sweep
from typer.testing import CliRunner

from stokeslab.app.cli.main import app
from stokeslab.export.sets import Truth, open_set
from stokeslab.export.sets.layouts import LAYOUTS
from stokeslab.export.sets.layouts.layout import Layout
from stokeslab.reconstruction import dolp_and_aolp


def sweep_arrays(sweep):
    rows, columns = sweep.part
    yield "stokes", sweep.maps.stokes[:, rows, columns] / np.float32(sweep.range_dn)
    yield "mask", sweep.maps.valid[rows, columns]


def read_truth(read):
    stokes, mask = read("stokes", "mask")
    return Truth(stokes, *dolp_and_aolp(stokes.sum(-1)), mask)


FLAT = Layout(
    name="flat",
    title="Flat (sweeps)",
    takes="sweeps",
    bytes_per_pixel={"sweep": 37},
    path_of=lambda sample, array: f"{sample}.{array}.npy",
    read_truth=read_truth,
    card="Each split holds `NAME.stokes.npy` and `NAME.mask.npy`.",
    sweep_arrays=sweep_arrays,
)


def test_a_new_layout_needs_only_its_row_in_the_table(tmp_path, monkeypatch):
    def export(*words):
        result = CliRunner().invoke(app, ["export", *map(str, words)])
        assert result.exit_code == 0, result.output
        return result.output

    monkeypatch.setitem(LAYOUTS, "flat", FLAT)
    assert "flat." in export("--help")
    maps, folder = take_sweep(tmp_path / "cup.h5", "cup").maps, tmp_path / "set"
    export(tmp_path / "cup.h5", "-o", folder, "--layout", "flat", "--whole")
    made = open_set(folder)
    (sample,) = made.samples
    assert (folder / sample.split / f"{sample.name}.stokes.npy").exists()
    assert made.read_truth(sample).dolp == pytest.approx(maps.dolp, abs=1e-5)
    assert FLAT.card in (folder / "DATA_CARD.md").read_text("utf-8")
    assert FLAT.why_unfit("shot with truth") == "not a sweep"
