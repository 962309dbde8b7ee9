"""The main screen: the lines on the left, and the heatmap that they change on the right."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html

from cocluster.analysis.findings import THRESHOLDS
from cocluster.analysis.settings import View
from cocluster.cluster.settings import Detail, Grouping, Linkage, Score, ScoreOn
from cocluster.decompose.cp.noise import Standing
from cocluster.decompose.cp.settings import MAX_AUTOMATIC, FitSettings
from cocluster.figures.dendrogram import TREE_FOOT
from cocluster.figures.grid import PANELS_ACROSS, PANELS_DOWN
from layouts import ids, inspector, lines, lists, sidebar
from layouts.controls import attributes, button, field, hint, menu, segments, stepper
from layouts.lists import SCORE_HINTS

_STEPS = {
    "filter": ("found", "Blocks that score above the line are filtered out."),
    "merge": ("merges", "Blocks merge while the merged box scores below the line."),
}
_EFFECT = "The size of each block's effect, in the data's units. Blocks below the line are background."
_DETAILS = {
    "core": ("Core", "The few blocks that carry this layer, ranked by effect."),
    "grid": ("Full grid", "Finer cuts, and every block, ranked by strength."),
}
_SHOW = {
    "coclusters": ("Co-clusters", "Each co-cluster in its own colour."),
    "data": ("Data", "The prepared values, in this layer's order."),
    "layer": ("Layer", "This layer's part of the fit."),
    "residual": ("Residual", "The data, less all fitted layers."),
}


def layout(names: Sequence[str]) -> list[Any]:
    """Return the screen for a tensor with these modes, without the parts that change."""
    cuts = [
        lines.card(f"cut_{n}", name, f"Cut: {name}", f"{name}: the lower the line, the more clusters.", TREE_FOOT)
        for n, name in enumerate(names)
    ]
    controls = [
        _panel("Cut each mode", "Drag a line down for more clusters.", ids.METHOD, cuts, f"cuts of-{len(names)}"),
        _panel(
            "Filter and merge",
            "Blocks stay if above the effect line and below the score's.",
            ids.SCORE,
            [lines.card("effect", "Effect", "Effect threshold", _EFFECT), *map(_threshold, THRESHOLDS)],
            "thresholds",
        ),
    ]
    main = [sidebar.layout(), html.Div(controls, className="controls"), html.Div(_results(), className="results")]
    return [html.Main([*main, inspector.layout()], className="workbench")]


def _panel(title: str, words: str, tools: str, cards: list[html.Section], kind: str) -> html.Section:
    head = html.Header([html.H2(title, title=words), html.Div(id=tools, className="tools")])
    return html.Section([head, hint(words), html.Div(cards, className=f"cards {kind}")], className="panel")


def _threshold(name: str) -> html.Section:
    score, step = name.split("_")
    noun, words = _STEPS[step]
    label = f"{threshold_name(name)} threshold"
    return lines.card(name, f"{score.upper()} {noun}", label, f"{SCORE_HINTS[score]} {words}")


def threshold_name(line: str) -> str:
    """Return what a line on a sorted curve is called, such as "MSR filter"."""
    score, _, step = line.partition("_")
    return f"{score.upper()} {step}" if step else line


def _results() -> list[html.Section]:
    count = html.H2([html.Span(id=ids.COUNT), html.Span(id=ids.SUMMARY)], **attributes(aria_live="polite"))
    heatmap = [
        html.Header([count, html.Div(id=ids.SHOW, className="tools")]),
        html.Div(id=ids.STANDING),
        html.Div(id=ids.FIT_NOTICES),
        html.Div(lines.graph(ids.HEATMAP, doubleClick=False), className="plot"),
        html.Div(id=ids.ARRANGE, className="arrange"),
    ]
    return [html.Section(heatmap, className="panel heatmap"), lists.layout()]


def method_tools(detail: Detail, method: Grouping, linkage: Linkage) -> list[Any]:
    """Return the choice of how finely, and by what, loadings are clustered."""
    linkages = {name: f"{name.capitalize()} linkage" for name in ("ward", "average", "complete", "single")}
    chosen = "sign" if method == "sign" else linkage
    words = "How loadings are grouped: by a dendrogram (sCP-HC), or only by their sign (sCP-S)."
    names, hints = zip(*_DETAILS.values(), strict=True)
    return [
        segments("Blocks shown", dict(zip(_DETAILS, names, strict=True)), detail, ["detail"], hints),
        field("Group by", menu(linkages | {"sign": "Sign only"}, chosen, ["group_by"]), words, "unlabelled"),
    ]


def score_tools(score: Score, score_on: ScoreOn) -> list[Any]:
    """Return the choice of score, and of what is scored."""
    on = {"data": "on data", "layer": "on layer"}
    hints = ["Score the prepared values.", "Score this layer of the fit, as the thesis does."]
    return [
        segments("Score", {"msr": "MSR", "msq": "MSQ"}, score, ["lines", "score"], [*SCORE_HINTS.values()]),
        segments("Scored values", on, score_on, ["score_on"], hints),
    ]


def show_tools(view: View) -> list[Any]:
    """Return the choice of what the heatmap shows."""
    options, hints = {name: words for name, (words, _) in _SHOW.items()}, [words for _, words in _SHOW.values()]
    unzoom = [button("Zoom out", ["zoom", {"xaxis.autorange": True}])] if view.x_range or view.y_range else []
    return [*unzoom, segments("Show", options, view.show, ["view", "show"], hints)]


def arrange_tools(
    view: View, names: Sequence[str], modes: Sequence[int], n_panels: tuple[int, int], tracks: Mapping[str, bool]
) -> list[Any]:
    """Return the choice of rows, columns and slices and of `tracks`, and pagers where the panels do not all fit."""
    tools: list[Any] = [
        field(role, menu(dict(enumerate(names)), mode, ["arrange", place]), kind="inline")
        for place, (role, mode) in enumerate(zip(("Rows", "Columns", "Slices"), modes, strict=False))
    ]
    if tracks:
        shown = [name for name, is_shown in tracks.items() if is_shown]
        choice = menu({name: name for name in tracks}, shown, ["tracks"], multi=True, placeholder="none")
        tools.append(field("Tracks", choice, "Annotations to draw beside the heatmap.", "inline"))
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
    choice = field(name, menu(pages, page, ["view", setting], searchable=False), "Sorted by loading.", "inline wide")
    return stepper(choice, f"page of {name}", page, last, ["view", setting])


def standing(layer: int, stands: Standing | None, may_have_failed: bool) -> list[html.P]:
    """Say how a layer stands against chance or, if it is empty and `may_have_failed`, offer those that did."""
    if stands is None:
        offer: list[Any]
        offer = ["Layers that are no better than chance are left out.", button("Show them", ["show_failed"])]
        return [html.P(offer, className="warning offer")] * may_have_failed
    words = "Chance is what the same fit finds in the same data with the structure destroyed."
    caution = " Its co-clusters may be only noise." * (stands.verdict != "passed")
    kind = "warning" if caution or stands.rests_on else "hint"
    return [html.P(f"Layer {layer + 1}: {stands}.{caution}", className=kind, title=words)]


def notices(messages: Sequence[str]) -> list[html.P]:
    """Return what an analyst should know about the fit. That it could have more layers is left to the Overview."""
    spared = FitSettings(n_layers="auto").emptiness(MAX_AUTOMATIC)
    return [html.P(words, className="warning", role="status") for words in messages if words not in spared]
