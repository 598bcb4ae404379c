"""The examples in docstrings and in the manual run, and its links lead somewhere."""

import doctest
import importlib
import linecache
import re
import shlex
from pathlib import Path

import pytest
from helpers import command_tree, flags_of

from stokeslab.app.cli.main import with_default_command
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

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCRIPTS = ("errors-and-shape.md", "python-api.md", "formats.md")
"""Run here, in this order. tests/cli/test_export.py runs those of datasets.md and
tutorial.md, and tests/cli/test_plug_ins.py that of plug-ins.md."""
OTHER_FLAGS = {"--help", "--inexact"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module):
    linecache.clearcache()  # Qt fills it with every module, and doctest would check each file
    failed, attempted = doctest.testmod(importlib.import_module(f"stokeslab.{module}"))
    assert (failed, attempted > 0) == (0, True)


def test_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in (block for page in SCRIPTS for block in blocks(page, "python")):
        exec(block, names)
    assert len(names["angles_deg"]) == len(names["frames"]) == 36
    with_python = {page.name for page in PAGES if "```python" in page.read_text("utf-8")}
    assert with_python == {*SCRIPTS, "datasets.md", "tutorial.md", "plug-ins.md"}


def test_the_settings_example_shows_the_defaults(tmp_path):
    (example,) = blocks("settings.md", "toml")
    (tmp_path / "s.toml").write_text(example, encoding="utf-8")
    settings = load_settings(tmp_path / "s.toml")
    assert settings == type(settings)()
    for _, section in settings:
        assert all(f"{key} =" in example for key, _ in section)


def links(page):
    for target in re.findall(r"\]\(([^)]+)\)", page.read_text("utf-8")):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page.resolve(), anchor


@each_page
def test_links_lead_to_files_and_headings(page):
    for path, anchor in links(page):
        assert path.is_file()
        if anchor:
            titles = re.findall(r"^#+ (.+)", path.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    assert {page.resolve() for page in PAGES[1:]} <= {path for path, _ in links(PAGES[0])}
    shown = {path for page in PAGES for path, _ in links(page)}
    assert {path.resolve() for path in (ROOT / "docs" / "images").iterdir()} <= shown


def whole_lines(text):
    """Of the commands that stand on lines of their own, with their continuations."""
    return re.findall(r"^ *stokeslab (?!\[)(.+)", text.replace("\\\n", ""), re.MULTILINE)


def parse(line):
    """As the program would, but without running it."""
    words, commands = with_default_command(shlex.split(line)), command_tree()
    count = 2 if words[0] == "calibrate" else 1
    commands[" ".join(words[:count])].make_context("stokeslab", words[count:])


@each_page
def test_command_lines_parse_and_flags_in_the_text_exist(page):
    text, commands = page.read_text("utf-8"), command_tree()
    for block in text.split("```")[1::2]:
        for line in whole_lines(block):
            parse(line)
    flags = {name: set(flags_of(command)) for name, command in commands.items()}
    for quoted in re.findall(r"`([^`]+)`", "".join(text.split("```")[::2])):
        named = re.match(r"(?:stokeslab )?((?:calibrate )?[a-z]+)", quoted)
        known = flags.get(named and named[1]) or set().union(*flags.values(), OTHER_FLAGS)
        assert set(re.findall(r"--[a-z][\w-]*", quoted)) <= known, quoted


@pytest.mark.parametrize("name", command_tree())
def test_the_examples_in_each_commands_help_parse(name):
    lines = whole_lines(command_tree()[name].help)
    assert lines
    for line in lines:
        parse(line)


def test_the_manual_names_every_command():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    for name in command_tree().keys() - {"window"}:
        group, _, last = name.rpartition(" ")
        assert f"stokeslab {name}" in text or (group and f"`{last}`" in text), name
