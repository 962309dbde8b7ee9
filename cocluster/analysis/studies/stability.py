"""The stability study of an analysis."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import NonNegativeInt

from cocluster.analysis.studies.base import Context, Study
from cocluster.cluster.settings import LayerSettings
from cocluster.evaluate.settings import StabilitySettings
from cocluster.evaluate.stability import StabilityResult, Trial, TrialResult, plan, run_trial, study
from cocluster.options import Digest
from cocluster.tensor import values_of

if TYPE_CHECKING:
    from cocluster.analysis.settings import Analysis

N_PARTS = 10


class StabilityStudy(Study):
    """Refits under added noise, cut by each layer's lines. `fit` is the stored fit that they are compared with."""

    stored: ClassVar = {"stability": StabilityResult, "stability settings": StabilitySettings, "lines": LayerSettings}
    needs_fit = True
    kind: Literal["stability"] = "stability"
    layers: tuple[LayerSettings, ...]
    settings: StabilitySettings
    fit: Digest | None = None
    part: NonNegativeInt | None = None

    @classmethod
    def for_analysis(cls, analysis: "Analysis") -> "StabilityStudy":
        """Return the study of an analysis. It covers both scores, so the active one makes no difference."""
        layers = tuple(layer.lines.replace(score="msr") for layer in analysis.layers)
        return cls(layers=layers, settings=analysis.stability or StabilitySettings(), fit=analysis.digest())

    def parts(self) -> list[Self]:
        """Deal the repeats into parts."""
        return [self.replace(part=n) for n in range(N_PARTS)] if self.part is None else []

    def run(self, context: Context) -> Any:
        """Do the study, using those parts that have been done; or do one part, and return its outcomes by repeat."""
        if self.part is not None:
            return self._run_part(context, self.part)
        known = {n: outcome for part in self.parts() for n, outcome in (context.done(part) or {}).items()}

        def map_(run: Callable[[Trial], TrialResult], trials: list[Trial]) -> Iterator[TrialResult]:
            return (known[n] if n in known else run(trial) for n, trial in enumerate(trials))

        return study(context.x, context.model(), context.fit, self.layers, self.settings, context.progress, map_)

    def _run_part(self, context: Context, part: int) -> dict[int, TrialResult]:
        values, outcomes = values_of(context.x), {}
        trials = plan(context.x, context.model(), context.fit, self.layers, self.settings)
        for n in range(part, len(trials), N_PARTS):
            context.progress(n / len(trials), "Refitting")
            outcomes[n] = run_trial(values, trials[n])
        return outcomes
