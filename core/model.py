"""The base of every record that is stored in a file."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import InputError

ModelT = TypeVar("ModelT", bound="Model")
NAMED_PROBLEMS = 8


class Model(BaseModel):
    """Immutable, and refuses unknown keys and numbers that are not finite."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls: type[ModelT], values: Mapping[str, Any], subject: str) -> ModelT:
        """Build from what a person wrote; `InputError` names every key that is wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [
                _unknown_key(cls, problem["loc"])
                if problem["type"] == "extra_forbidden"
                else f"{_dotted(problem['loc'])}: {problem['msg'].removeprefix('Value error, ')}"
                for problem in error.errors()[:NAMED_PROBLEMS]
            ]
            listed = "; ".join(problem.rstrip(".") for problem in problems)
            if (more := error.error_count() - NAMED_PROBLEMS) > 0:
                listed += f"; and {more} more"
            raise InputError(
                f"{subject} cannot be used: {listed}.", "Correct that and try again."
            ) from error


def _dotted(location: Sequence[str | int]) -> str:
    """Without the names of a union's types, which pydantic puts among the keys."""
    keys = (str(key) for key in location if key not in ("int", "tuple[float, ...]"))
    return ".".join(key[:60] for key in keys)


def _unknown_key(model: type[Model], location: Sequence[str | int]) -> str:
    known: dict[str, str] = {}
    # The key's own section comes last, so that it wins over a namesake in another.
    for name, field in sorted(model.model_fields.items(), key=lambda item: item[0] == location[0]):
        known[name] = name
        known |= {key: f"{name}.{key}" for key in getattr(field.annotation, "model_fields", ())}
    nearest = difflib.get_close_matches(str(location[-1]), known, n=1)
    hint = f" (did you mean '{known[nearest[0]]}'?)" if nearest else ""
    return f"'{_dotted(location)}' is not a known key{hint}"
