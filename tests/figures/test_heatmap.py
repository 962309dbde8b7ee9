import base64
import warnings

import numpy as np
import plotly.graph_objects as go
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cocluster
from cocluster.analysis.findings import THRESHOLDS, LayerFindings
from cocluster.analysis.fitted import FittedTensor
from cocluster.analysis.settings import Analysis, Recipe
from cocluster.figures.pooling import pooled_labels, pooled_layer, pooled_values
from cocluster.tensor import labelled

START = Analysis.start(Recipe(data="test"))
LABELS = Analysis.start(Recipe(data="test"), detail="grid").with_view(show="coclusters")


@pytest.fixture(scope="module")
def covid():
    x = cocluster.load_example("covid")
    return FittedTensor(x, cocluster.sparse_cp(x))


def random_fit(shape, rng):
    factors = tuple(rng.normal(size=(n, 3)) * (rng.random((n, 3)) < 0.8) for n in shape)
    values = np.where(rng.random(shape) < 0.2, np.nan, rng.normal(size=shape))
    return FittedTensor(labelled(values), cocluster.CPModel(np.array([3.0, 2, 1]), factors, np.ones(3), 0.1))


def cells_of(strip, panel, bin_):
    return {strip.mode: strip.sorted.order[strip.bins[bin_] : strip.bins[bin_ + 1]]} | {
        mode: [index] for mode, index in zip(strip.panel_modes, strip.panels[panel], strict=True)
    }


@given(st.sampled_from([(600, 7), (9, 300, 14), (70, 5, 3, 6), (4, 3, 2, 3, 2, 2)]), st.integers(0, 99), st.booleans())
def test_bins_hold_what_their_cells_hold(shape, seed, pooled):
    rng = np.random.default_rng(seed)
    fitted = random_fit(shape, rng)
    view = {"modes": rng.permutation(len(shape)).tolist(), "page_across": seed % 2, "page_down": seed % 3}
    findings = LayerFindings(fitted, START.with_view(show="data" if pooled else "coclusters", **view))
    (rows, columns), x, model = findings.slices.strips, fitted.x.values, fitted.model
    layer = cocluster.CPModel(model.weights * [1, 0, 0], model.factors, model.cpv, 0).to_cp_tensor().to_tensor()
    pairs = [
        (pooled_values(x, rows, columns), x),
        (pooled_values(x, rows, columns, model), x - model.to_cp_tensor().to_tensor()),
        (pooled_layer(model, 0, rows, columns), layer),
        (pooled_labels(findings.result, rows, columns), np.where(layer == 0, -1, findings.result.labels())),
    ]
    for down, row, across, column in rng.integers(0, pairs[0][0].shape, (10, 4)):
        cells = cells_of(rows, down, row) | cells_of(columns, across, column)
        box = np.ix_(*(cells[mode] for mode in range(x.ndim)))
        for binned, whole in pairs:
            with warnings.catch_warnings(action="ignore"):
                np.testing.assert_allclose(binned[down, row, across, column], np.nanmean(whole[box]), atol=1e-9)


@pytest.mark.parametrize("show", ["coclusters", "data", "layer", "residual"])
def test_figures_are_valid_plotly(covid, show):
    findings = LayerFindings(covid, START.with_view(show=show))
    heatmap = findings.heatmap()
    for figure in (heatmap, findings.dendrogram(0, True), *(findings.curve(name).figure(True) for name in THRESHOLDS)):
        assert go.Figure(figure).data
    trace = heatmap["data"][0]
    assert len(base64.b64decode(trace["z"]["bdata"])) == 4 * (len(trace["x"]) - 1) * (len(trace["y"]) - 1)
    assert show == "coclusters" or trace["zmin"] == -trace["zmax"]


def test_a_tiny_cluster_stays_visible():
    loadings = np.r_[100.0, np.ones(5000), np.zeros(12000)]
    model = cocluster.CPModel(np.ones(3), (np.tile(loadings[:, None], 3), np.ones((4, 3))), np.ones(3), 0.001)
    rows, _ = LayerFindings(FittedTensor(labelled(np.outer(loadings, np.ones(4))), model), LABELS).slices.strips
    assert rows.n_bins == 3
    assert np.diff(rows.edges).min() > 0.025


def test_zooming_in_reaches_single_cells(covid):
    whole = LayerFindings(covid, LABELS).slices.strips[0].sorted
    low, high = whole.edges[[200, 230]]
    rows, _ = LayerFindings(covid, LABELS.with_view(y_range=(low, high))).slices.strips
    in_view = (rows.centres > low) & (rows.centres < high)
    assert in_view.sum() > 10
    assert (np.diff(rows.bins)[in_view] == 1).all()


def test_a_cocluster_keeps_its_colour_while_lines_move(covid):
    analysis, last, n_compared = LABELS, {}, 0
    moves = [{"msr_merge": t} for t in np.geomspace(0.2, 1, 9)] + [{"msr_filter": t} for t in (1, 0.6, 0.3)]
    for move in [*moves, {"msr_merge": None}, {"n_clusters": (5, "auto", "auto")}]:
        findings = LayerFindings(covid, analysis := analysis.with_lines(**move))
        analysis = analysis.with_layer(anchors=findings.anchors)
        members = [tuple(indices.tobytes() for indices in c.indices) for c in findings.result.coclusters]
        now = dict(zip(members, findings.colours, strict=True))
        assert all(now[same] == last[same] for same in now.keys() & last.keys())
        n_compared += len(now.keys() & last.keys())
        last = now
    assert n_compared > 50


@pytest.mark.parametrize(("shape", "n_gross"), [((6, 5, 2), 1), ((10, 10, 4), 3), ((2000, 30, 4), 150)])
@pytest.mark.parametrize("show", ["data", "residual"])
def test_the_colour_range_does_not_follow_gross_cells(shape, n_gross, show):
    rng = np.random.default_rng(0)
    fitted = random_fit(shape, rng)
    spoilt = fitted.x.copy()
    spoilt.values.flat[rng.choice(spoilt.size, n_gross, replace=False)] = rng.choice([-99999, 2147483647], n_gross)
    clean, found = (
        LayerFindings(FittedTensor(x, fitted.model), START.with_view(show=show)).heatmap()["data"][0]["zmax"]
        for x in (fitted.x, spoilt)
    )
    assert found == pytest.approx(clean, rel=0.2)
