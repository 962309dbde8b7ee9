"""The figures of all layers together, made to stand alone."""

from collections.abc import Callable

from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.settings import Focus
from cocluster.evaluate.enrichment import TermIndex
from cocluster.evaluate.gene_sets import read_gmt
from cocluster.export.figures import part_words
from cocluster.export.subject import ExportSubject
from cocluster.figures import across_layers, style
from cocluster.figures.overview import MAX_Q, Overview
from cocluster.figures.paper import Paper


def terms_of(subject: ExportSubject) -> list[TermIndex]:
    """Return what each mode can be tested for."""
    x, key = subject.findings.fitted.x, subject.findings.analysis.gene_sets
    gene_sets = read_gmt(subject.files[key]) if key else None
    return [TermIndex.of(x, mode, gene_sets) for mode in range(x.ndim)]


def overview_figures(subject: ExportSubject) -> dict[str, Callable[[], style.Figure]]:
    """Return a function that draws each figure of the Overview that this fit has, by a name that is safe for a file."""
    findings = subject.findings
    x, model, part = findings.fitted.x, findings.fitted.model, part_words(findings.analysis.recipe)
    plain, paper = Overview(x, model), findings.analysis.view.paper
    # The grid's labels take 11 pixels, where the paper reckons with 10.
    drawn: dict[str, Callable[[], style.Figure]] = {
        "overview": lambda: _on(paper, Overview(x, model, terms_of(subject)).figure(part, round(1.1 * paper.pixels)))
    }
    if plain.layers and any(plain.annotations):
        drawn["overview-annotations"] = lambda: _on(paper, across_layers.annotation_figure(plain, part))
    if len(plain.layers) > 1:
        title = f"Loadings of {findings.fitted.names[pair_mode(findings)]} in two layers"
        drawn["overview-two-layers"] = lambda: paper.sheet(
            chosen_pair(plain, findings), title, part, 0.7 * paper.pixels
        )
    return drawn


def _on(paper: Paper, figure: style.Figure) -> style.Figure:
    """Give the paper's font and printed width to a figure that has chosen its own size in pixels."""
    printed = paper.sheet(figure, "", "", 0)["layout"]
    return figure | {"layout": figure["layout"] | {name: printed[name] for name in ("font", "meta")}}


def pair_mode(findings: LayerFindings) -> int:
    """Return the mode whose loadings in two layers are drawn. It is the one that is grouped."""
    return min(findings.analysis.focus.grouped_mode, len(findings.fitted.names) - 1)


def is_by_group(overview: Overview, focus: Focus, mode: int) -> bool:
    """Whether two layers' points are coloured by group. Unless it is chosen, they are if no annotation passes."""
    best = overview.best_annotation(mode, *across_layers.shown_pair(overview, focus.layer_across, focus.layer_up))
    return best is None or (bool(best["q"] >= MAX_Q) if focus.by_group is None else focus.by_group)


def chosen_pair(overview: Overview, findings: LayerFindings) -> style.Figure:
    """Draw the two layers that an analysis has in view."""
    focus, mode = findings.analysis.focus, pair_mode(findings)
    by_group = is_by_group(overview, focus, mode)
    groups = findings.fitted.groups(mode, focus.n_groups or "auto") if by_group else None
    pair = across_layers.shown_pair(overview, focus.layer_across, focus.layer_up)
    return across_layers.pair_figure(overview, mode, pair, groups)
