import numpy as np
import pytest
import xarray as xr
from scipy import stats

import cocluster


def associated(loadings, **annotations):
    x = xr.DataArray(np.ones((len(loadings), 1)), {k: ("a", v) for k, v in annotations.items()}, ("a", "b"))
    model = cocluster.CPModel(np.ones(1), (np.array(loadings, float)[:, None], np.ones((1, 1))), np.ones(1), 0.0)
    return cocluster.association(x, model, 0).set_index("annotation")


def test_the_tests_are_scipys_and_ids_are_left_out():
    rng = np.random.default_rng(0)
    group, age = rng.choice(["a", "b", "c", ""], 60), rng.normal(size=60)
    loadings = np.maximum(rng.normal(size=60) + 2 * (group == "b"), 0)
    age[:5] = np.nan
    table = associated(loadings, group=group, age=age, gene_id=np.arange(60), name=[f"n{n}" for n in range(60)])
    assert table.index.tolist() == ["group", "age"]
    h, p = stats.kruskal(*(loadings[group == g] for g in "abc"))
    assert table.loc["group", ["effect", "p"]].tolist() == pytest.approx([h / ((group != "").sum() - 1), p])
    assert table.loc["group", "summary"].startswith("highest in b")
    assert table.loc["age", ["effect", "p"]].tolist() == pytest.approx([*stats.spearmanr(loadings[5:], age[5:])])


def test_a_few_labels_get_an_exact_p_value():
    assert associated([1, 2, 3, 4], dose=["1", "3", "10", "30"]).loc["dose", "p"] == pytest.approx(2 / 24)


@pytest.mark.parametrize("value", [0, 0.5])
def test_equal_loadings_follow_nothing(value):
    assert associated([value] * 4, kind=list("uuvv")).empty


def test_the_first_covid_layer_follows_status():
    x = cocluster.load_example("covid")
    best = cocluster.association(x, cocluster.sparse_cp(x), 0).iloc[0]
    assert best["annotation"] == "status"
    assert best["q"] < 1e-6
