"""A package's public names, each imported on first use, so that a command loads only its own."""

import ast
import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from typing import Any


def on_first_use(package: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of a package that imports its `__all__` for types alone."""
    module = sys.modules[package]

    @functools.cache
    def homes() -> dict[str, str]:
        nodes = ast.walk(ast.parse(inspect.getsource(module)))
        return {
            alias.name: "." * node.level + (node.module or "")
            for node in nodes
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }

    def find(name: str) -> Any:
        if name not in vars(module).get("__all__", ()):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        vars(module)[name] = getattr(importlib.import_module(homes()[name], package), name)
        return vars(module)[name]

    return find, lambda: sorted({*vars(module), *module.__all__})
