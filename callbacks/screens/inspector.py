"""The parts of the inspector. None is redrawn during a drag, so the page does not shift under the pointer."""

from collections.abc import Iterator
from typing import Any

from callbacks.loop.page import Tab
from callbacks.loop.paint import Part
from callbacks.screens.inputs import Inputs
from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.inspector import Inspector
from layouts import ids, inspector


def parts(tab: Tab, findings: LayerFindings, inputs: Inputs) -> Iterator[Part]:
    """Yield the drawer and, if a co-cluster is selected, what is in it."""
    number, focus = findings.selected, findings.analysis.focus
    yield Part(ids.INSPECTOR, bool(number), lambda: {"hidden": not number}, live=False)
    if not number:
        return
    chosen, colour = Inspector(findings, number), findings.colours[number - 1]
    identity = findings.identities[number - 1]
    members = (inputs.layer, identity, focus.detail)
    head = (number, colour, chosen.cocluster, identity, findings.names[number - 1], focus, findings.fitted.names)
    yield Part(ids.INSPECTOR_HEAD, head, lambda: {"children": inspector.head(*head)}, live=False)
    listed = (members, focus.mode, findings.analysis.gene_sets)
    yield Part(ids.INSPECTOR_LIST, listed, lambda: {"children": _list(tab, chosen)}, live=False)
    view = findings.analysis.view
    drawn = (members, number, colour, findings.modes, findings.n_clusters, view.course_by, view.paper.colour_range)
    yield Part(ids.INSPECTOR_PLOTS, drawn, lambda: {"children": _plots(chosen)}, live=False)


def _list(tab: Tab, chosen: Inspector) -> list[Any]:
    mode, key = tab.analysis.focus.mode, tab.analysis.gene_sets
    if tab.analysis.focus.detail == "members":
        return inspector.members(chosen.members(mode))
    table = tab.workspace.terms(tab.analysis.recipe, mode, key).test(chosen.cocluster.indices[mode])
    return inspector.enrichment(table[table["hits"] > 0], tab.workspace.title(key) if key else "")


def _plots(chosen: Inspector) -> list[Any]:
    if chosen.findings.analysis.focus.detail != "members":
        return []
    course = ([*chosen.groupings], chosen.findings.analysis.view.course_by)
    plots = inspector.plots(chosen.number, chosen.values(), chosen.profiles(), chosen.is_drawn_whole, *course)
    if (samples := chosen.samples) and (dots := chosen.sample_dots()):
        rows = chosen.findings.fitted.names[samples.mode]
        return [*inspector.samples(chosen.number, dots, rows, len(samples.names)), *plots]
    return plots
