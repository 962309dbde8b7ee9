"""The choices for reading a file. Importing them loads no numerical library."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BeforeValidator, field_validator, model_validator

from cocluster.options import Options, as_several, none_as_empty

Aggregate: TypeAlias = Literal["mean", "median", "sum"]
Layout: TypeAlias = Literal["long", "wide", "slices"]
Names: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(none_as_empty)]

NO_SPLIT = "none"


class ReadOptions(Options):
    """How to read a file, as in ``read_tensor(path, **dict(options))``. What is None is guessed from the file."""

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
