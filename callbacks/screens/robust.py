"""The parts of the Robust PCA screen."""

from typing import Any

import numpy as np
import xarray as xr

from callbacks.loop.page import Tab
from callbacks.loop.paint import Part, Screen
from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.studies.robust import RANKINGS, RobustResult, RobustView
from cocluster.decompose.robust.ranking import Slicing
from cocluster.tensor import mode_names
from layouts import robust


def screen(tab: Tab, findings: LayerFindings) -> Screen:
    """Return the screen. While a part is being co-clustered, it still shows the split of the whole data."""
    view, recipe, x = tab.analysis.robust, tab.analysis.recipe, findings.fitted.x
    part = recipe.preparation.part
    study = view.study()
    result = study and tab.results.of(tab.analysis, study)

    def form() -> dict[str, Any]:
        settings = robust.form(view, mode_names(x), Slicing.of(x, view.settings.modes), part)
        return {"children": settings + (robust.summary(view, x, result) if result else [])}

    parts = [Part(robust.FORM, (recipe, view), form)]
    if result:
        number = view.shown_slice(result)
        listed = (recipe, study, number, view.n_top)
        parts += [
            Part(robust.PARTS, (recipe, study, number), lambda: {"children": robust.parts(x, result, number, part)}),
            Part(robust.RANKING, listed, lambda: {"children": _ranking(view, x, result)}),
            Part(robust.TERMS, (listed, tab.analysis.gene_sets), lambda: {"children": _terms(tab, x, result)}),
        ]
    return Screen(result is None, lambda: robust.layout(result is not None), parts)


def _ranking(view: RobustView, x: xr.DataArray, result: RobustResult) -> list[Any]:
    shared = np.intersect1d(view.top(result, "robust"), view.top(result, "plain"))
    return robust.ranking(view.side_by_side(x, result), len(shared))


def _terms(tab: Tab, x: xr.DataArray, result: RobustResult) -> list[Any]:
    key, rows = tab.analysis.gene_sets, result.slicing.rows
    index = tab.workspace.terms(tab.analysis.recipe, rows, key)
    tops = {name: tab.analysis.robust.top(result, name) for name in RANKINGS}
    tables, sizes = {name: index.test(top) for name, top in tops.items()}, {k: len(top) for k, top in tops.items()}
    return robust.terms(tables, sizes, tab.workspace.title(key) if key else "", x.shape[rows])
