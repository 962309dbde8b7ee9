"""The Checks screen: how well the model fits, how clear the cuts are, and what survives added noise."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd
from dash import html

from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.fitted import FittedTensor
from cocluster.analysis.studies.recurrence import MOVED, recurrence
from cocluster.evaluate.settings import StabilitySettings
from cocluster.evaluate.stability import StabilityResult
from cocluster.figures import checks, style
from cocluster.figures.noise import LearntNoise, number_text
from cocluster.tensor import shape_text
from layouts import ids, lines
from layouts.controls import field, hint, submit, typed
from layouts.tables import grid

_SHARE = {
    "type": "rightAligned",
    "minWidth": 68,
    "cellClass": ["often", "ag-right-aligned-cell"],
    "cellStyle": {"function": "({'--share': 100 * params.value + '%'})"},
    "valueFormatter": {"function": "d3.format('.0%')(params.value)"},
}


def layout() -> list[html.Main]:
    """Return the screen without the parts that change."""
    right = html.Div([html.Div(id=ids.STABILITY), html.Div(id=ids.NOISE)])
    return [html.Main([html.Div(id=ids.DIAGNOSTICS), right], className="checks")]


def diagnostics(findings: LayerFindings) -> list[html.Section]:
    """Return the panels that need no refit."""
    fitted = findings.fitted
    modes, is_cut = list(enumerate(fitted.names)), findings.lines.method == "hierarchical"
    return [
        _panel(
            "Variance explained",
            "CPV, the cumulative proportion of variance: the share of the data that the layers so far account for.",
            [_plot("cpv", checks.cpv_figure(fitted.model), "Variance explained")],
        ),
        _panel(
            "Fit of each slice",
            "A slice is all the cells of one label. A good total (dotted) can hide a bad one; the worst are named.",
            [
                _plot(
                    f"slice-fit-{n}",
                    checks.slice_fit_figure(fitted.squares[n], fitted.labels[n]),
                    "Fit of each slice",
                    name,
                )
                for n, name in modes
            ],
        ),
        _panel(
            f"Number of clusters in layer {findings.layer + 1}",
            "Higher is clearer. Silhouette: how much nearer a loading is to its own cluster than to the next. "
            "Dunn index: the narrowest gap over the widest cluster.",
            [
                _plot(
                    f"quality-{n}",
                    checks.quality_figure(findings.trees[n], findings.n_clusters[n], is_cut),
                    "Number of clusters",
                    name,
                )
                for n, name in modes
            ],
        ),
    ]


def noise_panels(fitted: FittedTensor) -> list[html.Section]:
    """Return what the fit has learnt of the noise, if it did."""
    if (noise := LearntNoise.of(fitted.x, fitted.model, fitted.labels)) is None:
        return []
    drawn = enumerate(noise.figures())
    plots = [lines.savable(f"check-noise-{n}", figure, title, html.H3(title), 200) for n, (title, figure) in drawn]
    gross = [_frame("gross-cells", noise.gross())] if noise.scales.n_gross else []
    return [
        _panel("Noise", noise.words, [*plots, _frame("noisiest-samples", noise.noisiest())]),
        _panel("Gross cells", noise.gross_words, gross),
    ]


def _frame(name: str, table: pd.DataFrame) -> html.Div:
    """Return a table of a label and some numbers a row."""
    rows = [
        [html.Td(label, title=label), *(html.Td(number_text(value)) for value in values)]
        for label, *values in table.itertuples(index=False)
    ]
    return _table(name, [*table.columns], rows)


def stability_panel(
    findings: LayerFindings, settings: StabilitySettings, study: StabilityResult | None
) -> list[html.Section]:
    """Return the study's settings and button and, once it has run, its results."""
    ratios = typed(", ".join(f"{snr:g}" for snr in settings.snr), ["stability_setting", "snr"])
    form = [
        field("Signal-to-noise ratios", ratios, "Up to ten, separated by commas."),
        field("Repeats", typed(settings.repeats, ["stability_setting", "repeats"]), "The refits at each ratio."),
        submit("Run the stability study", ["run_stability"]),
    ]
    words = (
        f"Adds noise, refits {style.counted(len(set(settings.snr)) * settings.repeats, 'time')}, and looks for the "
        "same co-clusters. At a signal-to-noise ratio (SNR) of 1, the noise is as large as the data. "
        "This measures sensitivity, not truth: a pattern in the data's own noise comes back too."
    )
    head = _panel("Stability", words, [html.Div(form, className="study-form")])
    return [head] if study is None else [head, _agreement(study), _recurrence(findings, study)]


