"""The settings of a sparse CP fit."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from cocluster.options import Options

MAX_LAYERS = 20

Bandwidth: TypeAlias = Literal["bic"] | Annotated[float, Field(ge=0)]
Share: TypeAlias = Annotated[float, Field(ge=0, lt=1)]


class FitSettings(Options):
    """The arguments of `sparse_cp`, which describes them: ``sparse_cp(x, **dict(settings))``."""

    n_layers: int = Field(default=3, ge=1, le=MAX_LAYERS)
    bandwidth: Bandwidth | tuple[Bandwidth, ...] = "bic"
    sparsity: tuple[Share | None, ...] | None = None
    refine: bool = True
    random_state: int = Field(default=0, ge=0, lt=2**32)
    n_starts: int = Field(default=16, ge=1, le=256)
    max_iter: int = Field(default=500, ge=1, le=10_000)
