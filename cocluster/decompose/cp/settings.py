"""The settings of a fit of the CP family."""

from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import BeforeValidator, Field, StrictBool, model_validator

from cocluster.errors import SettingError
from cocluster.options import Options, as_several
from cocluster.tensor import Tensor, labelled, mode_index

MAX_LAYERS = {"sparse_cp": 20, "cp": 64}
N_STARTS = {"sparse_cp": 16, "cp": 4}
SPARSE_ONLY = ("bandwidth", "sparsity", "refine")

Decomposition: TypeAlias = Literal["sparse_cp", "cp"]
Bandwidth: TypeAlias = Literal["bic"] | Annotated[float, Field(ge=0)]
Share: TypeAlias = Annotated[float, Field(ge=0, lt=1)]
Modes: TypeAlias = Annotated[tuple[str | int, ...], BeforeValidator(as_several)]


class FitSettings(Options):
    """The name of a function, `sparse_cp` or `cp`, and the arguments that it describes. `fit_model` follows them."""

    decomposition: Decomposition = "sparse_cp"
    n_layers: int = Field(default=3, ge=1)
    nonnegative: StrictBool | Modes = False
    bandwidth: Bandwidth | tuple[Bandwidth, ...] = "bic"
    sparsity: tuple[Share | None, ...] | None = None
    refine: bool = True
    random_state: int = Field(default=0, ge=0, lt=2**32)
    n_starts: int | None = Field(default=None, ge=1, le=256)
    max_iter: int = Field(default=500, ge=1, le=10_000)

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.n_layers > MAX_LAYERS[self.decomposition]:
            rule = f"at most {MAX_LAYERS['sparse_cp']} for sparse CP, or {MAX_LAYERS['cp']} for plain CP"
            raise SettingError("n_layers", self.n_layers, rule)
        return self

    @property
    def starts(self) -> int:
        """The number of starts: the decomposition's default unless given."""
        return self.n_starts or N_STARTS[self.decomposition]

    @property
    def arguments(self) -> dict[str, Any]:
        """The keywords for the chosen function."""
        unused = ("decomposition", *(SPARSE_ONLY if self.decomposition == "cp" else ()))
        return {name: value for name, value in self if name not in unused} | {"n_starts": self.starts}

    def holds(self, position: int, name: str) -> bool:
        """Whether one mode's loadings are non-negative."""
        modes = self.nonnegative
        return modes if isinstance(modes, bool) else position in modes or name in modes

    def constrained(self, x: Tensor) -> tuple[bool, ...]:
        """Say for each mode of a tensor whether its loadings are non-negative."""
        if isinstance(self.nonnegative, bool):
            return (self.nonnegative,) * np.ndim(x)
        tensor = labelled(x)
        chosen = {mode_index(tensor, mode) for mode in self.nonnegative}
        return tuple(mode in chosen for mode in range(tensor.ndim))
