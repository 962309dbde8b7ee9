"""What every export is made from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from cocluster.analysis import Focus
from cocluster.findings import Findings
from cocluster.studies.base import Context, Method

if TYPE_CHECKING:
    from cocluster.evaluate.stability import Study


@dataclass(frozen=True, eq=False)
class Subject:
    """An analysis with its fit, and what lies around it.

    Attributes
    ----------
    findings : Findings
    title : str
    files : mapping of str to Path
        The file behind each key of `Analysis.files`; an example has none.
    stability : Study or None
        The stability study, if one has been run for these lines.
    outcomes : mapping of str to object
        The result of each of `Analysis.methods` that has been run.
    """

    findings: Findings
    title: str
    files: Mapping[str, Path]
    stability: "Study | None" = None
    outcomes: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def context(self) -> Context:
        """What the studies work on."""
        fitted, fit = self.findings.fitted, self.findings.analysis.recipe.fit
        return Context(fitted.x, fit, lambda: fitted.model, self.files.__getitem__, lambda *_: None)

    @property
    def methods(self) -> list[tuple[Method, Any]]:
        """The settings and the result of each other method that has been run."""
        return [(self.findings.analysis.methods[name], result) for name, result in self.outcomes.items()]

    @cached_property
    def method_tables(self) -> dict[str, pd.DataFrame]:
        """The other methods' tables, by name."""
        return {k: table for method, result in self.methods for k, table in method.tables(self.context, result).items()}

    @cached_property
    def layers(self) -> list[Findings]:
        """The findings of every layer, with no zoom and nothing selected."""
        analysis = self.findings.analysis.with_view(x_range=None, y_range=None, page_across=0, page_down=0)
        whole = Findings(self.findings.fitted, analysis.replace(focus=Focus()))
        return [whole.of_layer(layer) for layer in range(len(analysis.layers))]
