"""The drawer that shows the selected co-cluster."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from dash import html

from cocluster.analysis.settings import Focus, Name
from cocluster.cluster.result import Cocluster
from cocluster.figures.profiles import ROW_HEIGHT
from cocluster.figures.samples import HEIGHT, MAX_DOTS
from cocluster.figures.style import Figure
from layouts import ids, lines
from layouts.controls import attributes, button, copy_button, field, hint, segments, typed, upload_button
from layouts.tables import contents, grid

MAX_ROWS = 2000


def layout() -> html.Section:
    """Return the drawer, closed."""
    parts = [html.Div(id=name) for name in (ids.INSPECTOR_HEAD, ids.INSPECTOR_LIST, ids.INSPECTOR_PLOTS)]
    return html.Section(
        parts, id=ids.INSPECTOR, className="panel inspector", hidden=True, **attributes(aria_label="Inspector")
    )


def head(
    number: int, colour: str, cocluster: Cocluster, identity: str, name: Name | None, focus: Focus, modes: Sequence[str]
) -> list[Any]:
    """Return the co-cluster's title, figures, name and note, and the choice of what to list."""
    title = html.H2([html.Span(className="chip", style={"background": colour}), f"Co-cluster {number}"])
    sizes = {n: f"{mode} {size:,}" for n, (mode, size) in enumerate(zip(modes, cocluster.shape, strict=True))}
    measures = {"Mean": cocluster.mean, "MSR": cocluster.msr, "MSQ": cocluster.msq, "Strength": cocluster.strength}
    facts = " · ".join(f"{words} {value:.3g}" for words, value in measures.items())
    return [
        html.Header([title, button("✕", ["focus", "cell", None], "icon", aria_label="Close the inspector")]),
        hint(facts),
        field("Name", typed(name and name.name, ["describe", identity, "name"], "Name it"), kind="unlabelled"),
        field("Note", typed(name and name.note, ["describe", identity, "note"], "Add a note"), kind="unlabelled"),
        segments("Detail", {"members": "Members", "enrichment": "Enrichment"}, focus.detail, ["focus", "detail"]),
        segments("Mode", sizes, focus.mode, ["focus", "mode"]),
    ]


def members(table: pd.DataFrame) -> list[Any]:
    """Return one mode's members, and a button that copies them all."""
    words = "Leading members first." if len(table) <= MAX_ROWS else f"The {MAX_ROWS:,} leading members; Copy takes all."
    copy = copy_button("Copy members", "\n".join(table.iloc[:, 0]))
    return [
        html.Div([hint(words), copy], className="row"),
        html.Div(grid(ids.MEMBERS, **contents(table.head(MAX_ROWS))), className="members"),
    ]


def enrichment(table: pd.DataFrame, sets_name: str) -> list[Any]:
    """Return the terms that are over-represented among one mode's members."""
    hits = [f"{n} of {size}" for n, size in zip(table["hits"], table["term_size"], strict=True)]
    shown = pd.DataFrame({"Term": table["term"], "q": table["q"], "Hits": hits, "p": table["p"], "Fold": table["fold"]})
    shown = shown.assign(
        Source=table["source"], Members=table["members"].map(lambda labels: ", ".join(labels[:50]))
    ).head(MAX_ROWS)
    sets = [upload_button("Change gene sets" if sets_name else "Add gene sets (GMT)", "add_gene_sets")]
    return [
        html.Div([hint(sets_name), *sets], className="row"),
        hint("Hypergeometric test against all labels analysed; q is p corrected for the number of terms."),
        *map(hint, table.attrs.get("notes", ())),
        html.Div(grid(ids.ENRICHMENT, **contents(shown, {"Term": 170})), className="members tall"),
    ]


def samples(number: int, dots: Figure, mode: str, n_samples: int) -> list[Any]:
    """Return the plot of the single samples, whose rows are the labels of `mode`."""
    shown = f" {MAX_DOTS:,} of the {n_samples:,} are drawn." * (n_samples > MAX_DOTS)
    return [
        lines.savable(ids.SAMPLE_DOTS, dots, f"Co-cluster {number}: samples", html.H2("Its single samples"), HEIGHT),
        hint(f"Each sample's mean over the members in {mode}. The co-cluster's own samples are coloured.{shown}"),
    ]


def plots(number: int, values: Figure, profiles: Figure, n_modes: int, is_whole: bool) -> list[Any]:
    """Return the co-cluster's own heatmap and its profiles."""
    data = html.H2("Its data" if is_whole else "Its data, in its strongest slices")
    along = html.H2("Its profile along each mode")
    return [
        lines.savable(ids.OWN_HEATMAP, values, f"Co-cluster {number}: data", data, 250),
        lines.savable(ids.PROFILES, profiles, f"Co-cluster {number}: profiles", along, ROW_HEIGHT * n_modes),
        hint("Each label's mean over the other modes' members. Members are coloured."),
    ]
