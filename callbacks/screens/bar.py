"""The parts of the bar above an open analysis."""

from collections.abc import Iterator
from typing import Any

from callbacks.actions.keeping import ONLY_OWNER
from callbacks.loop.page import Tab
from callbacks.loop.paint import Part, children
from callbacks.screens.home import ago
from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.lending import Loan
from cocluster.data.examples import EXAMPLES
from cocluster.export.figures import figures, method_figures
from cocluster.export.overview import overview_figures
from layouts import bar, ids
from layouts.controls import hint


def parts(tab: Tab, findings: LayerFindings, screens: dict[str, list[str]]) -> Iterator[Part]:
    """Yield the title, the tabs and the menus."""
    analysis, fitted = findings.analysis, findings.fitted
    title = analysis.title or tab.workspace.title(analysis.recipe.data)
    layer = (analysis.recipe, findings.layer)
    yield children(ids.TITLE, bar.title, title, fitted.names, fitted.x.shape, analysis.recipe.preparation.part)
    yield Part(ids.LAYERS, layer, lambda: {"children": bar.layer_tabs(fitted.model, findings.layer, fitted.wording)})
    yield children(ids.SCREENS, bar.screen_tabs, screens, analysis.focus.screen)
    yield Part(
        ids.EXPORTS,
        (layer, analysis.methods, analysis.focus.screen, analysis.view.paper, analysis.gene_sets),
        lambda: {"children": bar.exports(tab.workspace.exports(analysis), _figure_names(tab), analysis.view.paper)},
    )
    linked = (analysis.recipe, tab.page.as_saved, tab.page.n_link_changes)
    yield Part(ids.LINKS, linked, lambda: {"children": _links(tab, findings)}, live=False)


def _links(tab: Tab, findings: LayerFindings) -> list[Any]:
    if not tab.workspace.owns(*tab.analysis.files):
        return [hint(ONLY_OWNER)]
    recipe, fitted = tab.analysis.recipe, findings.fitted
    file = "" if recipe.data in EXAMPLES else tab.workspace.title(recipe.data)
    seen = bar.guests_view(fitted.names, fitted.x.shape, file, Loan("", recipe).steps)
    links = tab.workspace.library.links(tab.page.key) if tab.page.key else []
    now = tab.analysis.snapshot() if links else None
    ages = ["As it is now" if link.analysis == now else f"Made {ago(link.time)}" for link in links]
    rows = [(link.key, f"{tab.address}?share={link.key}", age) for link, age in zip(links, ages, strict=True)]
    return bar.links(rows, any(link.analysis == now for link in links), seen)


def _figure_names(tab: Tab) -> list[str]:
    if tab.analysis.focus.screen == "overview":
        return list(overview_figures(tab.workspace.subject(tab.analysis)))
    if tab.analysis.focus.screen in tab.analysis.methods:
        return list(method_figures(tab.workspace.subject(tab.analysis)))
    return list(figures(tab.findings))
