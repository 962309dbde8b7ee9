"""What a study is given, and what it offers to the exports."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeAlias

import pandas as pd
import xarray as xr
from pydantic import BeforeValidator, SerializeAsAny

from cocluster.analysis.mode_map import ModeMap
from cocluster.decompose.cp.model import CPModel
from cocluster.decompose.cp.settings import FitSettings
from cocluster.figures.style import Figure
from cocluster.options import Options
from cocluster.prepare.settings import Preparation
from cocluster.prepare.summing import as_read
from cocluster.tensor import Progress, check_loadable


@dataclass(frozen=True)
class Context:
    """The prepared tensor, its fit, the path of an upload by its key, and any study's result if it is `done`.

    `raw` gives the tensor as it was read, where that is not `x` itself.
    """

    x: xr.DataArray
    fit: FitSettings
    model: Callable[[], CPModel]
    path: Callable[[str], Path]
    progress: Progress
    done: Callable[["Study"], Any] = lambda _: None
    raw: Callable[[], xr.DataArray] | None = None

    def counts(self) -> xr.DataArray:
        """Return the values as they were read, for the labels that the preparation kept."""
        check_loadable(self.x.data)
        return as_read(self.raw(), self.x) if self.raw else self.x


class Study(Options):
    """The settings of a computation. `gene_sets` is the key of a GMT file that it needs.

    A subclass is known by its field `kind`. `stored` names the classes of its result, for `codec`.
    """

    stored: ClassVar[dict[str, type]] = {}
    needs_fit: ClassVar[bool] = False
    kind: str
    gene_sets: str | None = None

    @abstractmethod
    def run(self, context: Context) -> Any:
        """Compute the result."""

    def prepared(self, steps: Preparation) -> Preparation:
        """Return the steps of an analysis's preparation that give the tensor to study."""
        return steps

    def parts(self) -> list[Self]:
        """Return studies that can run side by side, and whose results shorten this one."""
        return []


def _by_kind(fields: Any) -> Any:
    kinds = {kind.model_fields["kind"].default: kind for kind in Study.__subclasses__()}
    if isinstance(fields, dict) and fields.get("kind") not in [*kinds]:
        raise ValueError("There is no such study.")
    return kinds[fields["kind"]].of(**fields) if isinstance(fields, dict) else fields


AnyStudy: TypeAlias = Annotated[SerializeAsAny[Study], BeforeValidator(_by_kind)]


class MethodView(Options):
    """How a method other than CP is computed, shown and exported. A field of `Analysis` that holds one registers it."""

    @abstractmethod
    def study(self) -> Study | None:
        """Return the computation that has been asked for, if any."""

    @abstractmethod
    def with_gene_sets(self, key: str | None) -> Self:
        """Follow a change of the analysis's GMT file."""

    @abstractmethod
    def refitted(self, moves: ModeMap, changed: Preparation | None) -> tuple[Self, str]:
        """Follow a new fit, and say what is lost. `changed` is its preparation, if the tensor studied is another."""

    @abstractmethod
    def tables(self, context: Context, result: Any) -> dict[str, pd.DataFrame]:
        """Return the result as labelled tables, by names fit for a file or a sheet."""

    @abstractmethod
    def figures(self, context: Context, result: Any) -> dict[str, tuple[str, Callable[[], Figure]]]:
        """Return the title of each figure on screen and a function that draws it, by names fit for a file."""

    @abstractmethod
    def paragraph(self, result: Any) -> str:
        """Describe the method and every setting, for a report."""

    @abstractmethod
    def script(self, file_name: Callable[[str], str]) -> list[str]:
        """Return Python that computes the result from the prepared tensor ``x``, given code for a key's path."""
