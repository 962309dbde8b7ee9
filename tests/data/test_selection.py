"""`where`, `bins`, `min_samples`, counting and absent combinations, against pandas."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from cocluster import InputError, read_tensor
from cocluster.data.build import fold
from cocluster.data.build.tensor import build
from cocluster.data.formats.matrix import Matrix
from cocluster.data.guess.plans import guess
from cocluster.data.inspection import inspect_file
from cocluster.data.settings import ReadOptions
from cocluster.decompose.algebra.samples import samples_of
from cocluster.limits import Limits

RNG = np.random.default_rng(0)
SHEET = pd.DataFrame(
    {
        "id": [f"s{n}" for n in range(120)],
        "subject": [f"P{n % 6}" for n in range(120)],
        "visit": RNG.choice(["a", "b", "c"], 120, p=[0.55, 0.35, 0.1]),
        "day": RNG.integers(0, 100, 120),
        "who": ["mother"] * 5 + ["child"] * 115,
    }
)
MATRIX = pd.DataFrame(RNG.normal(size=(7, 120)), pd.Index([*"ABCDEFG"], name="gene"), SHEET.id.tolist())
LONG = MATRIX.melt(ignore_index=False, var_name="id").reset_index().merge(SHEET)


@pytest.fixture(params=["sheet", "samples in rows", "long", "long and sheet"])
def read(request):
    def read(modes, **options):
        if request.param == "sheet":
            return read_tensor(MATRIX, ["gene", *modes], samples=SHEET, **options)
        if request.param == "long":
            return read_tensor(LONG, ["gene", *modes], "value", **options)
        if request.param == "long and sheet":
            return read_tensor(LONG[["gene", "id", "value"]], ["gene", *modes], samples=SHEET, **options)
        return read_tensor(SHEET.join(MATRIX.T, "id"), ["gene", *modes], **options)

    return read


def assert_holds(x, expected):
    expected = expected.to_xarray()
    assert x.count() == expected.count()
    np.testing.assert_allclose(x, expected.reindex_like(x))


@pytest.mark.parametrize("aggregate", ["mean", "median", "sum"])
def test_where_and_min_samples(read, aggregate):
    x = read(
        ["subject", "visit"], aggregate=aggregate, where={"who": "child", "subject": ["P1", "P2", "P4"]}, min_samples=3
    )
    groups = LONG.query("who == 'child' and subject in ['P1', 'P2', 'P4']").groupby([*x.dims]).value
    assert groups.size().min() < 3
    assert_holds(x, groups.agg(aggregate).where(groups.size() >= 3))
    assert len(samples_of(x).names) == groups.size()["A"].loc[lambda n: n >= 3].sum()


def test_bins_hold_their_lower_edge_and_the_last_both(read):
    edges = [5, *np.sort(SHEET.day)[[40, 100]].tolist()]
    x = read(["subject", "day"], aggregate="mean", bins={"day": edges}, pool=True)
    labels = [f"{edges[0]} to {edges[1]}", f"{edges[1]} to {edges[2]}"]
    assert x.day.values.tolist() == labels
    binned = pd.cut(LONG.day, [*edges[:2], edges[2] + 0.5], right=False, labels=labels).astype(object)
    assert_holds(x, LONG.assign(day=binned).groupby([*x.dims]).value.mean())


def test_a_number_of_bins_gives_about_equal_ones_and_they_are_a_mode():
    x = read_tensor(MATRIX, samples=SHEET[["id", "subject", "day"]], bins={"day": 4}, aggregate="count")
    assert x.dims == ("gene", "subject", "day")
    assert np.abs(x[0].sum("subject") - 30).max() <= 3


def test_replicates_of_unlike_kinds_are_asked_about(read):
    with pytest.raises(InputError, match=r"differ in 'who' \('child', 'mother'\), which otherwise describes 'subject'"):
        read(["subject", "visit"], aggregate="mean")
    assert_holds(
        read(["subject", "visit"], aggregate="mean", pool=True), LONG.groupby(["gene", "subject", "visit"]).value.mean()
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": {"whom": "child"}}, "no column 'whom'.*'who'"),
        ({"where": {"who": "Child"}}, "Nothing has 'Child' in 'who', which holds 'child', 'mother'"),
        ({"where": "child"}, "Write the column"),
        ({"where": [5]}, "Write the column"),
        ({"bins": {"who": 3}}, "cannot be cut into bins"),
        ({"bins": {"day": [3, 2, 1]}}, "rising edges"),
        ({"bins": {"day": [200, 300, 400]}}, "none of the bins"),
        ({"min_samples": 50}, "every group has fewer than 50"),
    ],
)
def test_bad_choices(read, options, cause):
    with pytest.raises(InputError, match=cause):
        read(["subject", "visit"], aggregate="mean", pool=True, **options)


def test_a_number_finds_its_label_however_it_is_written():
    sheet = SHEET.assign(day=[f"{n % 2}.0" for n in range(120)])
    assert read_tensor(MATRIX, ["sample"], samples=sheet, where={"day": 1}).shape == (7, 60)


@pytest.mark.parametrize(("absent", "fill"), [(None, 0), ("missing", np.nan)])
def test_rows_are_counted(absent, fill):
    events = SHEET[["subject", "visit", "who"]]
    x = read_tensor(events, aggregate="count", absent=absent)
    np.testing.assert_array_equal(x, events.value_counts().to_xarray().reindex_like(x).fillna(fill))


def test_absent_combinations_are_zero_and_blanks_stay_missing():
    species = pd.DataFrame({"site": [*"aabbc"], "species": [*"xyxzz"], "n": [3, 1, None, 2, 5]})
    np.testing.assert_array_equal(read_tensor(species, absent="zero"), [[3, 1, 0], [np.nan, 0, 2], [0, 0, 5]])


@pytest.mark.parametrize(
    ("rule", "values"), [("half", [0.25, 1]), ("limit", [0.5, 2]), ("zero", [0, 0]), ("missing", [np.nan] * 2)]
)
def test_values_below_a_limit(read_matrix, frame, rule, values):
    cells = frame.astype(object)
    cells.iloc[[1, 4], -2] = ["<0.5", "< 2"]
    with pytest.raises(InputError, match=r"row 3, .* '<0.5' is below a limit"):
        read_matrix(cells.to_csv())
    frame.iloc[[1, 4], -2] = values
    np.testing.assert_array_equal(read_matrix(cells.to_csv(), below_limit=rule), frame)
    cells.iloc[5, -2] = "high"
    with pytest.raises(InputError, match=r"row 7, .* 'high' is not a number"):
        read_matrix(cells.to_csv(), below_limit=rule)


def test_rows_keep_their_numbers_and_their_faults(read_matrix):
    text = "u,v,k,y\na,x,old,oops\na,x,new,1\na,y,new,2\nb,x,new,3\nb,y,new,{}\n"
    assert read_matrix(text.format(4), value="y", where={"k": "new"}).values.tolist() == [[1, 2], [3, 4]]
    with pytest.raises(InputError, match="row 6, column 'y': 'bad'"):
        read_matrix(text.format("bad"), value="y", where={"k": "new"})


@pytest.mark.parametrize("are_cells", [True, False])
@pytest.mark.parametrize("aggregate", ["mean", "sum"])
def test_a_matrix_that_is_not_in_memory_is_summed_once_by_group(monkeypatch, are_cells, aggregate):
    monkeypatch.setattr(fold, "MAX_VALUES", 100)
    calls = []

    def sums(groups, n_groups):
        calls.append(n_groups)
        members = groups[:, None] == np.arange(n_groups)
        return MATRIX.to_numpy() @ members, members.sum(0)

    about = pl.DataFrame({name: SHEET[name].tolist() for name in ("subject", "visit", "who")})
    matrix = Matrix("m", sums, "gene", [*MATRIX.index], [*MATRIX], None, about, are_cells=are_cells)
    options = ReadOptions.of(
        modes=["subject", "visit"], aggregate=aggregate, where={"who": "child", "visit": ["a", "c"]}
    )
    plan, problem = guess("m", matrix, [], options, limits := Limits(max_cells=100))
    x = build("m", matrix, [], plan, options, limits)
    groups = LONG.query("who == 'child' and visit != 'b'").groupby([*x.dims]).value
    assert (problem, calls) == (None, [groups.ngroups // 7])
    assert_holds(x, groups.agg(aggregate))


def test_infants_are_kept_apart_from_their_mothers(shared_data):
    path = shared_data / "infant_gut/metadata.derived.tsv"
    sheet = pd.read_csv(path, sep="\t", dtype=str)
    counts = pd.DataFrame(RNG.poisson(9, (3, len(sheet))), [*"xyz"], sheet.sampleid.tolist())
    options = ReadOptions.of(samples=str(path), modes=["host_subject_id", "month"], aggregate="sum")
    found = inspect_file(counts, options)
    assert "differ in 'mom_child'" in found.problem
    where, pool = (choice for choice in found.choices if choice.asked)
    assert (pool.field, "mom_child = C" in where.options) == ("pool", True)
    x = inspect_file(counts, options.replace(where=["mom_child = C"])).tensor
    assert (x.shape, x.delivery.dims) == ((3, 42, 21), ("host_subject_id",))
    binned = options.replace(modes=None, where=["mom_child = C"], bins={"day_of_life": [0, 30, 90, 180, 365, 800]})
    assert inspect_file(counts, binned).modes == ("row", "host_subject_id", "day_of_life")
    assert x.sum() == counts.loc[:, (sheet.mom_child == "C").to_numpy()].to_numpy().sum()
