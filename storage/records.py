"""Small versioned records as JSON files."""

import contextlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from ..core.errors import InputError, UnreadableError
from ..core.formats import VERSION_KEY
from ..core.model import Model
from .files import reporting_read_errors, write_file

ModelT = TypeVar("ModelT", bound=Model)
MAX_BYTES = 8 * 2**20


def save_record(path: Path, record: Model, overwrite: bool = True) -> None:
    # Pydantic's own JSON would garble file names that are not UTF-8.
    values = record.to_stored()
    # Lists of numbers stay on one line, or a grid would bury everything else.
    write_file(path, re.sub(r"\n +(?=[-\d\[\]])", "", json.dumps(values, indent=2)), overwrite)


@contextlib.contextmanager
def reporting_unreadable(path: Path) -> Iterator[None]:
    """Like `reporting_read_errors`, for a file that must not be taken for a damaged one."""
    with reporting_read_errors(path):
        try:
            yield
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            raise
        except OSError as error:
            raise UnreadableError(
                f"{path} cannot be read ({error.strerror or error}).",
                "Check that you may read it, that its disk is connected, and that no other "
                "program has it open.",
            ) from error


def read_limited(path: Path, max_bytes: int, wanted: str) -> bytes:
    with reporting_unreadable(path), path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe
        content = b"" if size > max_bytes else file.read((size or max_bytes) + 1)
    if max(size, len(content)) > max_bytes:
        raise InputError(
            f"{path} is over {max_bytes // 2**20} MB, so it is not {wanted}.", "Check the name."
        )
    return content


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(values := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"it sets '{key}' twice")
    return values


def read_values(path: Path, max_bytes: int = MAX_BYTES) -> dict[str, Any]:
    """A record of any kind and version, unchecked."""
    content = read_limited(path, max_bytes, "a JSON file that stokeslab wrote")
    try:
        if not isinstance(values := json.loads(content, object_pairs_hook=_unique_keys), dict):
            raise ValueError("it holds no keys")
    except (ValueError, RecursionError) as error:
        reason = "it is not UTF-8 text" if isinstance(error, UnicodeError) else error
        raise InputError(
            f"{path} is damaged, or no JSON file ({reason}).",
            "Check the name. If it is right, repair the file or restore it from a copy.",
        ) from error
    if VERSION_KEY not in values:
        raise InputError(f"{path} has no format_version.", "Give a file that stokeslab wrote.")
    return values


def load_record(path: Path, model: type[ModelT], max_bytes: int = MAX_BYTES) -> ModelT:
    values = read_values(path, max_bytes)
    if "kind" in model.model_fields:
        wanted = model.model_fields["kind"].default
        if (kind := values.get("kind", wanted)) != wanted:
            raise InputError(f"{path} is a {kind}.", f"Give a {wanted}.")
    return model.from_stored(values, str(path))