def _agreement(study: StabilityResult) -> html.Section:
    rows = [
        [html.Td(cell) for cell in (layer, f"{snr:g}", _ari(msr), _ari(msq), f"{cpv:.1%}")]
        for layer, snr, msr, msq, cpv in study.table.itertuples(index=False)
    ]
    table = _table("stability-table", ["Layer", "SNR", "ARI, MSR", "ARI, MSQ", "CPV"], rows)
    words = "ARI, the adjusted Rand index: 1 if a refit gives the same co-clusters, 0 if they agree only by chance. "
    words += f"Means of {style.counted(study.settings.repeats, 'repeat')}."
    if study.n_unconverged:
        words += f" {style.counted(study.n_unconverged, 'refit')} stopped at the iteration limit."
    title = "Agreement with the refits"
    return _panel(title, words, [_plot("stability", checks.stability_figure(study), title, height=330), table])


def _recurrence(findings: LayerFindings, study: StabilityResult) -> html.Section:
    title = f"How often each co-cluster comes back: layer {findings.layer + 1}, {findings.score.upper()}"
    if (shares := recurrence(findings, study)) is None:
        return _panel(title, f"{MOVED} Run it again.", [])
    if shares.empty:
        return _panel(title, "This layer has no co-clusters.", [])
    columns = [
        {
            "field": "number",
            "headerName": "#",
            "minWidth": 52,
            "maxWidth": 52,
            "cellStyle": {"function": "swatch(params)"},
        },
        {"field": "name", "hide": not any(findings.names)},
        {"field": "size", "minWidth": 112, "valueFormatter": {"function": "params.data.shape"}},
        *({"field": f"c{n}", "headerName": f"SNR {snr:g}", **_SHARE} for n, snr in enumerate(shares.columns)),
    ]
    rows = [
        _described(findings, n) | {f"c{k}": share for k, share in enumerate(row)}
        for n, row in enumerate(shares.to_numpy().tolist())
    ]
    words = "The share of refits that find it again: over half of the cells in either version are in both."
    # A grid draws only the rows in view, and a layer can have thousands.
    size = {"height": min(330, 46 + 26 * len(rows))}
    table = html.Div(grid("recurrence-table", columnDefs=columns, rowData=rows), style=size)
    return _panel(title, words, [table])


def _described(findings: LayerFindings, n: int) -> dict[str, Any]:
    box, colour, name = findings.result.coclusters[n], findings.colours[n], findings.names[n]
    # The grid keeps the style of a row whose id stays the same.
    swatch = {"id": f"{n}{colour}", "number": n + 1, "colour": colour}
    return swatch | {"name": name.name if name else "", "size": box.size, "shape": shape_text(box.shape)}


def _ari(value: float) -> str:
    return "none" if math.isnan(value) else f"{value:.2f}"


def _panel(title: str, words: str, parts: list[Any]) -> html.Section:
    return html.Section([html.H2(title), hint(words), html.Div(parts, className="parts")], className="panel")


def _plot(name: str, figure: style.Figure, title: str, mode: str = "", height: int = 200) -> html.Div:
    heading = html.H3(mode) if mode else html.Span()
    return lines.savable(f"check-{name}", figure, f"{title}: {mode}" if mode else title, heading, height)


def _table(name: str, heads: Sequence[str], rows: list[list[html.Td]]) -> html.Div:
    head = html.Thead(html.Tr([html.Th(words, scope="col") for words in heads]))
    return html.Div(
        html.Table([head, html.Tbody([html.Tr(row) for row in rows])], id=name), className="numbers", tabIndex=0
    )
