"""The Overview's figures, on models whose loadings are known."""

from dataclasses import replace

import numpy as np
import pytest
import scipy
import xarray as xr

import cocluster
from cocluster.figures.across_layers import annotation_grid, pair_figure
from cocluster.figures.mode_panels import NEGATIVE, POSITIVE, sample_groups
from cocluster.figures.overview import Overview
from cocluster.figures.tracks import tracks_of


def model_of(*factors):
    factors = tuple(f / np.linalg.norm(f, axis=0) for f in (np.array(f, float).reshape(len(f), -1) for f in factors))
    n = factors[0].shape[1]
    return cocluster.CPModel(np.ones(n), factors, np.linspace(0, 0.8, n + 1)[1:], 0.01)


def tensor_of(model, notes=None, **labels):
    return xr.DataArray(np.zeros(model.shape), labels | (notes or {}), list(labels))


def texts(figure):
    traces = figure["data"]
    return [one for t in traces if t["type"] == "scatter" and t["mode"] == "text" for one in t["text"]]


def bars(figure):
    traces = [t for t in figure["data"] if t["type"] == "bar"]
    return {
        hover[3:].split("</b>")[0]: (y, length, t["marker"]["color"])
        for t in traces
        for hover, y, length in zip(t["hovertext"], t["y"], t["x"], strict=True)
    }


GENES = [f"g{n}" for n in range(300)]


def test_a_long_mode_names_its_leaders_against_their_own_noise():
    genes = np.r_[9, 6, 3, -8, np.zeros(296)]
    model = model_of(genes, [2, -1])
    model = replace(model, errors=(np.r_[10.0, np.ones(299)][:, None], np.ones((2, 1))))
    drawn = bars(model.plot(tensor_of(model, gene=GENES, sex=["F", "M"]), show="layers"))
    assert drawn.keys() == {"g0", "g1", "g2", "g3", "F", "M"}
    assert sorted(["g0", "g1", "g2"], key=drawn.get) == ["g1", "g2", "g0"]
    assert (drawn["g0"][1] / drawn["g2"][1], drawn["F"][1] / drawn["M"][1]) == pytest.approx((3, -2))
    assert (drawn["g0"][2], drawn["g3"][2]) == (POSITIVE, NEGATIVE)


def test_an_ordered_mode_keeps_its_order_and_names_its_peaks():
    hours = np.random.default_rng(0).permutation(1000)
    model = model_of(np.exp(-(((hours - 200) / 30) ** 2)) + 0.9 * np.exp(-(((hours - 700) / 30) ** 2)), [1, 3, 2])
    x = tensor_of(model, hour=hours, day=["Day4", "Day8", "Day0"])
    words = texts(model.plot(x, show="layers"))
    assert [one for one in words if "peak" in one] == ["<b>peak at 200</b>", "<b>peak at 700</b>"]
    assert [one for one in words if one.startswith("Day") and len(one) == 4] == ["Day0", "Day4", "Day8"]


def test_samples_are_coloured_by_the_annotation_that_each_layer_follows():
    rng = np.random.default_rng(0)
    sick, age = np.arange(80) % 2, rng.uniform(20, 80, 80)
    loadings = np.c_[3 * sick, age / 10] + rng.normal(size=(80, 2))
    model = model_of(loadings, [[1, 2], [2, 1]])
    notes = {"status": ("patient", np.where(sick, "sick", "well")), "years": ("patient", age)}
    x = tensor_of(model, notes, patient=GENES[:80], side=["l", "r"])
    overview = Overview(x, model)
    assert [one.split(",")[0] for one in texts(overview.figure()) if one.startswith("<i>by")] == [
        "<i>by status",
        "<i>by years",
    ]
    assert overview.rows[0].matches[0].startswith("status: highest in sick")
    grid = annotation_grid(overview)
    shares = dict(zip(grid["layout"]["yaxis"]["ticktext"], grid["data"][0]["z"], strict=True))
    assert shares["years (patient)"][1] == pytest.approx(scipy.stats.spearmanr(age, loadings[:, 1])[0] ** 2)
    assert shares["status (patient)"][0] == pytest.approx(
        scipy.stats.kruskal(loadings[::2, 0], loadings[1::2, 0])[0] / 79
    )
    points = [t for t in pair_figure(overview, 0, (1, 0))["data"] if t["mode"] == "markers"]
    drawn = {label: place for t in points for label, *place in zip(t["hovertext"], t["x"], t["y"], strict=True)}
    np.testing.assert_allclose([drawn[label] for label in GENES[:80]], model.factors[0][:, ::-1], atol=1e-5)


@pytest.mark.parametrize("numbers", [[1, 2, 3], [1, 2, *[3] * 20], [*[1] * 20, 2, 3, np.nan], range(50)])
def test_each_known_number_falls_in_one_group_and_none_is_empty(numbers):
    numbers = np.array(numbers, float)
    members = [at for *_, at in sample_groups(numbers, np.ones(len(numbers)))]
    assert len(members) > 1
    assert all(map(len, members))
    assert np.concatenate(members).tolist() == np.flatnonzero(~np.isnan(numbers)).tolist()


@pytest.mark.parametrize("notes", [["well", "ill", "", "dead"], [3, 1, 2, np.nan], [1, 0], np.arange(40.0)[::-1]])
def test_an_annotation_has_the_same_groups_and_colours_as_its_track(notes):
    model = model_of(np.arange(40), [1, 2])
    x = tensor_of(model, {"note": ("patient", np.resize(notes, 40))}, patient=GENES[:40], side=["l", "r"])
    track, groups = tracks_of(x)["note"], sample_groups(Overview(x, model).annotations[0]["note"], np.arange(40))
    assert [group[:2] for group in groups] == list(zip(track.groups, track.colours, strict=True))
    assert [at.tolist() for *_, at in groups] == [np.flatnonzero(track.codes == n).tolist() for n in range(len(groups))]


