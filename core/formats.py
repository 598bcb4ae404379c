"""The version of a stored record, and the steps that bring an older one up to date."""

from collections.abc import Callable
from typing import Any

from .errors import InputError, NewerFormatError

VERSION_KEY = "format_version"
Values = dict[str, Any]
Upgrade = Callable[[Values], Values]
"""Turns the plain values of one version into those of the next."""


def only_added(values: Values) -> Values:
    """The step for a version that adds keys, whose defaults are right for older records."""
    return values


class Format:
    """One kind of record's history. It begins at version 1, and each step adds one.

    >>> format = Format(only_added, lambda old: {"gain": 10 ** (old["gain_db"] / 20)})
    >>> format.version, format.upgraded({"gain_db": 20}, 1, "camera.json")
    (3, {'gain': 10.0})
    """

    def __init__(self, *upgrades: Upgrade) -> None:
        self.upgrades = upgrades
        self.version = len(upgrades) + 1

    def require_known(self, version: object, subject: str) -> int:
        if type(version) is not int or version < 1:
            earlier = ", or an earlier one" if self.version > 1 else ""
            raise InputError(
                f"{subject} has format version {version!r:.40}.",
                f"It should be the number {self.version}{earlier}.",
            )
        if version > self.version:
            raise NewerFormatError(
                f"{subject} was made by a newer stokeslab (format version {version}).",
                "Update stokeslab to read it.",
            )
        return version

    def upgraded(self, values: Values, version: object, subject: str) -> Values:
        """Values that were stored in `version`, as the present version has them."""
        steps = self.upgrades[self.require_known(version, subject) - 1 :]
        try:
            for step in steps:
                values = step(values)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"{subject} is damaged: it lacks what format version {version} holds ({error}).",
                "Repair the file, or restore it from a copy.",
            ) from error
        return values
