"""Small versioned records as JSON files."""

import json
import re
from pathlib import Path
from typing import TypeVar

from ..core.errors import InputError
from ..core.model import Model
from .files import reporting_read_errors, write_file

ModelT = TypeVar("ModelT", bound=Model)
FORMAT_VERSION = 1
MAX_BYTES = 8 * 2**20


def save_record(path: Path, record: Model, overwrite: bool = True) -> None:
    values = {"format_version": FORMAT_VERSION} | record.model_dump(mode="json")
    # Lists of numbers stay on one line, or a grid would bury everything else.
    write_file(path, re.sub(r"\n +(?=[-\d\[\]])", "", json.dumps(values, indent=2)), overwrite)


def load_record(path: Path, model: type[ModelT], max_bytes: int = MAX_BYTES) -> ModelT:
    with reporting_read_errors(path), path.open("rb") as file:
        content = file.read(max_bytes)
    try:
        values = dict(json.loads(content))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}).", "Repair it, or delete it.") from error
    if (version := values.pop("format_version", None)) is None:
        raise InputError(f"{path} has no format_version.", "Give a file that stokeslab wrote.")
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}.", "Update stokeslab to read it.")
    if "kind" in model.model_fields:
        wanted = model.model_fields["kind"].default
        if (kind := values.get("kind", wanted)) != wanted:
            raise InputError(f"{path} is a {kind}.", f"Give a {wanted}.")
    return model.checked(values, str(path))
