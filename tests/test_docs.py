"""The examples in docstrings and in the manual run."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

from stokeslab.storage import load_settings

ROOT = Path(__file__).parents[1]
FOLDERS = (
    "core",
    "drivers",
    "storage",
    "reconstruction",
    "calibration",
    "acquisition",
    "export",
    "training",
    "app",
)
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for folder in FOLDERS
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(importlib.import_module(f"stokeslab.{module}"))
    assert (failed, attempted > 0) == (0, True)


def test_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks("errors-and-shape.md", "python"):
        exec(block, {})
    for block in blocks("python-api.md", "python") + blocks("formats.md", "python"):
        exec(block, names)
    assert len(names["angles_deg"]) == len(names["frames"]) == 36


def test_the_settings_example_shows_the_defaults(tmp_path):
    (example,) = blocks("settings.md", "toml")
    (tmp_path / "s.toml").write_text(example, encoding="utf-8")
    settings = load_settings(tmp_path / "s.toml")
    assert settings == type(settings)()
    for _, section in settings:
        assert all(f"{key} =" in example for key, _ in section)
