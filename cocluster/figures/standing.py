"""How a layer's share, and its standing against chance, are written wherever the layer is shown."""

import numpy as np

from cocluster.decompose.cp.model import CPModel
from cocluster.decompose.cp.noise import Standing
from cocluster.figures import style

_STAMP = {"bgcolor": "#b4232f", "borderpad": 4, "font": {"size": 12, "color": "#ffffff"}}


def standing_of(model: CPModel, layer: int) -> Standing | None:
    """Return a layer's standing. An empty layer has none, nor has any layer of a fit that makes no test."""
    return model.standings[layer] if layer < len(model.standings) else None


def has_failed(model: CPModel, layer: int) -> bool:
    """Whether a layer failed the test against chance, and is there only because it was asked for."""
    return (standing := standing_of(model, layer)) is not None and standing.verdict == "failed"


def layer_title(model: CPModel, layer: int) -> str:
    """Name a layer so that one which failed cannot pass for a finding."""
    return f"Layer {layer + 1}" + " (no better than chance)" * has_failed(model, layer)


def share_text(model: CPModel, layer: int) -> str:
    """Write a layer's share of the variance. Where layers are not in order of it, it is what the layer adds."""
    if not model.weights[layer]:
        return "empty"
    gain = 100 * np.diff(model.cpv, prepend=0.0)[layer]
    sign = "+" * bool(layer and not model.standings)
    return f"{sign}{gain:.{0 if 9.5 <= gain < 99 else 1 if 0.095 <= gain < 99 else 2}f}%"


def stamped(figure: style.Figure, model: CPModel, layer: int) -> style.Figure:
    """Stamp the heatmap of a layer that failed."""
    if has_failed(model, layer):
        stamp = style.note("<b>No better than chance</b>", 1, 0, xanchor="right", yanchor="bottom", **_STAMP)
        figure["layout"]["annotations"].append(stamp)
    return figure
