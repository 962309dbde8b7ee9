"""The base of every settings object."""

from collections.abc import Mapping
from numbers import Integral
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cocluster.errors import InputError, SettingError

Digest: TypeAlias = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
"""The name of a stored result."""

# What a value must be, where pydantic's own words are not an analyst's.
_RULES = {
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_parsing": "a number",
    "too_short": "a list of at least {min_length}",
    "too_long": "a list of at most {max_length}",
    "string_too_long": "at most {max_length:,} characters long",
}


class Options(BaseModel):
    """Frozen, hashable settings that survive a round trip through JSON and refuse bad values with `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_max_length=50_000)

    @classmethod
    def of(cls, **fields: Any) -> Self:
        """Build the settings from values that a user gave."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise _explained(error) from None

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with some fields changed."""
        return self.of(**(dict(self) | changes))


def _explained(error: ValidationError) -> InputError:
    """Name the first bad field, all that it would accept, and the value received."""
    problems = error.errors()
    first = problems[0]
    if first["type"] == "value_error":
        cause = first["ctx"]["error"]
        return cause if isinstance(cause, InputError) else InputError(str(cause))
    rules = dict.fromkeys(
        _RULES[p["type"]].format(**p.get("ctx", {}))
        if p["type"] in _RULES
        else p["msg"].removeprefix("Input should be ")
        for p in problems
        if p["input"] is first["input"]
    )
    field = ".".join(str(part) for part in first["loc"] if str(part).isidentifier() and part not in ("int", "float"))
    return SettingError(field, first["input"], ", or ".join(rules))


def as_several(given: Any) -> Any:
    """Let one item stand for a list of one, and a mapping for its pairs."""
    if isinstance(given, Mapping):
        return tuple(given.items())
    return (given,) if isinstance(given, str | Integral) else given


def none_as_empty(given: Any) -> Any:
    """Let None stand for an empty list."""
    return () if given is None else as_several(given)
