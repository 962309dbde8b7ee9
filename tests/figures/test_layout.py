"""What the heatmap says, read back from the figure and compared with the co-clusters' own cells."""

import re

import numpy as np
import pytest
import xarray as xr

import cocluster
from cocluster import InputError
from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.fitted import FittedTensor
from cocluster.analysis.inspector import Inspector
from cocluster.analysis.settings import Analysis, Recipe
from cocluster.export.figures import cocluster_figures, figures
from cocluster.figures.paper import Paper

DAYS = ["Day8", "Day0", "Day12", "Day4", "Day16"]
IN_ORDER = ["Day0", "Day4", "Day8", "Day12", "Day16"]


def findings_of(factors, coords, lines=None, **view):
    values = np.einsum(*(part for mode, vector in enumerate(factors) for part in (vector, [mode])))
    x = xr.DataArray(values, coords, list(coords)[: len(factors)])
    model = cocluster.CPModel(np.ones(1), tuple(np.array(v, float)[:, None] for v in factors), np.ones(1), 0.001)
    analysis = Analysis.start(Recipe(data="test"), **lines or {}).with_n_layers(1).with_view(**view)
    return LayerFindings(FittedTensor(x, model), analysis)


def course(**view):
    """Forty of 3,000 genes answer on days 0, 8 and 16, which are no neighbours."""
    genes = np.r_[np.zeros(2960), np.linspace(5, 5.5, 40)]
    coords = {"gene": [f"g{n}" for n in range(3000)], "time": DAYS, "mouse": list("abcd")}
    coords["diet"] = ("mouse", ["fat", "lean", "fat", "lean"])
    factors = (genes, np.array([1.0, 1, 0, 0, 1]), np.array([1.0, 1.2, 1.1, 1.3]))
    return findings_of(factors, coords, {"n_clusters": (1, 1, 1)}, **view)


def test_it_opens_on_the_data_with_room_and_names_for_the_leading_members():
    figure = course().heatmap()
    assert figure["data"][0]["colorbar"]["title"]["text"] == "Data"
    *named, more, others = figure["layout"]["yaxis2"]["ticktext"]
    assert len(named) >= 12
    assert named == [f"g{2999 - n}" for n in range(len(named))]
    assert (more, others) == (f"{40 - len(named)} more", "2,960 others")
    assert figure["layout"]["yaxis2"]["tickvals"][-1] > 0.9


def test_one_towering_member_leaves_its_room_to_the_faint_ones_and_not_to_the_zeros():
    genes = np.r_[50, np.ones(150), np.zeros(150)]
    findings = findings_of((genes, np.ones(3)), {"gene": np.arange(301), "drug": list("abc")}, {"n_clusters": (2, 1)})
    rows = findings.slices.strips[0].banded()
    top, faint, zeros = np.diff(rows.edges)
    assert top < 0.2 and faint > 0.6 and zeros < 0.15


def test_a_stored_view_of_version_1_keeps_the_labels():
    old = {"version": 1, "recipe": {"data": "covid"}, "layers": [{}]}
    assert Analysis.of(**old).view.show == "coclusters"
    assert Analysis.of(**old, view={"show": "residual"}).view.show == "residual"


@pytest.mark.parametrize(("modes", "axis"), [((1, 0, 2), "yaxis2"), ((0, 1, 2), "xaxis2"), ((0, 2, 1), "xaxis3")])
def test_time_keeps_its_order(modes, axis):
    findings = course(modes=modes)
    assert findings.heatmap()["layout"][axis]["ticktext"][:5] == IN_ORDER
    assert Inspector(findings, 1).values()[0]["layout"][axis]["ticktext"][:3] == ["Day0", "Day8", "Day16"]
    assert findings.result.plot(findings.fitted.x).layout.xaxis2.ticktext[:5] == tuple(IN_ORDER)


