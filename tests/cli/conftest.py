import json

import pytest
from typer.testing import CliRunner

from stokeslab.app.cli.main import app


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
