"""The results that an analysis holds. It names each by a digest of its content, so it stays small enough to send."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

from cocluster.analysis.codec import decode, encode
from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.settings import Analysis, HeldResult, Name, Recipe
from cocluster.analysis.studies.base import Study
from cocluster.decompose.cp.model import CPModel

Compute: TypeAlias = Callable[[Recipe, Study | None], Any]
"""Returns a study of a recipe or, given None, its fit."""


class Contents(Protocol):
    """Stored results by digest."""

    def get(self, digest: str, /) -> bytes | None:
        """Return a result's stored form, if it is there."""

    def __setitem__(self, digest: str, content: bytes, /) -> None: ...


def digest_of(content: bytes) -> str:
    """Name a stored result."""
    return hashlib.sha256(content).hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class Results:
    """Results by digest."""

    contents: Contents = field(default_factory=dict[str, bytes])

    def add(self, result: Any) -> str:
        """Store a result, and return its digest."""
        content = encode(result)
        self.contents[digest := digest_of(content)] = content
        return digest

    def get(self, digest: str | None) -> Any:
        """Return a result, or None if it is not there."""
        content = self.contents.get(digest) if digest else None
        return decode(content) if content else None

    def of(self, analysis: Analysis, study: Study | None = None) -> Any:
        """Return the result of a study, or the fit, if the analysis holds it."""
        return self.get(analysis.digest(study))

    def stability(self, analysis: Analysis) -> Any:
        """Return the last stability study of the analysis's fit, for whichever lines it was run."""
        return self.get(held.digest) if (held := analysis.held_stability) else None

    def holding(self, analysis: Analysis, study: Study | None, compute: Compute) -> Analysis:
        """Make an analysis hold the result of a study, or its fit. What it holds already is not computed again."""
        if (result := self.of(analysis, study)) is None:
            recipe = analysis.recipe.basis(study)
            result = compute(recipe if study else analysis.recipe, study)
            analysis = analysis.with_result(HeldResult.of(recipe=recipe, study=study, digest=self.add(result)))
        return analysis.with_n_layers(result.n_layers) if isinstance(result, CPModel) else analysis

    def complete(self, analysis: Analysis, compute: Compute) -> Analysis:
        """Make an analysis hold its fit, and the result of each method that it asks for."""
        for study in (None, *analysis.studies.values()):
            analysis = self.holding(analysis, study, compute)
        return analysis

    def with_members(self, findings: LayerFindings) -> Analysis:
        """Store the members of each named co-cluster that lacks them, if the name's lines give it."""

        def completed(name: Name) -> Name:
            members = None if name.labels else findings.members_of(name)
            return name.replace(labels=self.add(members)) if members else name

        analysis = findings.analysis
        if all(name.labels for name in analysis.names):
            return analysis
        return analysis.replace(names=[*map(completed, analysis.names)])