def test_each_piece_of_a_scattered_cocluster_is_outlined_and_numbered():
    findings = course()
    figure, (rows, columns), labels = findings.heatmap(), findings.slices.strips, findings.result.labels()
    path = figure["layout"]["shapes"][0]["path"]
    uprights = np.array(re.findall(r"M([\d.]+),([\d.]+)V([\d.]+)", path), float)

    def label_at(x, y):
        cell = rows.indices_at(y) | columns.indices_at(x)
        return labels[cell[0], cell[1], cell[2]]

    for x in columns.places(np.arange(5)):
        for y in (0.01, 0.5, 0.99):
            crossed = (uprights[:, 0] < x) & (uprights[:, 1] < y) & (y < uprights[:, 2])
            assert crossed.sum() % 2 == label_at(x, y)
    badges = figure["layout"]["shapes"][1:]
    assert [(label_at(one["xanchor"], one["yanchor"]), one["label"]["text"]) for one in badges] == [(1, "1")] * 12


def test_a_long_ordered_mode_of_many_runs_stays_small_and_is_exact_when_zoomed():
    signs = np.random.default_rng(0).choice([-1.0, 1], 9000)
    coords = {"time": np.arange(9000), "site": list("abc")}
    lines = {"msr_merge": None, "msq_merge": None, "detail": "grid"}
    assert findings_of((signs, np.ones(3)), coords, lines).slices.strips[0].n_bins < 500
    rows = findings_of((signs, np.ones(3)), coords, lines, y_range=(0.5, 0.51)).slices.strips[0].banded()
    assert set(np.flatnonzero(np.diff(signs[4500:4590])) + 4501) <= set(rows.bins)


def test_a_course_is_a_curve_for_each_group():
    findings = course(course_by="diet")
    curves = [trace for trace in Inspector(findings, 1).profiles()[0]["data"] if trace["type"] == "scatter"]
    expected = findings.fitted.x[2960:].sel(time=IN_ORDER).groupby("diet").mean(["gene", "mouse"])
    assert [curve["name"] for curve in curves] == ["fat (2)", "lean (2)"]
    np.testing.assert_allclose([curve["y"] for curve in curves], expected.transpose("diet", "time"))


def test_on_paper_all_slices_and_members_are_there():
    coords = {name: [f"{name}{n}" for n in range(size)] for name, size in zip("abcd", (40, 20, 15, 6), strict=True)}
    findings = findings_of([np.ones(len(labels)) for labels in coords.values()], coords, page_across=1)
    for draw in (figures(findings)["heatmap"], cocluster_figures(findings)["cocluster-1-data"]):
        layout = draw()["layout"]
        assert (layout["xaxis3"]["ticktext"], layout["yaxis3"]["ticktext"]) == (coords["c"], coords["d"])
    named = cocluster_figures(course())["cocluster-1-data"]()["layout"]["yaxis2"]["ticktext"]
    assert named == [f"g{2999 - n}" for n in range(40)]


@pytest.mark.parametrize(("given", "ends"), [((2,), (-2, 2)), ((-1, 3), (-1, 3)), ((0, 4), (0, 4)), ((-4, 0), (-4, 0))])
def test_a_colour_range_is_white_at_zero(given, ends):
    trace = course(paper={"colour_range": given}).heatmap()["data"][0]
    white = next(at for at, colour in trace["colorscale"] if colour == "#f7f7f7")
    assert (trace["zmin"], trace["zmax"]) == ends
    assert ends[0] + white * (ends[1] - ends[0]) == pytest.approx(0)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"colour_range": (2, 1)}, "lower to a higher"),
        ({"colour_range": (1, 2, 3)}, "two numbers"),
        ({"width_mm": 50, "font_size": 12}, "leave no room"),
    ],
)
def test_bad_paper_is_refused(given, words):
    with pytest.raises(InputError, match=words):
        Paper.of(**given)


@pytest.mark.parametrize(
    ("shape", "modes"), [((40, 16, 16), (1, 2, 0)), ((40, 16, 15), (0, 1, 2)), ((5, 5, 40), (2, 0, 1))]
)
def test_a_stack_of_square_matrices_is_drawn_as_one(shape, modes):
    coords = {name: [f"{name}{i}x" for i in range(n)] for name, n in zip("abc", shape, strict=True)}
    assert findings_of([np.arange(1.0, n + 1) for n in shape], coords).slices.modes == modes
