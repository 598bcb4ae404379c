"""The manual's list of keys, made from the actions that have them."""

import re
from collections.abc import Iterable, Mapping

from PySide6.QtGui import QAction, QKeySequence

_INTRODUCTION = """# Keys

The bar along the bottom shows the keys that work now, and **Space** always takes the advised step.
While you type in a field, only **F5**, **Esc** and the keys with Ctrl act.
"""


def keys_page(actions: Mapping[str, Iterable[QAction]]) -> str:
    """Markdown with a table for each place, of those of its actions that have a key."""
    parts = [_INTRODUCTION]
    for place, listed in actions.items():
        rows = dict.fromkeys(_row(action) for action in listed if action.shortcuts())
        if rows:
            parts += f"## {place}\n", "| Key | Command | What it does |", "|---|---|---|", *rows, ""
    return "\n".join(parts)


def _row(action: QAction) -> str:
    native = QKeySequence.SequenceFormat.NativeText
    keys = ", ".join(f"**{_escaped(key.toString(native))}**" for key in action.shortcuts())
    name, hint = action.iconText(), action.toolTip()  # both lack the menu's & and …
    return f"| {keys} | {_escaped(name.rstrip('…'))} | {_escaped('' if hint == name else hint)} |"


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_|<>\[\]&~])", r"\\\1", " ".join(text.split()))