def test_what_is_said_to_go_down_is_drawn_negative_and_the_product_stays():
    model = model_of([-1, -1.2], np.r_[5, -1, np.zeros(298)])
    overview = Overview(tensor_of(model, side=["left", "right"], gene=GENES), model)
    assert overview.rows[0].description == "g0: down throughout"
    drawn = bars(overview.figure())
    assert [drawn[name][2] for name in ("left", "right", "g0", "g1")] == [POSITIVE, POSITIVE, NEGATIVE, POSITIVE]
    assert "-0.981 (0.981 in the model" in overview.loadings(0, 1).hover(0)


def test_numbered_columns_stay_in_place_and_repeated_names_are_groups():
    model = model_of(np.arange(16), np.r_[np.ones(10), -np.ones(10)])
    kinds = ["Colon"] * 10 + ["Lung"] * 10
    names = [f"{kind} ({n})" for n, kind in enumerate(kinds)]
    x = tensor_of(model, {"tissue": ("column", kinds)}, age=[f"X{n}" for n in range(1, 17)], column=names)
    words = texts(model.plot(x, show="layers"))
    assert [one for one in words if one.startswith("X")] == ["X1", "X4", "X7", "X10", "X13", "X16"]
    assert {"Colon", "Lung"} <= set(words)


def test_a_layer_names_its_gene_set_and_labels_stay_text_and_distinct():
    model = model_of(np.r_[np.zeros(280), -np.ones(20)], [1, 2, 3])
    cells = ["<b>x", *(f"Thelper of the memory kind with IL2Ra {level}" for level in ("hi", "lo"))]
    sets = {"<i>LAST": GENES[-20:], "FIRST": GENES[:20]}
    words = texts(model.plot(tensor_of(model, gene=GENES, cell=cells), "layers", sets))
    assert any("&lt;i&gt;LAST: negative" in one for one in words)
    assert "&lt;b&gt;x" in words
    assert [one[-2:] for one in words if one.startswith("Thelper")] == ["hi", "lo"]


def test_each_mode_has_its_say_and_gene_sets_that_match_nothing_warn():
    model = model_of(np.arange(300), np.arange(30))
    notes = {"family": ("gene", np.repeat(["a", "b"], 150)), "birth": ("infant", np.repeat(["early", "late"], 15))}
    x = tensor_of(model, notes, gene=GENES, infant=np.arange(30))
    assert [match.split(":")[0] for match in Overview(x, model).rows[0].matches] == ["family", "birth"]
    with pytest.warns(UserWarning, match="Xist"):
        model.plot(x, "layers", {"sex": ["Xist", "Uty"]})


def test_plot_without_arguments_is_the_variance_and_the_others_need_the_tensor():
    model = model_of([1, 2], [1, 2])
    assert model.plot().layout.title.text == "Variance by layer"
    with pytest.raises(cocluster.InputError, match="give the tensor"):
        model.plot(show="layers")
    for show, words in (("layers", "No pattern"), ("annotations", "No annotation")):
        assert words in replace(model, weights=np.zeros(1)).plot(np.zeros((2, 2)), show).layout.annotations[0].text


def test_the_amino_acids_show_their_published_peaks(shared_data):
    x = cocluster.read_tensor(shared_data / "amino_acids" / "claus.mat", variable="X")
    words = texts(cocluster.sparse_cp(x, 3).plot(x, show="layers"))
    peaks = np.reshape([int(one[-7:-4]) for one in words if "peak at" in one], (3, 2))
    np.testing.assert_allclose(sorted(peaks.tolist()), [[286, 256], [305, 274], [358, 276]], atol=2)


@pytest.mark.parametrize("seed", range(25))
def test_whatever_the_modes_every_mark_lies_within_the_figure(seed):
    rng = np.random.default_rng(seed)
    names = rng.permutation(["gene", "sample", "time", "kind", "donor"])[: rng.integers(2, 6)].tolist()
    shape, n_layers = rng.choice([1, 2, 3, 9, 15, 45], len(names)), rng.integers(1, 5)
    factors = [
        rng.normal(rng.choice([-3, 0, 3]), size=(n, n_layers)) * (rng.random((n, n_layers)) < 0.6) for n in shape
    ]
    for factor in factors:
        factor[0] = rng.choice([-1, 1], n_layers)
    coords = {}
    for name, n in zip(names, shape, strict=True):
        start = rng.choice(["", "a label that goes on and on and on "])
        coords[name] = [f"{start}{k}" for k in range(n)]
        kinds = rng.choice([*"abcdefghi", ""], n), np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n))
        coords[f"of {name}"] = (name, kinds[rng.integers(2)])
    overview = Overview(xr.DataArray(np.zeros(shape), coords, names, attrs={"ordered": ["time"]}), model_of(*factors))
    figure = overview.figure()
    for axis in "xy":
        places = [at for t in figure["data"] if t["type"] == "scatter" for at in t[axis] if at is not None]
        assert 0 <= np.min(places) < np.max(places) <= max(figure["layout"][f"{axis}axis"]["range"]) + 0.01
    for mode, n in enumerate(shape):
        points = [t for t in pair_figure(overview, mode, (0, n_layers - 1))["data"] if t["mode"] == "markers"]
        assert sum(len(t["x"]) for t in points) == n
