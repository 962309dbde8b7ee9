"""The choices for robust PCA. Importing them loads no numerical library."""

from typing import Annotated, TypeAlias

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from cocluster.options import Options, none_as_empty

Penalty: TypeAlias = Annotated[float, Field(ge=0.01, le=100)]
SliceModes: TypeAlias = Annotated[tuple[str | NonNegativeInt, ...], Field(max_length=2), BeforeValidator(none_as_empty)]


class RobustSettings(Options):
    """The keywords of `robust_pca`."""

    penalty: Penalty = 1.0
    modes: SliceModes = ()
    max_iter: PositiveInt = 500
