"""The settings of a fit of the CP family."""

from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import BeforeValidator, Field, StrictBool, model_validator

from cocluster.errors import SettingError
from cocluster.options import Options, as_several
from cocluster.tensor import Tensor, labelled, mode_index

MAX_LAYERS = {"sparse_cp": 20, "cp": 64}
N_STARTS = {"sparse_cp": 16, "cp": 4}
SPARSE_ONLY = ("noise", "keep_failed", "bandwidth", "sparsity", "refine")
MAX_AUTOMATIC = 12

Decomposition: TypeAlias = Literal["sparse_cp", "cp"]
Bandwidth: TypeAlias = Literal["bic"] | Annotated[float, Field(ge=0)]
Share: TypeAlias = Annotated[float, Field(ge=0, lt=1)]
Modes: TypeAlias = Annotated[tuple[str | int, ...], BeforeValidator(as_several)]


class FitSettings(Options):
    """The name of a function, `sparse_cp` or `cp`, and the arguments that it describes. `fit_model` follows them."""

    decomposition: Decomposition = "sparse_cp"
    n_layers: Annotated[int, Field(ge=1)] | Literal["auto"] = 3
    noise: Literal["auto", "equal"] = "auto"
    keep_failed: bool = False
    nonnegative: StrictBool | Modes = False
    bandwidth: Bandwidth | tuple[Bandwidth, ...] = "bic"
    sparsity: tuple[Share | None, ...] | None = None
    refine: bool = True
    random_state: int = Field(default=0, ge=0, lt=2**32)
    n_starts: int | None = Field(default=None, ge=1, le=256)
    max_iter: int = Field(default=500, ge=1, le=10_000)

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.most_layers > MAX_LAYERS[self.decomposition]:
            rule = f"at most {MAX_LAYERS['sparse_cp']} for sparse CP, or {MAX_LAYERS['cp']} for plain CP"
            raise SettingError("n_layers", self.n_layers, rule)
        return self

    @property
    def most_layers(self) -> int:
        """The most layers that the fit may have."""
        return MAX_AUTOMATIC if self.n_layers == "auto" else self.n_layers

    def emptiness(self, found: int) -> list[str]:
        """Say why a sparse fit has fewer layers than were asked for, or that it could have had more."""
        automatic = self.bandwidth == "bic" and not any(share is not None for share in self.sparsity or ())
        proviso = "" if automatic else " with this bandwidth and sparsity"
        proviso += " under the non-negativity constraint" * bool(self.nonnegative)
        rest = "fail the test against chance" if self.keep_failed and self.noise == "auto" else "are empty"
        if found == 0:
            return [f"No layer rises above the noise{proviso}, so all layers {rest}."]
        if self.n_layers == "auto":
            return [f"Automatic stops at {found} layers. Ask for more to see slighter ones."] * (found == MAX_AUTOMATIC)
        words = f"Only {found} of {self.n_layers} layers rise{'s' * (found == 1)} above the noise{proviso}"
        return [f"{words}; the rest {rest}."] * (found < self.n_layers)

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
        tensor = labelled(x, lazy=True)
        chosen = {mode_index(tensor, mode) for mode in self.nonnegative}
        return tuple(mode in chosen for mode in range(tensor.ndim))
