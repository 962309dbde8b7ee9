"""The main screen: the lines on the left, and the heatmap that they change on the right."""

from collections.abc import Sequence
from typing import Any

import dash_ag_grid as dag
from dash import html

from cocluster.analysis import View
from cocluster.cluster.settings import LayerSettings
from cocluster.decompose.model import CPModel
from cocluster.figures.dendrogram import TREE_FOOT
from cocluster.figures.grid import PANELS_ACROSS, PANELS_DOWN
from cocluster.findings import THRESHOLDS
from cocluster.tensor import shape_text
from layouts import ids, lines, sidebar
from layouts.controls import attributes, button, field, hint, menu, segments, upload_button
from layouts.shell import brand

_SCORE_HINTS = {
    "msr": "Mean squared residue: low where a block is a sum of row, column and slice effects.",
    "msq": "Mean squared deviation: low where a block has one value.",
}
_STEPS = {
    "filter": ("found", "Blocks that score above the line are filtered out."),
    "merge": ("merges", "Blocks merge while the merged box scores below the line."),
}
_SHOW = {
    "coclusters": ("Co-clusters", "Each co-cluster in its own colour."),
    "data": ("Data", "The prepared values, in this layer's order."),
    "layer": ("Layer", "This layer's part of the fit."),
    "residual": ("Residual", "The data, less all fitted layers."),
}


def layout(names: Sequence[str]) -> list[Any]:
    """Return the screen for a tensor with these modes, without the parts that change."""
    bar = html.Header(
        [
            brand(),
            html.Div(id=ids.TITLE, className="title"),
            html.Nav(id=ids.LAYERS),
            upload_button("Open a file", "upload"),
        ],
        className="bar",
    )
    cuts = [
        lines.card(f"cut_{n}", name, f"Cut: {name}", f"{name}: the lower the line, the more clusters.", TREE_FOOT)
        for n, name in enumerate(names)
    ]
    controls = [
        _panel("Cut each mode", "Drag a line down for more clusters.", ids.METHOD, cuts, f"cuts of-{len(names)}"),
        _panel(
            "Filter and merge",
            "Lower is more coherent: MSR if a block is additive, MSQ if it is constant.",
            ids.SCORE,
            [_threshold(name) for name in THRESHOLDS],
            "thresholds",
        ),
    ]
    main = [sidebar.layout(), html.Div(controls, className="controls"), html.Div(_results(), className="results")]
    return [bar, html.Main(main, className="workbench")]


def _panel(title: str, words: str, tools: str, cards: list[html.Section], kind: str) -> html.Section:
    head = html.Header([html.H2(title), html.Div(id=tools, className="tools")])
    return html.Section([head, hint(words), html.Div(cards, className=f"cards {kind}")], className="panel")


def _threshold(name: str) -> html.Section:
    score, step = name.split("_")
    noun, words = _STEPS[step]
    title = score.upper()
    return lines.card(name, f"{title} {noun}", f"{title} {step} threshold", f"{_SCORE_HINTS[score]} {words}")


def _results() -> list[html.Section]:
    count = html.H2([html.Span(id=ids.COUNT), html.Span(id=ids.SUMMARY)], **attributes(aria_live="polite"))
    heatmap = [
        html.Header([count, html.Div(id=ids.SHOW, className="tools")]),
        html.Div(id=ids.FIT_NOTICES),
        html.Div(lines.graph(ids.HEATMAP), className="plot"),
        html.Div(id=ids.ARRANGE, className="arrange"),
    ]
    number = {"type": "rightAligned", "valueFormatter": {"function": "d3.format('.3~g')(params.value)"}}
    table = dag.AgGrid(
        id=ids.TABLE,
        columnDefs=[
            {"field": "number", "headerName": "#", "maxWidth": 72, "cellStyle": {"function": "swatch(params)"}},
            {"field": "shape", "headerName": "Size", "flex": 2, "sortable": False},
            {"field": "mean", "headerName": "Mean", **number},
            {"field": "msr", "headerName": "MSR", "headerTooltip": _SCORE_HINTS["msr"], **number},
            {"field": "msq", "headerName": "MSQ", "headerTooltip": _SCORE_HINTS["msq"], **number},
            {"field": "strength", "headerTooltip": "How far the co-cluster stands out from the noise.", **number},
        ],
        defaultColDef={"flex": 1, "resizable": False},
        dashGridOptions={"rowHeight": 26, "headerHeight": 28, "animateRows": False},
        style={"height": "100%"},
    )
    return [html.Section(heatmap, className="panel heatmap"), html.Section(table, className="panel table")]


