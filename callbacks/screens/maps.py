"""The parts of the screen of maps."""

from callbacks.loop.page import Tab
from callbacks.loop.paint import Part, Screen
from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.studies.maps import Refusal
from layouts import maps


def screen(tab: Tab, findings: LayerFindings) -> Screen:
    """Return the screen."""
    recipe, view = tab.analysis.recipe, tab.analysis.maps
    if (study := view.study()) is None:
        return Screen("offer", maps.offer)
    result, context = tab.results.of(tab.analysis, study), tab.workspace.context(recipe)
    x, has_missing = context.x, findings.fitted.n_missing > 0
    axes = (0, 1) if isinstance(result, Refusal) else view.shown_axes(result)
    inputs, gene_sets = (recipe, view), tab.analysis.gene_sets
    parts = [
        Part(
            maps.CONTROLS,
            (inputs, gene_sets),
            lambda: {"children": maps.controls(view, study, x, has_missing, gene_sets, result)},
        ),
        Part(maps.NOTES, inputs, lambda: {"children": maps.notes(result)}),
        Part(maps.PANELS, inputs, lambda: {"children": maps.panels(x, result, view.figures(context, result), axes)}),
    ]
    return Screen("maps", maps.layout, parts)
