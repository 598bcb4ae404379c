"""The rules of docs/contributing.md that no linter holds."""

import ast
import importlib
import inspect
import re
import runpy
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from helpers import command_tree, flags_of

from stokeslab.app.cli.remedies import IN_TERMINAL
from stokeslab.app.gui.remedies import in_window
from stokeslab.app.gui.settings.fields import FIELDS
from stokeslab.app.wording import reworded
from stokeslab.core import remedies

ROOT = Path(__file__).parents[1]
FOLDERS = sorted(path.parent.name for path in ROOT.glob("*/__init__.py"))
REFERENCE = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))


@cache
def modules():
    paths = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))
    return {path: ast.parse(path.read_text("utf-8")) for path in paths}


def imported_by(path):
    """Also inside functions, and for type checking alone."""
    for node in ast.walk(modules()[path]):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                files = source / f"{alias.name}.py", source / "__init__.py", Path(f"{source}.py")
                yield next(file for file in files if file in modules())


def test_no_modules_import_each_other_in_a_cycle():
    order = TopologicalSorter({path: set(imported_by(path)) for path in modules()}).static_order()
    assert set(order) == set(modules())


def test_no_two_types_have_one_name():
    homes = defaultdict(list)
    for path, tree in modules().items():
        for node in tree.body:
            is_alias = isinstance(node, ast.Assign) and not isinstance(node.value, ast.Call)
            name = ast.unparse(node.targets[0]) if is_alias else getattr(node, "name", "")
            if (is_alias or isinstance(node, ast.ClassDef)) and re.match("[A-Z][a-z]", name):
                homes[name].append(str(path.relative_to(ROOT)))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def texts_outside(*folders):
    """Every string but the docstrings, with its file's name."""
    for path, tree in modules().items():
        if not {ROOT / one for one in folders} & set(path.parents) and path.name != "__main__.py":
            docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
            for node in ast.walk(tree):
                if isinstance(node, ast.Constant) and node not in docstrings:
                    yield path.name, str(node.value)


def terminal_words(*more):
    commands = command_tree()
    words = {flag for command in commands.values() for flag in flags_of(command)} - {"-o"}
    words |= {f"stokeslab {name}" for name in commands} | set(more)
    return re.compile("|".join(rf"{re.escape(word)}(?![\w-])" for word in words))


def test_the_engine_names_no_flag_and_no_command():
    named = terminal_words("File >")
    assert [(name, text) for name, text in texts_outside("app") if named.search(text)] == []


def test_no_text_reaches_the_window_with_a_flag_a_command_or_the_key_of_a_labelled_setting():
    """The window's own texts count too, and the sentences that it rewords from old files."""
    named = terminal_words(*(f" {key}" for key in FIELDS))
    texts = (one for one in texts_outside("app/cli") if one[0] != "redaction.py")  # its patterns
    assert [(name, text) for name, text in texts if named.search(in_window(text))] == []


def test_the_terminal_has_its_own_words_for_every_remedy():
    plain = {text for name, text in vars(remedies).items() if name.isupper()}
    assert {text: reworded(text, IN_TERMINAL) for text in plain} == IN_TERMINAL


def undocumented(module, name):
    """A method may leave its docstring to the interface that it implements."""
    _, node, doc = REFERENCE["definition"](module.__name__, name)
    if not doc:
        yield name
    if isinstance(node, ast.ClassDef):
        cls = getattr(module, name)
        for key, (member, _) in REFERENCE["members"](cls).items():
            if isinstance(member, ast.FunctionDef) and not inspect.getdoc(getattr(cls, key)):
                yield f"{name}.{key}"


@pytest.mark.parametrize("package", REFERENCE["PACKAGES"])
def test_every_public_name_and_method_has_a_docstring(package):
    module = importlib.import_module(f"stokeslab.{package}")
    assert [one for name in module.__all__ for one in undocumented(module, name)] == []


def test_the_api_reference_is_what_the_docstrings_give():
    assert REFERENCE["PAGE"].read_text("utf-8") == REFERENCE["reference"]()


def test_every_folder_is_marked_as_typed():
    assert [folder for folder in FOLDERS if not (ROOT / folder / "py.typed").exists()] == []
