"""The stability study of an analysis."""

from typing import Literal

from cocluster.analysis import Analysis
from cocluster.cluster.settings import LayerSettings
from cocluster.evaluate import stability
from cocluster.evaluate.settings import StabilitySettings
from cocluster.studies.base import Context, Study


class StabilityStudy(Study):
    """Refits under added noise, cut by each layer's lines."""

    kind: Literal["stability"] = "stability"
    layers: tuple[LayerSettings, ...]
    settings: StabilitySettings

    @classmethod
    def for_analysis(cls, analysis: Analysis) -> "StabilityStudy":
        """Return the study of an analysis. It covers both scores, so the active one makes no difference."""
        layers = tuple(layer.lines.replace(score="msr") for layer in analysis.layers)
        return cls(layers=layers, settings=analysis.stability or StabilitySettings())

    def run(self, context: Context) -> stability.Study:
        """Do the study."""
        return stability.study(context.x, context.model(), context.fit, self.layers, self.settings, context.progress)
