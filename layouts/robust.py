"""The Robust PCA screen: the two parts of the data, and the rows that stand out beside plain PCA's."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr
from dash import html

from cocluster.analysis.studies.robust import RANKINGS, RobustResult, RobustView
from cocluster.decompose.robust.ranking import N_COMPONENTS, Slicing
from cocluster.figures.robust import TITLES, part_figure
from cocluster.prepare.settings import PART_NAMES
from layouts import lines
from layouts.controls import button, copy_button, field, hint, menu, submit, typed, upload_button
from layouts.inspector import MAX_ROWS
from layouts.tables import contents, grid

FORM, PARTS, RANKING, TERMS = "robust-form", "robust-parts", "robust-ranking", "robust-terms"
_HINTS = {
    "low_rank": "What a few patterns, shared by many rows, account for.",
    "sparse": "What is left: the cells that break those patterns.",
}
_PENALTY = "Penalty: the cost of calling a cell an outlier. 1 is standard; larger gives fewer."


def layout(has_result: bool) -> list[Any]:
    """Return the screen's empty boxes, or the form above an introduction."""
    form = html.Section(id=FORM, className="panel settings")
    boxes = [html.Div(id=PARTS), html.Section(id=RANKING, className="panel"), html.Div(id=TERMS)]
    return [html.Main([form, *(boxes if has_result else [_introduction()])], className="robust")]


def form(view: RobustView, names: Sequence[str], slicing: Slicing, part: str | None) -> list[Any]:
    """Return the settings of the split or, while one part is being co-clustered, the way back."""
    if part:
        words = html.Strong(f"The other screens now work on the {PART_NAMES[part]} alone.")
        return [words, button("Go back to the whole data", ["robust_whole"], "primary")]
    modes = dict(enumerate(names))
    return [
        field("Rows", menu(modes, slicing.rows, ["robust_mode", 0]), "The mode to rank, such as genes.", "inline wide"),
        field("Columns", menu(modes, slicing.columns, ["robust_mode", 1]), "Such as samples.", "inline wide"),
        field("Penalty", typed(f"{view.settings.penalty:g}", ["robust_penalty"]), _PENALTY, "inline narrow"),
        *([] if view.asked else [submit("Run robust PCA", ["run_robust"])]),
    ]


def summary(view: RobustView, x: xr.DataArray, result: RobustResult) -> list[Any]:
    """Return the choice of what to rank, and the figures of the split."""
    slices = dict(enumerate(["All slices", *result.slicing.names(x)]))
    choice = menu(slices, view.shown_slice(result), ["robust_slice"])
    term, meaning = ("Tubal rank", "patterns") if result.slicing.others else ("Rank", "independent patterns")
    facts = f"{term} {result.rank:,} · {result.sparse_share:.1%} of cells in the sparse part"
    words = f"{term}: the number of {meaning} in the low-rank part. {_PENALTY}"
    return [
        *[field("Slice", choice, "Rank within one table of rows by columns.", "inline wide")] * (len(slices) > 1),
        field("Top", typed(view.n_top, ["robust_top"]), "How many of each ranking are tested.", "inline narrow"),
        html.Strong(facts, id="robust-facts"),
        hint(words),
        *(html.P(notice, className="warning") for notice in result.notices),
    ]


def parts(x: xr.DataArray, result: RobustResult, number: int, in_use: str | None) -> list[html.Section]:
    """Return the three heatmaps of a slice, each part with a button that sends it on."""
    picture, panels = result.pictures[number], []
    shown = f"The top {len(picture.rows)} rows"
    shown += f", in {len(picture.columns)} columns where they stand out." if picture.is_thinned else ", best first."
    for part, title in TITLES.items():
        send = button(f"Co-cluster the {title.lower()}", ["robust_send", part], disabled=part == in_use)
        plot = html.Div(lines.graph(f"robust-{part}", part_figure(x, result.slicing, picture, part)), className="plot")
        panels.append(_panel(title, send if part in _HINTS else None, hint(_HINTS.get(part, shown)), plot))
    return panels


def ranking(table: pd.DataFrame, n_shared: int) -> list[Any]:
    """Return the two rankings side by side."""
    props = contents(table.head(MAX_ROWS).astype({"Rank": str}).fillna(dict.fromkeys(RANKINGS.values(), "")))
    for column in props["columnDefs"][2::2]:
        column |= {"headerName": "Score", "minWidth": 60, "maxWidth": 66}
    props["columnDefs"][0] |= {"minWidth": 54, "maxWidth": 54, "sortable": False}
    copy = copy_button("Copy the robust list", "\n".join(table[RANKINGS["robust"]].dropna()))
    words = f"Score: the summed magnitude of a row's sparse part, or of its first {N_COMPONENTS} principal components. "
    words += f"{n_shared:,} are in both lists." + f" The first {MAX_ROWS:,} are shown." * (len(table) > MAX_ROWS)
    rows = grid("robust-ranking-table", **props)
    return [html.Header([html.H2("Ranking"), copy]), hint(words), html.Div(rows, className="rows")]


def terms(tables: dict[str, pd.DataFrame], sizes: dict[str, int], sets_name: str, n_rows: int) -> list[html.Section]:
    """Return the enrichment of each ranking's top."""
    upload = upload_button("Change gene sets" if sets_name else "Add gene sets (GMT)", "add_gene_sets")
    meaning = "Enrichment: terms commoner in this list than in all rows. q is p corrected for the number of terms."
    panels = []
    for name, table in tables.items():
        is_first = name == "robust"
        body: Any = _terms_grid(f"{name}-terms-table", table)
        if table.empty:
            body = hint("Add gene sets, or annotate the rows, to see what this list has in common.")
        elif sizes[name] == n_rows:
            body = hint(f"This list holds all {n_rows:,} rows, so nothing can be enriched in it. Lower Top.")
        words = meaning if is_first else " ".join([f"{sets_name}:"] * bool(sets_name) + table.attrs["notes"])
        title = f"{RANKINGS[name]}: top {sizes[name]:,}"
        panels.append(_panel(title, None if is_first else upload, hint(words), html.Div(body, className="rows")))
    return panels


def _terms_grid(name: str, table: pd.DataFrame) -> Any:
    table = table.head(MAX_ROWS)
    hits = table["hits"].astype(str) + " of " + table["term_size"].astype(str)
    shown = pd.DataFrame({"Term": table["term"], "Hits": hits, "p": table["p"], "q": table["q"]})
    return grid(name, **contents(shown, {"Term": 130}))


def _introduction() -> html.Section:
    steps = {
        "Low-rank part": f"{_HINTS['low_rank']} Unlike plain PCA, it is not bent by a few wild values.",
        "Sparse part": f"{_HINTS['sparse']} Rows with a large one are candidates for differential expression.",
        "Then": "Test the top rows for enrichment beside plain PCA's, or co-cluster either part on its own.",
    }
    cards = [html.Div([html.H2(title), html.P(words)]) for title, words in steps.items()]
    words = f"A slice is one table of rows by columns; the other modes pick the slice. {_PENALTY}"
    title = html.H1("Split the data into shared patterns and outliers")
    return html.Section([title, html.Div(cards, className="ideas"), hint(words)], className="panel introduction")


def _panel(title: str, tool: Any, *body: Any) -> html.Section:
    return html.Section([html.Header([html.H2(title), tool]), *body], className="panel")
