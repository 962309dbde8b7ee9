"""The parts of the screen that shows all layers at once."""

from typing import Any

from callbacks.loop.page import Tab
from callbacks.loop.paint import Part, Screen, fixed
from cocluster.analysis.findings import LayerFindings
from cocluster.export.overview import chosen_pair, pair_mode
from cocluster.figures.overview import Overview
from layouts import overview as layout

_PAIR = {"grouped_mode", "n_groups", "layer_across", "layer_up", "by_group"}


def screen(tab: Tab, findings: LayerFindings) -> Screen:
    """Return the screen."""
    analysis, fitted, focus = findings.analysis, findings.fitted, findings.analysis.focus
    plain, key = Overview(fitted.x, fitted.model), analysis.gene_sets
    inputs = (analysis.recipe.model_dump_json(), analysis.digest(), key, focus.model_dump(include={"overview", *_PAIR}))

    def body() -> Any:
        if not plain.layers:
            return layout.nothing(plain, analysis.recipe.tests_layers and not analysis.recipe.fit.keep_failed)
        if focus.overview == "annotations":
            return layout.annotations(plain)
        if focus.overview == "pair":
            return layout.pair(chosen_pair(plain, findings))
        terms = [tab.workspace.terms(analysis.recipe, mode, key) for mode in range(fitted.x.ndim) if key]
        return layout.layers(Overview(fitted.x, fitted.model, terms))

    parts = [
        fixed(layout.MAIN, {"style": {"--in-view": str(findings.layer)}}),
        Part(layout.TOOLS, inputs, lambda: {"children": layout.tools(plain, focus, pair_mode(findings), bool(key))}),
        Part(layout.BODY, inputs, lambda: {"children": body()}),
    ]
    return Screen(None, layout.layout, parts)
