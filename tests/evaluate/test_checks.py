import json

import numpy as np
import plotly.graph_objects as go
import pytest
import xarray as xr
from plotly.io.json import to_json_plotly

import cocluster
from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.fitted import FittedTensor
from cocluster.analysis.settings import Analysis, Recipe
from cocluster.evaluate.settings import StabilitySettings
from cocluster.evaluate.stability import study
from cocluster.figures import checks
from layouts.checks import diagnostics, stability_panel

SETTINGS = StabilitySettings(snr=(2, 4), repeats=1)


def analysed(size):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 8, 3)) + 5 * rng.normal(size=(3000, 1, 1))
    values[7] = rng.normal(0, 20, (8, 3))
    values[7] -= values[7].mean()
    coords = {"a": [f"<b>{n}" for n in range(3000)], "<b>k": ("a", ["<b>u", "v"] * 1500), "age": ("b", np.arange(8))}
    x = xr.DataArray(size * values, coords, ("a", "b", "c")).assign_coords(b=list("stuvwxyz"), c=list("pqr"))
    recipe = Recipe.of(data="test", fit={"n_layers": 1})
    findings = LayerFindings(FittedTensor(x, cocluster.sparse_cp(x, 1)), Analysis.start(recipe))
    return findings, study(x, findings.fitted.model, recipe.fit, [findings.lines], SETTINGS)


@pytest.fixture(scope="module")
def example():
    return analysed(1)


def test_figures_are_valid_small_and_keep_labels_as_text(example):
    findings, result = example
    fitted = findings.fitted
    figures = [checks.cpv_figure(fitted.model), checks.stability_figure(result)]
    figures += [
        checks.association_figure(fitted.x, fitted.model, 0, *which)
        for which in ((0, "<b>k"), (1, "age"), (0, "<b>no"))
    ]
    figures += [*map(checks.slice_fit_figure, fitted.squares, fitted.labels)]
    figures += map(checks.quality_figure, findings.trees, findings.n_clusters)
    for figure in figures:
        go.Figure(figure)
        text = json.dumps(figure, allow_nan=False)
        assert "<b>" not in text
        assert len(text) < 100_000


def test_the_worst_slice_is_named_and_the_cut_is_marked(example):
    findings, _ = example
    figure = checks.slice_fit_figure(findings.fitted.squares[0], findings.fitted.labels[0])
    assert figure["layout"]["annotations"][0]["text"].startswith("&lt;b&gt;7: ")
    moved = LayerFindings(findings.fitted, findings.analysis.with_lines(n_clusters=(20, 1, 1)))
    figure = checks.quality_figure(moved.trees[0], moved.n_clusters[0])
    assert figure["layout"]["shapes"][0]["x0"] == 20


def test_recurrence_is_shown_only_for_the_lines_that_were_studied(example):
    findings, result = example
    moved = LayerFindings(findings.fitted, findings.analysis.with_lines(n_clusters=(2, 1, 1)))
    shown = [
        "recurrence-table" in to_json_plotly(stability_panel(f, SETTINGS, result))
        for f in (findings, LayerFindings(findings.fitted, findings.analysis.with_lines(score="msq")), moved)
    ]
    assert shown == [True, True, False]


def test_an_empty_fit_is_explained():
    findings, result = analysed(0)
    page = to_json_plotly([*diagnostics(findings), *stability_panel(findings, SETTINGS, result)])
    assert "Every slice is zero" in page
    assert "This layer has no co-clusters" in page
