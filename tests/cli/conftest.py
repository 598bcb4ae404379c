import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from stokeslab.app.cli.main import app
from stokeslab.storage import load_calibration


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in an empty folder; with --json, return the parsed result."""
    monkeypatch.chdir(tmp_path)

    def invoke(*words, exit_code=0, keys=None):
        result = CliRunner().invoke(app, [str(word) for word in words], input=keys)
        assert result.exit_code == exit_code, result.output
        assert "Traceback" not in result.output
        assert "Unexpected" not in result.output
        return json.loads(result.stdout) if "--json" in words else result

    return invoke


@pytest.fixture
def solved_again(run):
    """Require that NAME.record.json solves to NAME.json; return the names of its steps."""

    def solve(name):
        record = Path(f"{name}.record.json")
        run("calibrate", "solve", record, "-o", "solved.json", "--force")
        identity = {"calibration_id", "created_utc"}
        first, again = (load_calibration(f"{stem}.json") for stem in (name, "solved"))
        assert again.model_dump(exclude=identity) == first.model_dump(exclude=identity)
        return set(json.loads(record.read_text("utf-8"))["steps"])

    return solve
