"""The base of every settings object."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from cocluster.errors import InputError


class Options(BaseModel):
    """Frozen, hashable settings that survive a round trip through JSON and refuse bad values with `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def of(cls, **fields: Any) -> Self:
        """Build the settings from values that a user gave."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(_explain(error)) from None

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with some fields changed."""
        return self.of(**(dict(self) | changes))


def _explain(error: ValidationError) -> str:
    """Name the first bad field, all that it would accept, and the value received."""
    problems = error.errors()
    first = problems[0]
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    rules = dict.fromkeys(p["msg"].removeprefix("Input should be ") for p in problems if p["input"] is first["input"])
    field = ".".join(str(part) for part in first["loc"] if str(part).isidentifier() and part not in ("int", "float"))
    return f"Invalid {field}: {first['input']!r:.80} (expected: {', or '.join(rules)})."


def as_several(given: Any) -> Any:
    """Let one item stand for a list of one, and a mapping for its pairs."""
    if isinstance(given, Mapping):
        return tuple(given.items())
    return (given,) if isinstance(given, str | Integral) else given


def none_as_empty(given: Any) -> Any:
    """Let None stand for an empty list."""
    return () if given is None else as_several(given)
