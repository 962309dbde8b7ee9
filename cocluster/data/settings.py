"""The choices for reading a file and for preparing a tensor. Importing them loads no numerical library."""

from collections.abc import Mapping
from numbers import Integral
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, NonNegativeInt, PositiveInt, field_validator, model_validator

from cocluster.options import Options


def _as_several(given: Any) -> Any:
    """Let one item stand for a list of one, and a mapping for its pairs."""
    if isinstance(given, Mapping):
        return tuple(given.items())
    return (given,) if isinstance(given, str | Integral) else given


def _none_as_empty(given: Any) -> Any:
    """Let None stand for an empty list."""
    return () if given is None else _as_several(given)


Mode: TypeAlias = str | NonNegativeInt
Aggregate: TypeAlias = Literal["mean", "median", "sum"]


class ReadOptions(Options):
    """How to read a file, as in ``read_tensor(path, **dict(options))``. What is None is guessed from the file."""

    modes: Annotated[tuple[str, ...] | None, BeforeValidator(_as_several)] = None
    value: str | None = None
    aggregate: Aggregate | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            " ".encode("utf-8" if encoding is None else encoding)
        except LookupError:
            raise ValueError(f"There is no encoding {encoding!r}. Examples are utf-8, cp1252 and utf-16.") from None
        return encoding

    @model_validator(mode="after")
    def _each_column_has_one_role(self) -> Self:
        names = [*(self.modes or ()), self.value]
        for name in self.modes or ():
            if names.count(name) > 1:
                raise ValueError(f"{name!r} is chosen twice. A column is one mode or the value.")
        return self


class Preparation(Options):
    """What is done to a tensor before it is fitted: `top`, then `center`, then `scale`.

    A mode is given by its name or its position. Missing cells are ignored and stay missing.

    Attributes
    ----------
    top : pairs (or a dict) of mode and count
        Keep the labels of the mode whose slices have the largest variance, in their original order.
    center : modes
        Subtract the mean across the mode, so that the values average zero over its labels at every
        combination of the other modes.
    scale : modes
        Divide the slice of each label of the mode by its root mean square, so that all its labels weigh the same.
    """

    center: Annotated[tuple[Mode, ...], BeforeValidator(_none_as_empty)] = ()
    scale: Annotated[tuple[Mode, ...], BeforeValidator(_none_as_empty)] = ()
    top: Annotated[tuple[tuple[Mode, PositiveInt], ...], BeforeValidator(_none_as_empty)] = ()

    def steps(self) -> list[str]:
        """Say what is applied, in order.

        >>> Preparation(center="drug", top={"gene": 2000}).steps()
        ['Keep the top 2,000 of gene by variance', 'Centre across drug: subtract the mean over its labels']
        """
        return [
            *(f"Keep the top {n:,} of {_spoken(mode)} by variance" for mode, n in self.top),
            *(f"Centre across {_spoken(mode)}: subtract the mean over its labels" for mode in self.center),
            *(f"Scale within {_spoken(mode)}: give each label a root mean square of 1" for mode in self.scale),
        ]


def _spoken(mode: Mode) -> str:
    """Name a mode for a reader, who counts from 1."""
    return mode if isinstance(mode, str) else f"mode {mode + 1}"
