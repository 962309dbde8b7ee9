"""The first screen: an upload and the examples."""

from collections.abc import Sequence
from typing import Any

from dash import dcc, html

from cocluster.data.examples import EXAMPLES, Example
from cocluster.hosting.store.uploads import holds_gene_sets
from cocluster.tensor import shape_text
from layouts import ids
from layouts.controls import button, copy_button, field, hint, typed, upload_button
from layouts.shell import plain_bar


def layout(is_public: bool, is_personal: bool, is_owner: bool, visitor: str) -> list[html.Header | html.Main]:
    """Return the screen. The owner of a personal server sees all its work; others are told how to."""
    formats = (
        "Drop it here, with any sample sheet, or click: "
        "CSV, Excel, Parquet, GCT, NumPy, MATLAB, NetCDF, HDF5, AnnData, BIOM, QIIME 2 or FROSTT"
    )
    drop = upload_button([html.Strong("Open a data file"), html.Span(formats)], "upload", "drop")
    main = [
        html.H1("Find the blocks in your tensor"),
        html.P(
            "Genes by drugs by cell lines, species by sites by seasons. Fit once, then drag the cuts and thresholds "
            "and watch the co-clusters follow.",
            className="lead",
        ),
        hint("This is a public dashboard: it shows the examples and shared links, and takes no uploads.")
        if is_public
        else drop,
        *([_partial()] if is_personal and not is_owner else []),
        html.Div(id=ids.SAVED),
        html.H2("Examples"),
        html.Div([_example(name, example) for name, example in EXAMPLES.items()], className="examples"),
        html.Div(id=ids.FILES),
        _everything() if is_owner else _other_browser(visitor),
    ]
    return [plain_bar(), html.Main(main, className="home")]


def opening() -> list[html.Header | html.Main]:
    """Return what is shown while a job prepares what the address names."""
    return [plain_bar(), html.Main(html.H1("Opening the analysis…"), className="opening")]


def saved(rows: Sequence[tuple[str, str, str]]) -> list[Any]:
    """Return the saved analyses, given the key, title and a description of each."""
    return [html.H2("Your analyses"), *(_saved(*row) for row in rows)] if rows else []


def files(rows: Sequence[tuple[str, str, str]]) -> list[Any]:
    """Return the uploads, given the key, name and size of each."""
    return [html.H2("Your files"), *(_file(*row) for row in rows)] if rows else []


def _file(key: str, name: str, size: str) -> html.Div:
    verb, action = ("Use", "add_gene_sets") if holds_gene_sets(name) else ("Analyse", "upload")
    question = f"Delete {name}, with every analysis of it and their links?"
    parts = [
        html.Strong(name),
        hint(size),
        button(verb, [action, key], aria_label=f"{verb} {name}"),
        button("Delete", ["delete_file", key], aria_label=f"Delete the file {name}", data_confirm=question),
    ]
    return html.Div(parts, className="saved", key=key)


def _partial() -> html.P:
    words: list[Any] = [
        "This browser shows only the work done in it. To see all your saved work, open the whole address that ",
        html.Code("cocluster serve"),
        " printed in the terminal.",
    ]
    return html.P(words, className="partial", role="note")


def _everything() -> html.Details:
    words = (
        "This browser shows all the work in the data folder. So does any other in which you open the address that "
        "cocluster printed in the terminal: keep it as you would a password."
    )
    return html.Details([html.Summary("Use another browser"), hint(words)], className="key")


def _other_browser(visitor: str) -> html.Details:
    words = (
        "Your work is tied to this browser. Your key opens it in another: keep it as you would a password. "
        "Using a key joins its work with this browser's for good, so that whoever has either key sees both."
    )
    entry = field("Key", dcc.Input(name="key", type="password", placeholder="Paste a key"), kind="unlabelled")
    copy, switch = copy_button("Copy my key", visitor), [entry, html.Button("Use this key", className="button")]
    form = html.Form(switch, action="visitor", method="POST", className="row")
    return html.Details(
        [html.Summary("Use another browser"), hint(words), html.Div([copy, form], className="row")], className="key"
    )


def _saved(key: str, title: str, words: str) -> html.Div:
    question = f"Delete “{title}”, its links, and its data unless another analysis uses it?"
    parts = [
        field("Title", typed(title, ["rename", key]), "Type to rename it.", "unlabelled"),
        hint(words),
        button("Open", ["saved", key], "primary", aria_label=f"Open {title}"),
        button("Delete", ["delete", key], aria_label=f"Delete {title}", data_confirm=question),
    ]
    return html.Div(parts, className="saved", key=key)


def _example(name: str, example: Example) -> html.Button:
    tag = html.Span(
        "Simulated" if example.simulated else "Real data", className="tag" + " real" * (not example.simulated)
    )
    body = [
        html.Span([html.Strong(example.title), tag], className="row"),
        html.Span(shape_text(example.shape), className="shape"),
        html.Span(example.description),
        hint(example.credit),
    ]
    return button(body, ["example", name], "example")
