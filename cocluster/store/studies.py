"""Long computations on a fitted tensor. Each is its own settings, so its result is cached under their hash."""

from typing import Literal, TypeAlias

from cocluster.analysis import Analysis, Recipe
from cocluster.cluster.settings import LayerSettings
from cocluster.evaluate import stability
from cocluster.evaluate.settings import StabilitySettings
from cocluster.fitted import Fitted
from cocluster.options import Options
from cocluster.tensor import Progress


class StabilityStudy(Options):
    """Refits under added noise, cut by each layer's lines."""

    kind: Literal["stability"] = "stability"
    layers: tuple[LayerSettings, ...]
    settings: StabilitySettings

    @classmethod
    def for_analysis(cls, analysis: Analysis) -> "StabilityStudy":
        """Return the study of an analysis. It covers both scores, so the active one makes no difference."""
        layers = tuple(layer.lines.replace(score="msr") for layer in analysis.layers)
        return cls(layers=layers, settings=analysis.stability or StabilitySettings())

    def run(self, fitted: Fitted, recipe: Recipe, progress: Progress) -> stability.Study:
        """Do the study."""
        return stability.study(fitted.x, fitted.model, recipe.fit, self.layers, self.settings, progress)


AnyStudy: TypeAlias = StabilityStudy
