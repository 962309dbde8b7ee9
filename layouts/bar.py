"""The bar above an open analysis."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html

from cocluster.cluster.describe import Wording
from cocluster.decompose.cp.model import CPModel
from cocluster.export.catalogue import EXPORTS
from cocluster.figures.paper import Paper
from cocluster.figures.standing import has_failed, share_text, standing_of
from cocluster.prepare.settings import PART_NAMES
from cocluster.tensor import shape_text
from layouts import ids
from layouts.controls import (
    attributes,
    button,
    copy_button,
    elided,
    field,
    hint,
    image_buttons,
    menu,
    segments,
    stepper,
    typed,
    upload_button,
)
from layouts.shell import brand, theme_switch

MAX_TABS = 4


def layout() -> html.Header:
    """Return the bar without the parts that change."""
    history = [
        html.Button(
            sign, className="button icon", title=f"{name} ({keys})", **attributes(aria_label=name, data_history=step)
        )
        for sign, name, keys, step in (("↶", "Undo", "Ctrl+Z", -1), ("↷", "Redo", "Ctrl+Shift+Z", 1))
    ]
    share = html.Summary("Share", className="button", role="button")
    tools = [
        *history,
        upload_button("Open", "upload"),
        html.Details([share, html.Div(id=ids.LINKS)], className="popover"),
        html.Details(
            [html.Summary("Export", className="button", role="button"), html.Div(id=ids.EXPORTS)], className="popover"
        ),
        theme_switch(),
    ]
    navigation = [
        html.Nav(id=name, **attributes(aria_label=label))
        for name, label in ((ids.LAYERS, "Layers"), (ids.SCREENS, "Screens"))
    ]
    return html.Header(
        [brand(), html.Div(id=ids.TITLE, className="title"), *navigation, html.Div(tools, className="tools")],
        className="bar",
    )


def title(name: str, names: Sequence[str], shape: tuple[int, ...], part: str | None) -> list[Any]:
    """Return the data set's name and shape, and which `part` of a robust PCA is analysed, if only one is."""
    size = [shape_text(shape), f"  ·  {' × '.join(names)}"]
    tag: list[Any] = [html.Mark(f"{PART_NAMES[part].capitalize()} only", title="Of a robust PCA"), " "] if part else []
    return [html.H1(elided(name), title=name), html.Span([*tag, *map(html.Span, size)], title="".join(size))]


def layer_tabs(model: CPModel, chosen: int, wording: Wording) -> html.Div:
    """Return a tab for each layer, or a menu if there are many, with its share of the variance unless it failed."""
    shares = ["failed" if has_failed(model, n) else share_text(model, n) for n in range(model.n_layers)]
    hints = [f"{wording.layer(model, n)}.\n{_layer_hint(model, n)}" for n in range(model.n_layers)]
    if len(shares) > MAX_TABS:
        entries = {n: f"Layer {n + 1} of {len(shares)}: {share}" for n, share in enumerate(shares)}
        choice = field("Layer", menu(entries, chosen, ["layer"], searchable=False), hints[chosen], "unlabelled")
        return stepper(choice, "layer", chosen, len(shares) - 1, ["layer"])
    tabs = {
        n: [f"Layer {n + 1} ", html.Span(share, className="share" + " failed" * has_failed(model, n))]
        for n, share in enumerate(shares)
    }
    return segments("Layer", tabs, chosen, ["layer"], hints)


def _layer_hint(model: CPModel, layer: int) -> str:
    words = f"A layer is one pattern of the fit. Up to this one, they explain {model.cpv[layer]:.2%} of the variance."
    return f"Layer {layer + 1}: {standing}. {words}" if (standing := standing_of(model, layer)) else words


def screen_tabs(screens: Mapping[str, Sequence[str]], chosen: str) -> html.Div:
    """Return a tab for each screen, given its label and hint."""
    names, hints = zip(*screens.values(), strict=True)
    return segments("Screen", dict(zip(screens, names, strict=True)), chosen, ["show_screen"], hints)


def links(found: Sequence[tuple[str, str, str]], is_current: bool, seen: Sequence[str]) -> list[Any]:
    """Return what a guest will have `seen`, the links by token, address and age, and a way to a new one if needed."""
    rows = [
        html.Div(
            [
                html.A(address, href=address, target="_blank", className="address"),
                html.Div(
                    [hint(words), copy_button("Copy link", address), button("Revoke", ["revoke", token])],
                    className="row",
                ),
            ]
        )
        for token, address, words in found
    ]
    another = [] if is_current else [button("Make a link to it as it is now", ["share"], "primary")]
    return [*map(hint, seen), *another, *rows]


def guests_view(names: Sequence[str], shape: tuple[int, ...], file: str, steps: Sequence[str]) -> list[str]:
    """Say what a link gives away of a tensor. An example has no `file`. A guest cannot undo the `steps`."""
    opening = "A link opens a snapshot. Others can explore, refit and export it without changing your analysis."
    if not file:
        return [opening, "They see the whole example, with your title, names, notes and gene sets."]
    size = " × ".join(f"{n:,} ({name})" for name, n in zip(names, shape, strict=True))
    return [
        opening,
        f"They see these {size} labels with their annotations and values, as read and as prepared, and any single "
        f"samples behind them; your title, names, notes and gene sets; and the file's name, {file}.",
        "They get neither your files nor any label that you left out."
        + f" They cannot undo: {'; '.join(steps)}." * bool(steps),
    ]


def exports(names: Sequence[str], figures: Sequence[str], paper: Paper) -> list[Any]:
    """Return the files, and the figures in view, that can be saved."""
    files = [
        html.Button(
            [html.Strong(export.label), hint(export.hint)], className="button file", **attributes(data_export=name)
        )
        for name, export in EXPORTS.items()
        if name in names
    ]
    images = [html.Div([html.Span(name), *image_buttons(name, data_figure=name)], className="row") for name in figures]
    ends = paper.colour_range and "{:g} to {:g}".format(*paper.colour_range)
    settings = [
        field("Width (mm)", typed(f"{paper.width_mm:g}", ["paper", "width_mm"]), "A column is about 85, a page 180."),
        field("Font size (pt)", typed(f"{paper.font_size:g}", ["paper", "font_size"]), "The size of the labels."),
        field("Colour range", typed(ends, ["paper", "colour_range"], "automatic"), "Such as -2 to 2, or just 2."),
    ]
    return [
        html.Div(files, className="files"),
        html.H2("Figures"),
        html.Div(settings, className="paper"),
        html.Div(images, className="images"),
    ]
