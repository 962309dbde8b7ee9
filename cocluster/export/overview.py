"""The figures of all layers together, made to stand alone."""

from collections.abc import Callable
from functools import partial

from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.settings import Focus
from cocluster.evaluate.enrichment import TermIndex
from cocluster.evaluate.gene_sets import read_gmt
from cocluster.export.figures import part_words
from cocluster.export.subject import ExportSubject
from cocluster.figures import across_layers, style
from cocluster.figures.overview import MAX_Q, Overview


def terms_of(subject: ExportSubject) -> list[TermIndex]:
    """Return what each mode can be tested for."""
    x, key = subject.findings.fitted.x, subject.findings.analysis.gene_sets
    gene_sets = read_gmt(subject.files[key]) if key else None
    return [TermIndex.of(x, mode, gene_sets) for mode in range(x.ndim)]


def overview_figures(subject: ExportSubject) -> dict[str, Callable[[], style.Figure]]:
    """Return a function that draws each figure of the Overview that this fit has, by a name that is safe for a file."""
    findings = subject.findings
    x, model, part = findings.fitted.x, findings.fitted.model, part_words(findings.analysis.recipe)
    plain = Overview(x, model)
    drawn: dict[str, Callable[[], style.Figure]] = {
        "overview": lambda: Overview(x, model, terms_of(subject)).figure(part)
    }
    if plain.layers and any(plain.annotations):
        drawn["overview-annotations"] = partial(across_layers.annotation_figure, plain, part)
    if len(plain.layers) > 1:
        title = f"Loadings of {findings.fitted.names[pair_mode(findings)]} in two layers"
        drawn["overview-two-layers"] = lambda: style.standalone(
            chosen_pair(plain, findings), title, across_layers.PAIR_SIZE, part
        )
    return drawn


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
