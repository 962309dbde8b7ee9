import base64
import json
import subprocess
import sys

import numpy as np
import plotly.graph_objects as go
import plotly.io as pio
import pytest

import cocluster
from cocluster import InputError
from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.fitted import FittedTensor
from cocluster.analysis.settings import Analysis, Recipe


@pytest.fixture(scope="module")
def covid():
    x = cocluster.load_example("covid")
    model = cocluster.sparse_cp(x)
    return x, model, cocluster.find_coclusters(x, model)


def traces(figure):
    return json.loads(go.Figure(figure).to_json())["data"]


@pytest.mark.parametrize("name", ["covid", "il2"])
@pytest.mark.parametrize("lines", [{}, {"method": "sign"}, {"linkage": "average", "score": "msq"}])
def test_plots_are_the_dashboards(name, lines):
    x = cocluster.load_example(name)
    model = cocluster.sparse_cp(x)
    result = cocluster.find_coclusters(x, model, layer=1, **lines)
    analysis = Analysis.start(Recipe(data=name), **lines).with_view(layer=1)
    for show in ("coclusters", "data"):
        findings = LayerFindings(FittedTensor(x, model), analysis.with_view(show=show))
        assert traces(result.plot(x, show)) == traces(findings.heatmap())
    for step in ("filter", "merge"):
        assert traces(result.plot(show=step)) == traces(findings.curve(f"{result.score}_{step}").figure(line=True))


def test_coclusters_are_drawn_without_the_tensor(covid):
    x, _, result = covid
    assert isinstance(result.plot(), go.Figure)
    assert traces(result.plot()) == traces(result.plot(x.drop_vars("status")))


@pytest.mark.parametrize("shape", [(30, 20), (12, 8, 5), (4, 4, 3, 3, 2, 2)])
@pytest.mark.parametrize("signal", [0, 8])
def test_bare_arrays_and_empty_layers(shape, signal):
    x = np.random.default_rng(0).normal(size=shape)
    x[:3, :2] += signal
    model = cocluster.sparse_cp(x, n_layers=2, noise="equal")  # some of these are too small to test against chance
    result = cocluster.find_coclusters(x, model)
    assert bool(result.coclusters) == bool(signal)
    assert "Layer 2: empty" in repr(model)
    assert f": {len(result.coclusters)} co-cluster" in repr(result)
    figures = [model.plot(), result.plot(), *(result.plot(x, show) for show in ("data", "filter", "merge"))]
    assert all(figure.layout.title.text for figure in figures)


def test_a_profile_holds_the_members_means(covid):
    x, _, result = covid
    first = result.coclusters[0]
    means = x.values[first.indices[0]][:, first.indices[1]].mean(axis=(0, 1))
    np.testing.assert_allclose(sorted(first.plot(x).data[2].y), sorted(means))


def test_models_draw_their_own_numbers(covid):
    x, model, _ = covid
    np.testing.assert_allclose(np.cumsum(model.plot().data[0].y), model.cpv)
    tucker = cocluster.tucker(x, (3, 2, 2))
    np.testing.assert_allclose(tucker.plot(show="core").data[0].z, tucker.core.reshape(3, 4))
    assert tucker.plot(show="variance").data[0].y[-1] == pytest.approx(tucker.explained)
    assert set(tucker.plot(x).data[-1].text) == set(x["antigen"].values)
    assert set(tucker.plot().data[-1].text) == set(x["antigen"].values)


def test_a_correspondence_map_opens_past_the_margins():
    result = cocluster.correspondence_analysis(cocluster.load_example("health"))
    across = np.frombuffer(base64.b64decode(traces(result.plot())[0]["x"]["bdata"]), "<f4")
    np.testing.assert_allclose(sorted(across), sorted(result.coordinates[1][:, 1]), rtol=1e-6)
    assert result.plot(axes=(0, 2)).layout.yaxis.title.text == f"Axis 3 ({result.shares[1][2]:.1%})"
    assert len(result.plot("inertias").data) == 3
    assert "total 6,371" in repr(result)


