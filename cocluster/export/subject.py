"""What every export is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.results import Results
from cocluster.analysis.settings import Focus, Name
from cocluster.analysis.studies.base import Context, MethodView
from cocluster.evaluate.stability import StabilityResult
from cocluster.tensor import Progress


@dataclass(frozen=True, eq=False)
class ExportSubject:
    """An analysis with its fit, and what lies around it.

    Attributes
    ----------
    findings : LayerFindings
    title : str
    files : mapping of str to Path
        The file behind each key of `Analysis.files`; an example has none.
    results : Results
        Where the results that the analysis holds are found.
    lent_after : sequence of str, optional
        If the data came by a link, the steps that it had been through. Its file is then only a name.
    progress : callable
        Told how far a long export is.
    """

    findings: LayerFindings
    title: str
    files: Mapping[str, Path]
    results: Results = field(default_factory=Results)
    lent_after: Sequence[str] | None = None
    progress: Progress = lambda *_: None

    @cached_property
    def stability(self) -> StabilityResult | None:
        """The last stability study of this fit. Its lines may have been moved since."""
        return self.results.stability(self.findings.analysis)

    @cached_property
    def context(self) -> Context:
        """What the studies work on."""
        fitted, fit = self.findings.fitted, self.findings.analysis.recipe.fit
        return Context(fitted.x, fit, lambda: fitted.model, self.files.__getitem__, lambda *_: None)

    @property
    def methods(self) -> list[tuple[MethodView, Any]]:
        """The settings and the result of each other method that has been run."""
        analysis = self.findings.analysis
        found = [(analysis.methods[name], self.results.of(analysis, study)) for name, study in analysis.studies.items()]
        return [(method, result) for method, result in found if result is not None]

    @cached_property
    def lost_names(self) -> list[tuple[Name, dict[str, list[str]]]]:
        """Each name whose co-cluster no layer now gives, with its members."""
        lost = [name for name in self.findings.analysis.names if not self.findings.layer_with(name.members)]
        return [(name, self.members(name)) for name in lost]

    def members(self, name: Name) -> dict[str, list[str]]:
        """Return a named co-cluster's members by mode, or nothing if they are not known."""
        members = self.results.get(name.labels)
        return members.by_mode() if members else {}

    @cached_property
    def method_tables(self) -> dict[str, pd.DataFrame]:
        """The other methods' tables, by name."""
        return {k: table for method, result in self.methods for k, table in method.tables(self.context, result).items()}

    @cached_property
    def layers(self) -> list[LayerFindings]:
        """The findings of every layer, with no zoom and nothing selected."""
        analysis = self.findings.analysis.with_view(x_range=None, y_range=None, page_across=0, page_down=0)
        whole = LayerFindings(self.findings.fitted, analysis.replace(focus=Focus()))
        return [whole.of_layer(layer) for layer in range(len(analysis.layers))]
