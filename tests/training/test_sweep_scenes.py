import json

import numpy as np
import pytest
from typer.testing import CliRunner

from stokeslab.app.cli.main import app
from stokeslab.export.sets import open_set
from stokeslab.export.sets.planning import DEFAULT_RECIPE
from stokeslab.export.sets.splits import SPLITS, group_of, split_of
from stokeslab.reconstruction import reconstruct
from stokeslab.training.scenes.fields import StokesField
from stokeslab.training.scenes.staging import stage


def command(*words, exit_code=0):
    result = CliRunner().invoke(app, [*map(str, words), "--json"])
    assert result.exit_code == exit_code, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize("seed", range(4))
def test_a_staged_field_keeps_its_polarization(seed):
    light = np.random.default_rng(0).uniform(0.5, 1, (24, 40, 3)).repeat(5, 0).repeat(5, 1)
    field = StokesField(np.stack([light, 0.3 * light, -0.4 * light]).astype(np.float32))
    shot = stage(field, np.random.default_rng(seed))
    maps = reconstruct(shot.views, shot.calibration, "refined")
    for each in (shot.truth, maps):
        assert np.median(each.dolp[each.valid]) == pytest.approx(0.5, abs=0.02)
        assert np.degrees(np.median(each.aolp[each.valid])) == pytest.approx(153.4, abs=1)
    assert np.ptp(np.percentile(maps.disparity, (2, 98))) > 0.3


def test_a_projects_sweeps_are_staged_in_the_splits_of_its_export(tmp_path):
    names = {
        split_of(group_of(f"cup {n}", ""), 0, DEFAULT_RECIPE.shares): f"cup {n}" for n in range(60)
    }
    project, sweep = tmp_path / "project", ("--simulate", "--size", 96, "--angles", 6)
    project.mkdir()
    for split in SPLITS:
        command("sweep", "-o", project / f"{split}.h5", *sweep, "--object", names[split])
    made = command("scenes", "-o", tmp_path / "set", "--sweeps", project, "--size", 96)
    assert (made["train"], made["validation"]) == (2, 2)
    opened = open_set(tmp_path / "set")
    targets = [opened.read(sample)["network_target"] for sample in opened.samples]
    assert max(np.hypot(target[..., 0], target[..., 1]).max() for target in targets) > 0.3
    refused = command("scenes", "-o", tmp_path / "b", "--sweeps", project / "test.h5", exit_code=1)
    assert "no sweep to stage" in refused["error"]
