"""What every export is made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cocluster.analysis import Focus
from cocluster.findings import Findings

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
    """

    findings: Findings
    title: str
    files: Mapping[str, Path]
    stability: "Study | None" = None

    @cached_property
    def layers(self) -> list[Findings]:
        """The findings of every layer, with no zoom and nothing selected."""
        analysis = self.findings.analysis.with_view(x_range=None, y_range=None, page_across=0, page_down=0)
        whole = Findings(self.findings.fitted, analysis.replace(focus=Focus()))
        return [whole.of_layer(layer) for layer in range(len(analysis.layers))]
