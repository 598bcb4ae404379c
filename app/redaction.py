"""Taking people's names and notes out of the log, and out of what a bug report holds."""

import contextlib
import getpass
import re
import socket
from collections.abc import Iterable
from pathlib import Path

PRIVATE = "<private>"
MIN_NAME_LETTERS = 2

# The log holds each command line as a Python list, so a word stands in either kind of quotes.
_QUOTED = r"""(?P<quote>['"])(?P<lead>{})(?P<text>(?:\\.|(?!(?P=quote))[^\\\n])*)(?P=quote)?"""
_OPTION = "--(?:operator|notes)"
_PRIVATE_VALUES = (
    re.compile(f"(?<='--operator', ){_QUOTED.format('')}"),
    re.compile(f"(?<='--notes', ){_QUOTED.format('')}"),
    re.compile(_QUOTED.format(f"{_OPTION}=")),
    re.compile(f"(?<=input_value=){_QUOTED.format('')}"),  # in the traceback of a refused value
)
_HOME_FOLDER = re.compile(
    r"""(?i)([\\/](?:home|users|media|documents and settings)[\\/]+)"""
    r"""(?:[^\\/\n"]{1,64}?(?=[\\/])|[^\\/\s'",]+)"""
)
_PATH = re.compile(r"""[^\s"]*[\\/][^\s"]*""")


def without_private_options(text: str) -> str:
    """
    >>> without_private_options(str(["sweep", "--operator", "O'Hara", "--notes=lent", "--json"]))
    '[\\'sweep\\', \\'--operator\\', "<private>", \\'--notes=<private>\\', \\'--json\\']'
    """
    for pattern in _PRIVATE_VALUES:
        text = pattern.sub(rf"\g<quote>\g<lead>{PRIVATE}\g<quote>", text)
    return text


def private_option_values(text: str) -> set[str]:
    return {found["text"] for pattern in _PRIVATE_VALUES for found in pattern.finditer(text)}


def without_private_text(text: str, phrases: Iterable[str]) -> str:
    """Without the private options, `phrases`, this computer's name, and users' names in paths."""
    text = _without_words(without_private_options(text), phrases)
    home = Path.home()
    if home.name:
        for spelling in (str(home), home.as_posix(), str(home).replace("\\", "\\\\")):
            text = re.sub(rf"(?<![\w.-]){re.escape(spelling)}(?![\w.-])", "~", text)
    text = _HOME_FOLDER.sub(rf"\1{PRIVATE}", text)
    # Only within paths, since a lab's account or computer may well be called "camera" or "rig".
    names = {home.name, socket.gethostname().partition(".")[0]}
    with contextlib.suppress(KeyError, OSError):
        names.add(getpass.getuser())
    return _PATH.sub(lambda path: _without_words(path[0], names), text)


def _without_words(text: str, words: Iterable[str]) -> str:
    for word in sorted({word.strip() for word in words} - {PRIVATE}, key=len, reverse=True):
        if len(word) >= MIN_NAME_LETTERS:
            text = re.sub(rf"(?i)(?<![^\W\d_]){re.escape(word)}(?![^\W\d_])", PRIVATE, text)
    return text
