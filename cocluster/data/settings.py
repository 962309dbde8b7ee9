"""The choices for reading a file. Importing them loads no numerical library."""

from collections.abc import Iterable
from itertools import pairwise
from numbers import Integral
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, PositiveInt, field_validator, model_validator

from cocluster.data.plan import Aggregate as Aggregate
from cocluster.data.plan import Plan
from cocluster.options import Options, as_several, none_as_empty

Absent: TypeAlias = Literal["missing", "zero"]
BelowLimit: TypeAlias = Literal["half", "limit", "zero", "missing"]
Layout: TypeAlias = Literal["long", "wide", "slices"]
Names: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(none_as_empty)]

NO_SPLIT = "none"
MAX_BINS = 1000


def _pairs(given: Any, example: str) -> list[tuple[str, Any]]:
    """Take a mapping, its pairs, or texts such as ``sex=F``."""
    items = none_as_empty(given)
    if not isinstance(items, list | tuple) or not all(
        "=" in item if isinstance(item, str) else isinstance(item, Iterable) for item in items
    ):
        raise ValueError(f"Write the column, then =, as in {example}.")
    pairs = (map(str.strip, item.split("=", 1)) if isinstance(item, str) else item for item in items)
    return [(str(column), value) for column, value in pairs]


def _conditions(given: Any) -> list[tuple[str, list[str]]]:
    """Gather the labels that are wanted in each column, as text."""
    wanted: dict[str, list[str]] = {}
    for column, labels in _pairs(given, "sex=F"):
        several = labels if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]
        wanted.setdefault(column, []).extend(map(str, several))
    return list(wanted.items())


def _bins(given: Any) -> list[tuple[str, int | list[float]]]:
    """Take a number of bins, or their edges, for each column."""
    bins: dict[str, int | list[float]] = {}
    for column, cuts in _pairs(given, "day=0,30,90"):
        texts = (
            cuts.replace(",", " ").split() if isinstance(cuts, str) else [cuts] if isinstance(cuts, Integral) else cuts
        )
        try:
            edges = [float(text) for text in texts]
        except (TypeError, ValueError):
            edges = []
        if len(edges) == 1 and edges[0] in range(2, MAX_BINS + 1):
            bins[column] = int(edges[0])
        elif 2 < len(edges) <= MAX_BINS + 1 and all(a < b for a, b in pairwise(edges)):
            bins[column] = edges
        else:
            raise ValueError(
                f"The bins of {column!r} must be a number from 2 to {MAX_BINS:,}, or three or more rising edges."
            )
    return list(bins.items())


class ReadOptions(Options):
    """How to read a file, as in ``read_tensor(path, **dict(options))``. What is None is guessed from the file.

    With a `plan`, nothing is guessed. An analysis sets it once the guess no longer gives the plan that it stored.
    """

    modes: Annotated[tuple[str, ...] | None, BeforeValidator(as_several)] = None
    value: str | None = None
    samples: str | None = None
    split: str | None = None
    variable: str | None = None
    aggregate: Aggregate | None = None
    annotations: Names = ()
    layout: Layout | None = None
    header: bool | None = None
    ignore: Names = ()
    describing: Names = ()
    measured: Names = ()
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    rename: Annotated[tuple[tuple[str, str], ...], BeforeValidator(none_as_empty)] = ()
    order: Names = ()
    where: Annotated[tuple[tuple[str, tuple[str, ...]], ...], BeforeValidator(_conditions)] = ()
    bins: Annotated[tuple[tuple[str, int | tuple[float, ...]], ...], BeforeValidator(_bins)] = ()
    min_samples: PositiveInt | None = None
    absent: Absent | None = None
    below_limit: BelowLimit | None = None
    pool: bool | None = None
    header_rows: int | None = Field(default=None, ge=1, le=6)
    plan: Plan | None = None

    @property
    def labels(self) -> set[str]:
        """The columns that these choices take for labels."""
        return {*(self.modes or ()), *self.describing, *dict(self.where), *dict(self.bins)}

    @field_validator("modes", "value", "samples", "split", "variable", "encoding")
    @classmethod
    def _empty_is_guessed(cls, given: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
        return given or None

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            " ".encode("utf-8" if encoding is None else encoding)
        except LookupError:
            raise ValueError(f"There is no encoding {encoding!r}. Examples are utf-8, cp1252 and utf-16.") from None
        return encoding

    @field_validator("rename")
    @classmethod
    def _each_mode_has_one_name(cls, pairs: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
        for mode, name in pairs:
            if not name.strip():
                raise ValueError(f"The new name of the mode {mode!r} is blank.")
            if dict(pairs)[mode] != name:
                raise ValueError(f"The mode {mode!r} is given two names.")
        return pairs

    @field_validator("order")
    @classmethod
    def _each_mode_has_one_place(cls, modes: tuple[str, ...]) -> tuple[str, ...]:
        if twice := [mode for mode in modes if modes.count(mode) > 1]:
            raise ValueError(f"The order of the modes lists {twice[0]!r} twice.")
        return modes

    @model_validator(mode="after")
    def _each_column_has_one_role(self) -> Self:
        names = [*(self.modes or ()), self.value, *self.ignore, *self.describing, *self.measured]
        for name in names:
            if name is not None and names.count(name) > 1:
                raise ValueError(f"{name!r} is chosen twice. A column has only one role.")
        return self
