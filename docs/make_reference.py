"""Write api-reference.md from the docstrings of the public names: python docs/make_reference.py"""

import ast
import importlib
import inspect
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

PAGE = Path(__file__).with_name("api-reference.md")
PACKAGES = (
    *("core", "drivers", "acquisition", "storage", "reconstruction", "calibration"),
    *("export", "export.sets", "export.audit", "export.evaluation", "export.prediction"),
)
HEADING = """# API reference

Made from the docstrings by `python docs/make_reference.py`. [Python API](python-api.md) has the
examples, and [the glossary](glossary.md) the terms. H and W are an image's height and width.
"""


def reference() -> str:
    """The whole page, as Markdown."""
    parts = [HEADING]
    for name in PACKAGES:
        package = importlib.import_module(f"stokeslab.{name}")
        parts.append(f"## stokeslab.{name}\n\n{inspect.getdoc(package)}\n")
        parts += (entry(package.__name__, public) for public in package.__all__)
    return "\n".join(parts)


def entry(module: str, name: str) -> str:
    """One public name, with the documented members of a class."""
    module, node, doc = definition(module, name)
    text = f"### {name}\n\n```text\n{signature(node)}\n```\n\n{_markdown(doc)}\n"
    if isinstance(node, ast.ClassDef):
        rows = [
            f"- `{signature(member)}`" + (f": {_one_line(said)}" if said else "")
            for member, said in members(getattr(importlib.import_module(module), name)).values()
        ]
        text += "\n" + "\n".join(rows) + "\n" if rows else ""
    return text


def definition(module: str, name: str) -> tuple[str, ast.stmt, str]:
    """The module that defines a name, with its statement and docstring. Imports are followed."""
    body = _statements(module)
    if found := dict(_named(body)).get(name):
        return module, *found
    package = importlib.import_module(module).__package__
    for node in ast.walk(ast.Module(body, [])):
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            source = importlib.import_module("." * node.level + (node.module or ""), package)
            return definition(source.__name__, name)
    raise LookupError(f"{module} has no {name}")


def members(cls: type) -> dict[str, tuple[ast.stmt, str]]:
    """A class's public fields and methods, with those of its bases that are not public."""
    found: dict[str, tuple[ast.stmt, str]] = {}
    for base in reversed(cls.__mro__):
        if base is cls or (base.__module__.startswith("stokeslab") and not _is_listed(base)):
            node = definition(base.__module__, base.__name__)[1]
            assert isinstance(node, ast.ClassDef)
            found |= {
                name: (member, doc or found.get(name, (member, ""))[1])
                for name, (member, doc) in _named(node.body)
                if not name.startswith(("_", "model_")) and name != "FORMAT"
            }
            for name, (member, _) in _named(node.body):
                if name == "__init__":
                    assert isinstance(member, ast.FunctionDef)
                    found |= {key: one for key, one in _named(member.body) if one[1]}
    return {name: member for name, member in found.items() if not name.startswith("_")}


def signature(node: ast.stmt) -> str:
    """A function's or class's call, or a field with its type and default, as the source has it."""
    if isinstance(node, ast.ClassDef):
        init = dict(_named(node.body)).get("__init__")
        bases = f"({', '.join(map(ast.unparse, node.bases))})" if node.bases else ""
        call = f"\n{signature(init[0]).replace('__init__', node.name)}" if init else ""
        return f"class {node.name}{bases}{call.removesuffix(' -> None')}"
    if isinstance(node, ast.FunctionDef):
        returns = ast.unparse(node.returns) if node.returns else "None"
        if any("property" in ast.unparse(one) for one in node.decorator_list):
            return f"{node.name}: {returns}"
        arguments = re.sub(r"^(self|cls)\b[^,]*(, )?", "", ast.unparse(node.args))
        arguments = arguments.replace("lambda :", "lambda:")  # as every Python version then has it
        return f"{node.name}({arguments}) -> {returns}"
    text = ast.unparse(node)
    if text.startswith("self."):
        return text.removeprefix("self.").partition(" = ")[0]
    return re.sub(
        r" = [Ff]ield\((?:default=([^,)]+))?.*", lambda m: f" = {m[1]}" if m[1] else "", text
    )


def _is_listed(cls: type) -> bool:
    """`Model` counts as listed: its methods serve the package's own files."""
    packages = (importlib.import_module(f"stokeslab.{name}") for name in PACKAGES)
    return cls.__name__ == "Model" or any(cls.__name__ in package.__all__ for package in packages)


@cache
def _statements(module: str) -> list[ast.stmt]:
    return ast.parse(inspect.getsource(importlib.import_module(module))).body


def _named(body: list[ast.stmt]) -> Iterator[tuple[str, tuple[ast.stmt, str]]]:
    """Each definition and assignment with its docstring, which for an assignment follows it."""
    for node, after in pairwise([*body, None]):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            if not any(ast.unparse(one).endswith(".setter") for one in node.decorator_list):
                yield node.name, (node, ast.get_docstring(node) or "")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            doc = ast.get_docstring(ast.Module([after] if after else [], [])) or ""
            yield ast.unparse(target).removeprefix("self."), (node, doc)


def _markdown(doc: str) -> str:
    return re.sub(r"(?ms)^>>> .*?(?=\n\n|\Z)", lambda example: f"```pycon\n{example[0]}\n```", doc)


def _one_line(doc: str) -> str:
    return " ".join(doc.partition(">>>")[0].split())


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
