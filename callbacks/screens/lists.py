"""The parts of the panel under the heatmap. None is redrawn during a drag."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from callbacks.loop.paint import Part, children, fixed
from callbacks.screens.inputs import Inputs
from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.fitted import FittedTensor
from cocluster.evaluate.association import association
from cocluster.figures.checks import association_figure
from cocluster.figures.style import counted
from cocluster.prepare.search import Matches
from cocluster.tensor import Ints, shape_text
from layouts import ids, lists
from layouts.controls import Props, hint
from layouts.tables import contents

_MAX_HITS, _MAX_GROUPED = 1000, 20_000
_MEASURES = ("size", "effect", "mean", "msr", "msq", "strength")


def parts(findings: LayerFindings, inputs: Inputs) -> Iterator[Part]:
    """Yield the tabs, and the list that is in view."""
    analysis, focus = findings.analysis, findings.analysis.focus
    all_lines = (inputs.result, analysis.layers)
    if focus.panel != "groups":
        yield children(ids.LIST_TOOLS, lists.tools, focus.panel, focus.all_layers, focus.search)
    yield fixed(ids.TABLE_BOX, {"hidden": focus.panel != "table"})
    yield fixed(ids.LIST_BOX, {"hidden": focus.panel == "table"})
    if focus.panel == "table":
        listed = (all_lines if focus.all_layers else inputs.result, findings.selected)
        headings = (focus.all_layers, bool(analysis.names))
        rows = partial(_coclusters, findings)
        yield Part(
            ids.TABLE, headings, lambda: rows() | {"columnDefs": lists.columns(*headings)}, (listed, rows), False
        )
        yield fixed(ids.LIST_NOTE, {"children": []})
    elif focus.panel == "find":
        yield Part(ids.LIST, (all_lines, focus.search), lambda: _hits(findings), live=False)
        matches = findings.fitted.find(focus.search)
        yield children(ids.LIST_NOTE, lists.search_note, _search_summary(matches), matches.unknown)
        yield fixed(ids.LIST_PLOT, {"children": []})
    elif focus.panel == "groups":
        yield from _group_parts(findings)
    else:
        yield Part(ids.LIST, inputs.layer, lambda: _associations(findings))
        yield Part(ids.LIST_PLOT, (inputs.layer, focus.annotation), lambda: _association_plot(findings))
        has_annotations = len(findings.fitted.x.coords) > findings.fitted.x.ndim
        yield children(
            ids.LIST_NOTE,
            hint,
            "" if has_annotations else "This data has no annotations. They can be added where it is read.",
        )


def _layers(findings: LayerFindings) -> list[LayerFindings]:
    return [findings.of_layer(n) for n in range(len(findings.analysis.layers))]


def _coclusters(findings: LayerFindings) -> Props:
    all_layers = findings.analysis.focus.all_layers
    rows = [row for layer in (_layers(findings) if all_layers else [findings]) for row in _rows(layer)]
    props: Props = {"rowData": rows}
    return props | (
        {"scrollTo": {"rowId": _row_id(findings, findings.selected), "rowPosition": "middle"}}
        if findings.selected
        else {}
    )


def _rows(findings: LayerFindings) -> Iterator[dict[str, Any]]:
    for n, (c, colour, name) in enumerate(
        zip(findings.result.coclusters, findings.colours, findings.names, strict=True), 1
    ):
        marks = {
            "id": _row_id(findings, n),
            "action": ["select", findings.layer, n],
            "selected": n == findings.selected,
            "colour": colour,
        }
        texts = {
            "number": n,
            "layer": findings.layer + 1,
            "name": name.name if name else "",
            "shape": shape_text(c.shape),
            "description": findings.descriptions[n - 1],
        }
        yield marks | texts | {measure: getattr(c, measure) for measure in _MEASURES}


def _row_id(findings: LayerFindings, number: int) -> str:
    return f"{findings.layer}-{number}"


def _hits(findings: LayerFindings) -> Props:
    fitted, layers = findings.fitted, _layers(findings)
    found = fitted.find(findings.analysis.focus.search).found[:_MAX_HITS]
    hits = [(match.mode, match.index) for match in found]
    table = {
        "Label": [str(fitted.labels[mode][i]) for mode, i in hits],
        "Matched": [f"{match.text} ({match.field})" for match in found],
        "Mode": [fitted.names[mode] for mode, _ in hits],
    }
    table |= {f"Layer {layer.layer + 1}": [_whereabouts(layer, *hit) for hit in hits] for layer in layers}
    widths = {"Matched": 160} | {name: 120 for name in table if name.startswith("Layer ")}
    return contents(pd.DataFrame(table, dtype=str), widths)


def _whereabouts(findings: LayerFindings, mode: int, index: int) -> str:
    blocks = findings.cut.blocks
    cluster = blocks.partition.labels[mode][index]
    if cluster < 0:
        return "zero"
    numbers = np.unique(findings.result.block_labels.take(cluster, mode))
    place = ", ".join(f"#{n}" for n in numbers[numbers > 0])
    return f"{blocks.loadings[mode][index]:+.2g}, " + (f"in {place}" if place else "left out")


def _search_summary(matches: Matches) -> str:
    if not matches.found and not matches.unknown:
        return "Each label found is listed with its loading and its co-clusters in every layer."
    words = f"{counted(len(matches.hits), 'label')} found"
    if matches.is_loose:
        words = f"No label or identifier is “{matches.found[0].term}”. {words} with it in a name or an annotation"
    return words + f"; the first {_MAX_HITS:,} are listed" * (len(matches.found) > _MAX_HITS) + "."


def _group_parts(findings: LayerFindings) -> Iterator[Part]:
    fitted, focus = findings.fitted, findings.analysis.focus
    mode = min(focus.grouped_mode, len(fitted.names) - 1)
    groups = fitted.groups(mode, focus.n_groups or "auto")
    inputs = ("groups", findings.analysis.recipe.model_dump_json(), mode, focus.n_groups)
    yield children(ids.LIST_TOOLS, lists.group_tools, fitted.names, mode, focus.n_groups)
    yield Part(ids.LIST, inputs, lambda: _groups(fitted, mode, groups), live=False)
    yield children(ids.LIST_NOTE, hint, _group_summary(groups))
    yield fixed(ids.LIST_PLOT, {"children": []})


def _groups(fitted: FittedTensor, mode: int, groups: Ints) -> Props:
    order = np.argsort(groups, kind="stable")[:_MAX_GROUPED]
    return contents(pd.DataFrame({"Label": fitted.labels[mode][order], "Group": groups[order] + 1}))


def _group_summary(groups: Ints) -> str:
    sizes = np.bincount(groups)
    listed = ", ".join(f"{size:,}" for size in sizes[:12]) + " …" * (len(sizes) > 12)
    cut = f" The first {_MAX_GROUPED:,} labels are listed." * (len(groups) > _MAX_GROUPED)
    return f"{counted(len(sizes), 'group')} by the loadings of all layers together, of sizes {listed}.{cut}"


def _association_table(findings: LayerFindings) -> pd.DataFrame:
    return association(findings.fitted.x, findings.fitted.model, findings.layer)


def _associations(findings: LayerFindings) -> Props:
    table = _association_table(findings)
    actions = [["focus", "annotation", name] for name in table["annotation"]]
    shown = table[["annotation", "q", "summary", "effect", "p", "test", "mode"]]
    return contents(
        shown.rename(columns=lambda name: name.capitalize() if len(name) > 1 else name), {"Summary": 190}, actions
    )


def _association_plot(findings: LayerFindings) -> Props:
    table, fitted = _association_table(findings), findings.fitted
    chosen = pd.concat([table[table["annotation"] == findings.analysis.focus.annotation], table])
    if chosen.empty:
        return {"children": []}
    mode, name = fitted.names.index(chosen["mode"].iloc[0]), chosen["annotation"].iloc[0]
    return {"children": lists.association_plot(association_figure(fitted.x, fitted.model, findings.layer, mode, name))}
