"""Each figure of a layer, made to stand alone: with its line, a title, a background and a size."""

from collections.abc import Callable
from functools import partial

from cocluster.analysis.findings import THRESHOLDS, LayerFindings
from cocluster.analysis.inspector import Inspector
from cocluster.analysis.settings import Recipe
from cocluster.export.catalogue import slug
from cocluster.export.subject import ExportSubject
from cocluster.figures import style
from cocluster.figures.heatmap import add_footnote, swatch
from cocluster.figures.paper import Paper
from cocluster.figures.standing import layer_title
from cocluster.figures.style import LARGE, Figure, standalone
from cocluster.prepare.settings import PART_NAMES

_SHOWN = {"coclusters": "co-clusters", "data": "data", "layer": "fitted values", "residual": "residual"}
_MAX_KEYS = 8


def figures(findings: LayerFindings) -> dict[str, Callable[[], Figure]]:
    """Return a function that draws each figure of the layer in view, by a name that is safe for a file."""
    dendrograms = {
        f"dendrogram-{mode + 1}-{slug(name)}".rstrip("-"): partial(_dendrogram, findings, mode)
        for mode, name in enumerate(findings.fitted.names)
    }
    curves = {name.replace("_", "-"): partial(_curve, findings, name) for name in ("effect", *THRESHOLDS)}
    return {"heatmap": partial(_heatmap, findings), **dendrograms, **curves}


def cocluster_figures(findings: LayerFindings, most: int | None = None) -> dict[str, Callable[[], Figure]]:
    """Return a function that draws each figure of each co-cluster, or of the first few."""
    return {
        f"cocluster-{number}-{kind}": partial(_cocluster, Inspector(findings, number), draw)
        for number in range(1, len(findings.result.coclusters[:most]) + 1)
        for kind, draw in (("data", Inspector.values), ("profiles", Inspector.profiles))
    }


def method_figures(subject: ExportSubject) -> dict[str, Callable[[], Figure]]:
    """Return a function that draws each figure of the other methods."""
    recipe, paper = subject.findings.analysis.recipe, subject.findings.analysis.view.paper
    return {
        name: partial(_drawn, paper, *pair, part_words(recipe.basis(method.study())))
        for method, result in subject.methods
        for name, pair in method.figures(subject.context, result).items()
    }


def _drawn(paper: Paper, title: str, draw: Callable[[], Figure], subtitle: str) -> Figure:
    return paper.sheet(draw(), title, subtitle, max(0.55 * paper.pixels, 280))


def part_words(recipe: Recipe) -> str:
    """Say which part of a robust PCA was analysed, or nothing if the whole of the data was."""
    part = recipe.preparation.part
    return f"The {PART_NAMES[part]} of a robust PCA" if part else ""


def _layer(findings: LayerFindings) -> str:
    return layer_title(findings.fitted.model, findings.layer)


def _sheet(findings: LayerFindings, figure: Figure, title: str, height: float | None = None) -> Figure:
    analysis = findings.analysis
    paper = analysis.view.paper
    return paper.sheet(figure, title, part_words(analysis.recipe), height or paper.pixels / 2)


def _heatmap_title(findings: LayerFindings) -> str:
    return f"{_layer(findings)}: {_SHOWN[findings.analysis.view.show]} ({findings.score.upper()})"


def heatmap_page(findings: LayerFindings) -> Figure:
    """Draw the page of slices that is in view, for a screen."""
    return standalone(findings.heatmap(), _heatmap_title(findings), LARGE, part_words(findings.analysis.recipe))


def _heatmap(findings: LayerFindings) -> Figure:
    """Draw all slices, over a key that says what each co-cluster is."""
    slices = findings.slices.printed()
    figure, width = findings.heatmap(slices), findings.analysis.view.paper.pixels
    n = len(findings.colours)
    for number in range(1, min(n, _MAX_KEYS) + 1):
        first, *others = style.wrapped(f"{number}. {_words(findings, number)}", width - 50, 11)
        add_footnote(figure, swatch(findings.colours[number - 1], first), 4)
        for line in others:
            add_footnote(figure, line, 18)
    if n > _MAX_KEYS:
        add_footnote(figure, f"and {n - _MAX_KEYS:,} more", 18)
    return _sheet(findings, figure, _heatmap_title(findings), slices.room.height)


def _words(findings: LayerFindings, number: int) -> str:
    name = findings.names[number - 1]
    return (f"{name.name}. " if name and name.name else "") + findings.descriptions[number - 1]


def _cocluster(chosen: Inspector, draw: Callable[[Inspector, bool], tuple[Figure, float]]) -> Figure:
    (figure, height), findings = draw(chosen, True), chosen.findings
    words = ". ".join(filter(None, [_words(findings, chosen.number), part_words(findings.analysis.recipe)]))
    return findings.analysis.view.paper.sheet(figure, f"{_layer(findings)}, co-cluster {chosen.number}", words, height)


def _dendrogram(findings: LayerFindings, mode: int) -> Figure:
    clusters = style.counted(findings.n_clusters[mode], "cluster")
    title = f"{_layer(findings)}: {findings.fitted.names[mode][:30]}, {clusters}"
    return _sheet(findings, findings.dendrogram(mode, line=True), title)


def _curve(findings: LayerFindings, name: str) -> Figure:
    curve, (score, _, step) = findings.curve(name), name.partition("_")
    value = "off" if curve.threshold is None else f"at {curve.scale.rounded(curve.threshold, extra=2):g}"
    line = f"{score.upper()} {step}" if step else "effect threshold"
    return _sheet(findings, curve.figure(line=True), f"{_layer(findings)}: {line} {value}")
