"""The drawer that shows the selected co-cluster."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from dash import html

from cocluster.analysis.settings import Focus, Name
from cocluster.cluster.result import Cocluster
from cocluster.figures.samples import HEIGHT, MAX_DOTS
from cocluster.figures.style import Figure
from layouts import ids, lines
from layouts.controls import (
    attributes,
    button,
    copy_button,
    field,
    hint,
    image_buttons,
    menu,
    segments,
    typed,
    upload_button,
)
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
        html.Div(grid(ids.ENRICHMENT, **contents(shown, {"Term": 170})), className="members tall"),
        hint("Hypergeometric test against all labels analysed; q is p corrected for the number of terms."),
        *map(hint, table.attrs.get("notes", ())),
    ]


def samples(number: int, dots: Figure, mode: str, n_samples: int) -> list[Any]:
    """Return the plot of the single samples, whose rows are the labels of `mode`."""
    shown = f" {MAX_DOTS:,} of the {n_samples:,} are drawn." * (n_samples > MAX_DOTS)
    return [
        lines.savable(ids.SAMPLE_DOTS, dots, f"Co-cluster {number}: samples", html.H2("Its single samples"), HEIGHT),
        hint(f"Each sample's mean over the members in {mode}. The co-cluster's own samples are coloured.{shown}"),
    ]


def plots(
    number: int,
    values: tuple[Figure, float],
    profiles: tuple[Figure, float],
    is_whole: bool,
    groupings: Sequence[str],
    course_by: str,
) -> list[Any]:
    """Return the co-cluster's own heatmap and its profiles, each given with the height of its plot area."""

    def plot(name: str, kind: str, heading: str, figure: Figure, height: float) -> html.Div:
        buttons = image_buttons(f"Co-cluster {number}: {kind}", data_figure=f"cocluster-{number}-{kind}")
        margin = figure["layout"]["margin"]
        box = html.Div(
            lines.graph(name, figure), className="plot", style={"height": height + margin["t"] + margin["b"]}
        )
        return html.Div([html.Div([html.H2(heading), *buttons], className="caption"), box])

    options = {"": "all members"} | {name: name for name in groupings}
    choice = menu(options, course_by if course_by in options else "", ["course_by"])
    by = field("Course by", choice, "Along an ordered mode, draw a curve for each group of the members.", "inline wide")
    return [
        plot(ids.OWN_HEATMAP, "data", "Its data" if is_whole else "Its data, in its strongest slices", *values),
        plot(ids.PROFILES, "profiles", "Its profile along each mode", *profiles),
        *[by] * bool(groupings),
        hint("Each label's mean over the other modes' members. Members are coloured."),
    ]
