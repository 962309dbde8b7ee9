"""The choices that turn one layer into co-clusters."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from cocluster.options import Options

Grouping: TypeAlias = Literal["hierarchical", "sign"]
Linkage: TypeAlias = Literal["ward", "average", "complete", "single"]
Score: TypeAlias = Literal["msr", "msq"]
Detail: TypeAlias = Literal["core", "grid"]
ScoreOn: TypeAlias = Literal["data", "layer"]
Measures: TypeAlias = Literal["fitted", "plain"]
ClusterCount: TypeAlias = Literal["auto"] | Annotated[int, Field(ge=1)]
Cuts: TypeAlias = Literal["auto"] | tuple[ClusterCount, ...]
Threshold: TypeAlias = Literal["auto"] | Annotated[float, Field(ge=0)] | None


class LayerSettings(Options):
    """How one layer is cut, scored, filtered and merged. Each score keeps its own pair of thresholds."""

    method: Grouping = "hierarchical"
    linkage: Linkage = "ward"
    n_clusters: Cuts = "auto"
    detail: Detail = "core"
    score: Score | Literal["auto"] = "auto"
    score_on: ScoreOn = "data"
    measures: Measures = "fitted"
    msr_filter: Threshold = "auto"
    msr_merge: Threshold = "auto"
    msq_filter: Threshold = "auto"
    msq_merge: Threshold = "auto"
    effect_threshold: Threshold = "auto"

    @property
    def is_set(self) -> bool:
        """Whether any cut or threshold was set by hand."""
        return {self.n_clusters, self.effect_threshold, *self.thresholds("msr"), *self.thresholds("msq")} != {"auto"}

    @property
    def is_stretched(self) -> bool:
        """Whether a long ordered mode is cut into stretches."""
        return self.detail == "core" and self.method == "hierarchical"

    def thresholds(self, score: Score) -> tuple[Threshold, Threshold]:
        """Return the filter and merge thresholds of one score."""
        return (self.msr_filter, self.msr_merge) if score == "msr" else (self.msq_filter, self.msq_merge)


class Selection(Options):
    """One score with its two thresholds, under the names that the functions give them."""

    score: Score
    filter_threshold: Threshold
    merge_threshold: Threshold
    effect_threshold: Threshold = None