def title(name: str, names: Sequence[str], shape: tuple[int, ...]) -> list[Any]:
    """Return the data set's name and shape."""
    return [html.H1(name, title=name), html.Span(f"{shape_text(shape)}  ·  {' × '.join(names)}")]


def layer_tabs(model: CPModel, chosen: int) -> html.Div:
    """Return a tab for each layer, with the share of the variance that it adds."""
    tabs, hints = {}, []
    for n, (total, before) in enumerate(zip(model.cpv, [0, *model.cpv], strict=False)):
        gain = 100 * (total - before)
        share = f"{'+' * bool(n)}{gain:.{0 if 9.5 <= gain < 99 else 2 if gain >= 99 else 1}f}%"
        tabs[n] = [f"Layer {n + 1} ", html.Span(share if model.weights[n] else "empty", className="share")]
        hints.append(f"A layer is one pattern of the fit. Up to this one, they explain {total:.2%} of the variance.")
    return segments("Layer", tabs, chosen, ["layer"], hints)


def method_tools(settings: LayerSettings) -> list[Any]:
    """Return the choice of how loadings are clustered."""
    linkages = {name: f"{name.capitalize()} linkage" for name in ("ward", "average", "complete", "single")}
    chosen = "sign" if settings.method == "sign" else settings.linkage
    words = "How loadings are grouped: by a dendrogram (sCP-HC), or only by their sign (sCP-S)."
    return [field("Group by", menu(linkages | {"sign": "Sign only"}, chosen, ["group_by"]), words, "inline wide")]


def score_tools(settings: LayerSettings) -> list[Any]:
    """Return the choice of score, and of what is scored."""
    on = {"data": "on data", "layer": "on layer"}
    hints = ["Score the prepared values.", "Score this layer of the fit, as the thesis does."]
    return [
        segments("Score", {"msr": "MSR", "msq": "MSQ"}, settings.score, ["lines", "score"], [*_SCORE_HINTS.values()]),
        segments("Scored values", on, settings.score_on, ["score_on"], hints),
    ]


def show_tools(view: View) -> list[Any]:
    """Return the choice of what the heatmap shows."""
    options, hints = {name: words for name, (words, _) in _SHOW.items()}, [words for _, words in _SHOW.values()]
    unzoom = [button("Zoom out", ["zoom", {"xaxis.autorange": True}])] if view.x_range or view.y_range else []
    return [*unzoom, segments("Show", options, view.show, ["view", "show"], hints)]


def arrange_tools(view: View, names: Sequence[str], modes: Sequence[int], n_panels: tuple[int, int]) -> list[Any]:
    """Return the choice of rows, columns and slices, and pagers where the panels do not all fit."""
    tools: list[Any] = [
        field(role, menu(dict(enumerate(names)), mode, ["arrange", place]), kind="inline")
        for place, (role, mode) in enumerate(zip(("Rows", "Columns", "Slices"), modes, strict=False))
    ]
    if n_panels[0] > PANELS_ACROSS:
        tools.append(_pager(names[modes[2]], "page_across", view.page_across, PANELS_ACROSS, n_panels[0]))
    if n_panels[1] > PANELS_DOWN:
        name = " × ".join(names[mode] for mode in modes[3:])
        tools.append(_pager(name, "page_down", view.page_down, PANELS_DOWN, n_panels[1]))
    return tools


def _pager(name: str, setting: str, page: int, size: int, total: int) -> html.Div:
    last = (total - 1) // size
    near = sorted({0, last, *range(max(0, page - 50), min(last, page + 50))})
    pages = {n: f"{n * size + 1:,}–{min(total, (n + 1) * size):,} of {total:,}" for n in near}
    steps = [
        button(sign, ["view", setting, to], disabled=not 0 <= to <= last, aria_label=f"{words} page of {name}")
        for sign, words, to in (("‹", "Previous", page - 1), ("›", "Next", page + 1))
    ]
    choice = field(name, menu(pages, page, ["view", setting], searchable=False), "Sorted by loading.", "inline wide")
    return html.Div([choice, *steps], className="pager")


def notices(messages: Sequence[str], is_empty: bool) -> list[html.P]:
    """Return what an analyst should know about the fit."""
    empty = ["This layer is empty: nothing in it rises above the noise."] if is_empty and not messages else []
    return [html.P(words, className="warning", role="status") for words in (*empty, *messages)]
