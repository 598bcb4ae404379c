"""The base of every record that is stored in a file."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from .errors import InputError
from .formats import VERSION_KEY, Format, Values

ModelT = TypeVar("ModelT", bound="Model")
NAMED_PROBLEMS = 8


class Model(BaseModel):
    """Immutable, and refuses unknown keys and numbers that are not finite."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    FORMAT: ClassVar[Format] = Format()
    """A record that changes states its own, which also holds where another record embeds it."""

    @classmethod
    def checked(cls: type[ModelT], values: Mapping[str, Any], subject: str) -> ModelT:
        """Build from what a person wrote; `InputError` names every key that is wrong."""
        return cls._validated(values, subject, is_stored=False)

    @classmethod
    def from_stored(cls: type[ModelT], values: Mapping[str, Any], subject: str) -> ModelT:
        """Like `checked`, for what `to_stored` gave in this version or in any earlier one."""
        return cls._validated(values, subject, is_stored=True)

    def to_stored(self) -> Values:
        """Plain values, with the format's version."""
        return {VERSION_KEY: self.FORMAT.version} | plain_values(self)

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, values: Any, info: ValidationInfo) -> Any:
        if info.context is None or not isinstance(values, dict):
            return values
        values = dict(values)
        return cls.FORMAT.upgraded(values, values.pop(VERSION_KEY, 1), info.context)

    @classmethod
    def _validated(
        cls: type[ModelT], values: Mapping[str, Any], subject: str, is_stored: bool
    ) -> ModelT:
        try:
            return cls.model_validate(values, context=subject if is_stored else None)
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


def plain_values(value: Any) -> Any:
    """With a dict for each record, which states its version once that is past 1."""
    if isinstance(value, Model):
        version = value.FORMAT.version
        return ({VERSION_KEY: version} if version > 1 else {}) | plain_values(dict(value))
    if isinstance(value, dict):
        return {key: plain_values(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain_values(item) for item in value]
    return value


def _dotted(location: Sequence[str | int]) -> str:
    """Without the names of a union's types, which pydantic puts among the keys."""
    keys = (str(key) for key in location if key not in ("int", "tuple[float, ...]"))
    return ".".join(key[:60] for key in keys)


def _unknown_key(model: type[Model], location: Sequence[str | int]) -> str:
    known: dict[str, str] = {}
    # Among namesakes the last one here wins: that of the key's own section, or else the first's.
    sections = reversed(model.model_fields.items())
    for name, field in sorted(sections, key=lambda item: item[0] == location[0]):
        known[name] = name
        known |= {key: f"{name}.{key}" for key in getattr(field.annotation, "model_fields", ())}
    nearest = difflib.get_close_matches(str(location[-1]), known, n=1)
    hint = f" (did you mean '{known[nearest[0]]}'?)" if nearest else ""
    return f"'{_dotted(location)}' is not a known key{hint}"
