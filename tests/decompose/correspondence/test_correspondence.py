from functools import reduce

import numpy as np
import pytest
import tensorly
from scipy.stats import chi2_contingency

from cocluster import InputError, correspondence_analysis, load_example, read_tensor, tucker


def counts(shape):
    rng = np.random.default_rng(0)
    return rng.poisson(20 * rng.random(shape)) + 1


@pytest.mark.parametrize("shape", [(7, 5), (4, 9), (6, 5, 4), (3, 40, 2), (5, 4, 3, 6)])
def test_the_barycentric_relation_holds(shape):
    x = counts(shape)
    result = correspondence_analysis(x)
    z, sigma = result.coordinates, result.singular_values
    b = tensorly.tucker_to_tensor((result.core, [np.diag(1 / s) for s in sigma]))
    for k in range(x.ndim):
        profiles = tensorly.unfold(x, k) / tensorly.unfold(x, k).sum(axis=1, keepdims=True)
        others = reduce(np.kron, [z[m] for m in range(x.ndim) if m != k])
        np.testing.assert_allclose(profiles @ others @ tensorly.unfold(b, k).T, z[k], rtol=0, atol=1e-10)
        np.testing.assert_allclose(result.contributions[k].sum(axis=0), 1)


@pytest.mark.parametrize("x", [counts((7, 5)), np.kron(np.eye(3), [[5, 1], [1, 5]])])
def test_a_matrixs_rows_are_the_barycentres_of_its_columns_even_where_axes_tie(x):
    result = correspondence_analysis(x)
    rows, columns = result.coordinates
    np.testing.assert_allclose(x / x.sum(1, keepdims=True) @ columns / result.singular_values[0], rows, atol=1e-10)


def test_the_health_survey_has_its_singular_values_age_gradient_and_split_by_sex():
    result = correspondence_analysis(load_example("health"))
    assert result.total == 6371
    published = [[1.068002, 0.135614], [1.003942, 0.377926], [1.002282, 0.382197]]
    np.testing.assert_allclose([values[:2] for values in result.singular_values], published, rtol=0, atol=5e-7)
    (men, women), age, health = (points[:, 1] for points in result.coordinates)
    assert (np.diff(age) > 0).all()
    assert men < 0 < women
    assert health[:2].max() < 0 < health[2:].min()


def test_ratranks_published_partition_and_tucker_fit(shared_data):
    x = read_tensor(shared_data / "contingency/ratrank.derived.csv", ["rating", "ranking", "country"], "count")
    result = correspondence_analysis(x, centred=True)
    assert result.chi_squared == pytest.approx(21265.910, abs=5e-4)
    np.testing.assert_allclose(result.partition["chi_squared"], [18359.272, 589.605, 254.629, 2062.404], atol=5e-4)
    assert result.chi_squared * tucker(result.core, (2, 2, 1)).explained == pytest.approx(17726.27, abs=5e-3)


def test_hair_by_eyes_published_inertias(shared_data):
    x = read_tensor(shared_data / "contingency/HairEyeColor.csv", ["Hair", "Eye", "Sex"], "Freq").sum("Sex")
    centred, plain = correspondence_analysis(x, centred=True), correspondence_analysis(x)
    np.testing.assert_allclose(centred.inertias, [[0.2088, 0.0222, 0.0026]] * 2, atol=5e-5)
    np.testing.assert_allclose(plain.shares[0][1:], centred.shares[0])


@pytest.mark.parametrize("shape", [(7, 5), (6, 5, 4), (5, 4, 3, 2)])
def test_chi_squared_is_scipys(shape):
    x = counts(shape)
    result, whole, pair = (
        correspondence_analysis(x),
        chi2_contingency(x),
        chi2_contingency(x.reshape(*shape[:2], -1).sum(2)),
    )
    assert (result.chi_squared, result.partition["df"].sum()) == pytest.approx((whole.statistic, whole.dof))
    assert result.partition.loc[0, ["chi_squared", "p"]].tolist() == pytest.approx([pair.statistic, pair.pvalue])
    assert correspondence_analysis(x / 7).partition["p"].isna().all()


@pytest.mark.parametrize("rows", [["age"], ["health", "sex"]])
def test_an_unfolding_gives_the_textbook_ca_of_its_matrix(rows):
    x = load_example("health")
    p = x.stack(r=rows, c=[d for d in x.dims if d not in rows]) / 6371
    r, c = p.values.sum(1), p.values.sum(0)
    u, s, _ = np.linalg.svd((p.values - np.outer(r, c)) / np.sqrt(np.outer(r, c)))
    result = correspondence_analysis(x, unfold=rows, centred=True, n_axes=3)
    np.testing.assert_allclose(abs(result.coordinates[0]), abs(u[:, :3] * s[:3] / np.sqrt(r)[:, None]), atol=1e-10)
    assert result.modes[1].labels.tolist() == [" · ".join(labels) for labels in p["c"].values]


def test_empty_margins_are_dropped_and_named():
    x = load_example("health")
    rest = correspondence_analysis(x.drop_sel(age="35-44"))
    for fill in (0, np.nan):
        result = correspondence_analysis(x.where(x.age != "35-44", fill), missing_as_zero=True)
        assert result.dropped == {"age": ["35-44"]}
        np.testing.assert_allclose(result.coordinates[1], rest.coordinates[1])


@pytest.mark.parametrize("order", [2, 3])
def test_independent_modes_have_no_axis_to_show(order):
    x = reduce(np.multiply.outer, [np.array([1, 2, 7])] * order)
    assert [len(s) for s in correspondence_analysis(x).singular_values] == [1] * order
    assert [z.shape for z in correspondence_analysis(x, centred=True).coordinates] == [(3, 0)] * order


@pytest.mark.parametrize(
    ("x", "words"),
    [
        ([[1, -2], [3, 4]], "negative"),
        ([[1, np.nan], [3, 4]], "1 of 4 are missing"),
        ([[1, np.inf], [3, 4]], "infinite"),
        ([[0, 0], [0, 0]], "zero"),
        ([[1, 2], [0, 0]], "two modes"),
    ],
)
def test_what_is_no_table_of_counts_is_refused(x, words):
    with pytest.raises(InputError, match=words):
        correspondence_analysis(np.array(x))