def test_robust_pca_leads_with_the_planted_outlier():
    x = np.ones((30, 20, 3))
    x[6, 4, 1] = 50
    model = cocluster.robust_pca(x)
    assert "Largest sparse part: 7," in repr(model)
    assert all(model.plot(show).layout.yaxis.ticktext[0] == "7" for show in ("sparse", "low_rank", "data"))


def test_summaries_are_short(covid):
    x, model, result = covid
    for summary in map(repr, [model, result, result.coclusters[0], cocluster.tucker(x, 2)]):
        assert len(summary.splitlines()) < 10
        assert "array" not in summary
    assert f"{model.cpv[-1]:.1%} explained" in repr(model)


def test_bad_requests_name_the_cause(covid):
    x, _, result = covid
    with pytest.raises(InputError, match="The plots are: coclusters, data"):
        result.plot(show="tree")
    with pytest.raises(InputError, match="give the tensor"):
        result.plot(show="data")
    with pytest.raises(InputError, match="this one is 5 × 6 × 11"):
        result.plot(x[:5])
    with pytest.raises(InputError, match="count from 0 to 1"):
        cocluster.tucker(x, 2).plot(axes=(0, 2))


def test_no_cloud_button(covid, monkeypatch):
    figure = covid[2].plot().update_layout(width=500)
    monkeypatch.setattr(pio.renderers, "default", "plotly_mimetype")
    assert figure._repr_mimebundle_()["application/vnd.plotly.v1+json"]["config"]["showSendToCloud"] is False
    assert '"showSendToCloud": false' in figure.to_html(include_plotlyjs=False)


def test_plotly_waits_for_the_first_plot():
    code = """
import sys, cocluster
x = cocluster.load_example("constant")
repr(cocluster.find_coclusters(x, cocluster.sparse_cp(x)))
assert "plotly" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_heatmap_says_which_slices_it_holds_and_pages_reach_them_all():
    x = np.random.default_rng(0).normal(5, 1, size=(15, 14, 13, 6))
    result = cocluster.find_coclusters(x, cocluster.sparse_cp(x, n_layers=1))
    first, last = result.plot().layout, result.plot(x, "data", page=(1, 1)).layout
    assert first.annotations[0].text == "<b>Slices 1–12 of 13 across, and 1–4 of 6 down</b>"
    assert last.annotations[0].text == "<b>Slices 13 of 13 across, and 5–6 of 6 down</b>"
    assert sorted(map(int, first.xaxis3.ticktext + last.xaxis3.ticktext)) == list(range(1, 14))
    assert sorted(map(int, first.yaxis3.ticktext + last.yaxis3.ticktext)) == list(range(1, 7))
    assert "13 of 13 across, and 1–4" in result.plot(page=1).layout.annotations[0].text
    for page in (2, -1, (0, 2), (0, 0, 0), "next"):
        with pytest.raises(InputError, match="to 1 across and 1 down"):
            result.plot(page=page)


def test_a_whole_heatmap_speaks_of_no_pages(covid):
    assert not any("Slices" in note.text for note in covid[2].plot().layout.annotations)


def test_sets_are_plotted_by_name(covid):
    x = covid[0]
    sets = {"IgG": ["IgG1", "IgG2", "IgG3"], "IgA": ["IgA1", "IgA2"], "FcR": ["FcR2A", "FcR2B", "FcR3A"]}
    model = cocluster.tucker(x, 2, gene_sets=sets, guide="silenced")
    figure = model.plot(x, axes=("IgA", "IgG"))
    assert (figure.layout.xaxis.title.text, figure.layout.yaxis.title.text) == ("IgA", "IgG")
    assert traces(figure) == traces(model.plot(x, axes=(model.sets.index("IgA"), model.sets.index("IgG"))))
    with pytest.raises(InputError, match=r"no axis 'FcRs'.*such as FcR"):
        model.plot(axes=("FcRs", "IgG"))
