"""Each figure of a layer, made to stand alone: with its line, a title, a background and a size."""

from collections.abc import Callable
from functools import partial

from cocluster.analysis.findings import THRESHOLDS, LayerFindings
from cocluster.analysis.settings import Recipe
from cocluster.export.catalogue import slug
from cocluster.export.subject import ExportSubject
from cocluster.figures import style
from cocluster.figures.standing import layer_title
from cocluster.figures.style import LARGE, SMALL, Figure, standalone
from cocluster.prepare.settings import PART_NAMES

_SHOWN = {"coclusters": "co-clusters", "data": "data", "layer": "fitted values", "residual": "residual"}


def figures(findings: LayerFindings) -> dict[str, Callable[[], Figure]]:
    """Return a function that draws each figure of the layer in view, by a name that is safe for a file."""
    dendrograms = {
        f"dendrogram-{mode + 1}-{slug(name)}".rstrip("-"): partial(_dendrogram, findings, mode)
        for mode, name in enumerate(findings.fitted.names)
    }
    curves = {name.replace("_", "-"): partial(_curve, findings, name) for name in THRESHOLDS}
    return {"heatmap": partial(_heatmap, findings), **dendrograms, **curves}


def method_figures(subject: ExportSubject) -> dict[str, Callable[[], Figure]]:
    """Return a function that draws each figure of the other methods."""
    recipe = subject.findings.analysis.recipe
    return {
        name: partial(_drawn, *pair, part_words(recipe.basis(method.study())))
        for method, result in subject.methods
        for name, pair in method.figures(subject.context, result).items()
    }


def _drawn(title: str, draw: Callable[[], Figure], subtitle: str) -> Figure:
    return standalone(draw(), title, LARGE, subtitle)


def part_words(recipe: Recipe) -> str:
    """Say which part of a robust PCA was analysed, or nothing if the whole of the data was."""
    part = recipe.preparation.part
    return f"The {PART_NAMES[part]} of a robust PCA" if part else ""


def _layer(findings: LayerFindings) -> str:
    return layer_title(findings.fitted.model, findings.layer)


def _heatmap(findings: LayerFindings) -> Figure:
    shown = _SHOWN[findings.analysis.view.show]
    title = f"{_layer(findings)}: {shown} ({findings.score.upper()})"
    return standalone(findings.heatmap(), title, LARGE, part_words(findings.analysis.recipe))


def _dendrogram(findings: LayerFindings, mode: int) -> Figure:
    clusters = style.counted(findings.n_clusters[mode], "cluster")
    title = f"{_layer(findings)}: {findings.fitted.names[mode][:30]}, {clusters}"
    return standalone(findings.dendrogram(mode, line=True), title, SMALL, part_words(findings.analysis.recipe))


def _curve(findings: LayerFindings, name: str) -> Figure:
    curve, (score, step) = findings.curve(name), name.split("_")
    value = "off" if curve.threshold is None else f"at {curve.scale.rounded(curve.threshold, extra=2):g}"
    title = f"{_layer(findings)}: {score.upper()} {step} {value}"
    return standalone(curve.figure(line=True), title, SMALL, part_words(findings.analysis.recipe))
