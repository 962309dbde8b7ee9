"""The bar above an open analysis."""

from collections.abc import Sequence
from typing import Any

from dash import html

from cocluster.decompose.model import CPModel
from cocluster.export.catalogue import EXPORTS
from cocluster.tensor import shape_text
from layouts import ids
from layouts.controls import attributes, button, copy_button, hint, segments, upload_button
from layouts.shell import brand

SCREENS = {
    "coclusters": ("Explore", "Drag the lines and inspect the co-clusters."),
    "compare": ("Compare", "MSR's and MSQ's co-clusters side by side."),
    "checks": ("Checks", "How well the fit and the co-clusters hold up."),
    "maps": ("Maps", "Tucker decomposition and correspondence analysis."),
    "robust": ("Robust PCA", "A low-rank part, and the outliers that stand apart from it."),
}


def layout() -> html.Header:
    """Return the bar without the parts that change."""
    history = [
        html.Button(
            sign, className="button icon", title=f"{name} ({keys})", **attributes(aria_label=name, data_history=step)
        )
        for sign, name, keys, step in (("↶", "Undo", "Ctrl+Z", -1), ("↷", "Redo", "Ctrl+Shift+Z", 1))
    ]
    share = html.Summary("Share", className="button", role="button", **attributes(data_action='["share"]'))
    tools = [
        *history,
        upload_button("Open", "upload"),
        html.Details([share, html.Div(id=ids.LINKS)], className="popover"),
        html.Details(
            [html.Summary("Export", className="button", role="button"), html.Div(id=ids.EXPORTS)], className="popover"
        ),
    ]
    navigation = [
        html.Nav(id=name, **attributes(aria_label=label))
        for name, label in ((ids.LAYERS, "Layers"), (ids.SCREENS, "Screens"))
    ]
    return html.Header(
        [brand(), html.Div(id=ids.TITLE, className="title"), *navigation, html.Div(tools, className="tools")],
        className="bar",
    )


def title(name: str, names: Sequence[str], shape: tuple[int, ...]) -> list[Any]:
    """Return the data set's name and shape."""
    size = f"{shape_text(shape)}  ·  {' × '.join(names)}"
    return [html.H1(name, title=name), html.Span(size, title=size)]


def layer_tabs(model: CPModel, chosen: int) -> html.Div:
    """Return a tab for each layer, with the share of the variance that it adds."""
    tabs, hints = {}, []
    for n, (total, before) in enumerate(zip(model.cpv, [0, *model.cpv], strict=False)):
        gain = 100 * (total - before)
        share = f"{'+' * bool(n)}{gain:.{0 if 9.5 <= gain < 99 else 2 if gain >= 99 else 1}f}%"
        tabs[n] = [f"Layer {n + 1} ", html.Span(share if model.weights[n] else "empty", className="share")]
        hints.append(f"A layer is one pattern of the fit. Up to this one, they explain {total:.2%} of the variance.")
    return segments("Layer", tabs, chosen, ["layer"], hints)


def screen_tabs(chosen: str) -> html.Div:
    """Return a tab for each screen."""
    names, hints = zip(*SCREENS.values(), strict=True)
    return segments("Screen", dict(zip(SCREENS, names, strict=True)), chosen, ["show_screen"], hints)


def links(found: Sequence[tuple[str, str, str]]) -> list[Any]:
    """Return the analysis's links, given the token, address and a description of each."""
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
    return [hint("A link opens a snapshot. Others can explore it without changing your analysis."), *rows]


def exports(figures: Sequence[str]) -> list[Any]:
    """Return the files, and the figures in view, that can be saved."""
    files = [
        html.Button(
            [html.Strong(export.label), hint(export.hint)], className="button file", **attributes(data_export=name)
        )
        for name, export in EXPORTS.items()
    ]
    images = [
        html.Div([html.Span(name), *(_image(name, kind) for kind in ("svg", "png"))], className="row")
        for name in figures
    ]
    return [html.Div(files, className="files"), html.H2("Figures"), html.Div(images, className="images")]


def _image(name: str, kind: str) -> html.Button:
    marks = attributes(data_figure=name, data_format=kind, aria_label=f"{name} as {kind.upper()}")
    return html.Button(kind.upper(), className="button", **marks)
