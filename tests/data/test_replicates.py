"""The single samples behind combined cells: kept by every reader, and carried through every step."""

import pickle

import diskcache
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from cocluster import preprocess, read_tensor
from cocluster.data.build import fold
from cocluster.decompose.algebra.samples import samples_of
from cocluster.figures.samples import samples_figure
from cocluster.hosting.config import Config
from cocluster.hosting.store.cache import Cache

MODES = ["gene", "drug", "time"]


@pytest.fixture
def listed():
    """A shuffled long table with 2 or 3 mice a column and a few missing values."""
    rng = np.random.default_rng(0)
    design = [(d, t, r) for d in ("a", "b", "ctl") for t in ("early", "late") for r in range(2 + (d == "b"))]
    rows = [(f"g{g}", d, t, f"m{n}", r + 1) for n, (d, t, r) in enumerate(design) for g in range(20)]
    table = pd.DataFrame(rows, columns=[*MODES, "mouse", "rep"])
    table["value"] = rng.poisson(rng.uniform(1, 60, len(table))).astype(float)
    table.loc[[3, 50, 111], "value"] = np.nan
    return table.sample(frac=1, random_state=0, ignore_index=True)


@pytest.fixture
def read(listed, tmp_path):
    """Read it as a matrix with a sample sheet."""

    def reader(aggregate="mean", **options):
        listed.pivot(index="gene", columns="mouse", values="value").to_csv(tmp_path / "matrix.csv")
        listed[["mouse", "drug", "time"]].drop_duplicates().to_csv(tmp_path / "sheet.csv", index=False)
        options = {"modes": MODES, "samples": tmp_path / "sheet.csv", "aggregate": aggregate} | options
        return read_tensor(tmp_path / "matrix.csv", **options)

    return reader


def melted(x):
    """List every value of every sample with its labels, the slow way."""
    samples = samples_of(x)
    rows = x.dims[samples.mode]
    columns = pd.MultiIndex.from_product([x[d].values for d in x.dims if d != rows])
    others = [d for d in x.dims if d != rows]
    parts = [
        pd.DataFrame(
            {rows: x[rows].values, "mouse": name, "value": values} | dict(zip(others, columns[c], strict=True))
        )
        for name, c, values in zip(samples.names, samples.columns, samples.values.T, strict=True)
    ]
    return pd.concat(parts)


def assert_holds(x, table, by=(*MODES, "mouse")):
    found, wanted = (t.dropna().sort_values([*by, "value"]) for t in (melted(x), table))
    assert found[list(by)].to_numpy().tolist() == wanted[list(by)].to_numpy().tolist()
    np.testing.assert_allclose(found["value"], wanted["value"], rtol=2e-5, atol=2e-5)


@pytest.mark.parametrize("aggregate", ["mean", "median", "sum"])
def test_a_matrix_keeps_its_columns(read, listed, aggregate):
    x = read(aggregate)
    if aggregate == "sum":
        listed["value"] *= listed.groupby(MODES)["value"].transform("count")
    assert_holds(x, listed)
    assert samples_of(x).values.dtype == np.float32


LAYOUTS = {
    "long, by sample": (lambda t: t.drop(columns="rep"), {"modes": MODES, "value": "value"}, True),
    "long, by replicate": (lambda t: t.drop(columns="mouse"), {"modes": MODES, "value": "value"}, False),
    "long, by order": (lambda t: t[[*MODES, "value"]], {"modes": MODES, "value": "value"}, False),
    "samples in rows": (
        lambda t: t.pivot(index=["mouse", "drug", "time"], columns="gene", values="value").reset_index(),
        {"modes": ["drug", "time", "gene"], "layout": "wide"},
        True,
    ),
    "a mode in columns": (
        lambda t: t.pivot(index=["gene", "drug", "rep"], columns="time", values="value").reset_index(),
        {"modes": MODES, "layout": "wide", "describing": ["rep"]},
        False,
    ),
    "modes in names": (
        lambda t: (
            t.assign(name=t["drug"] + "_" + t["time"] + "_r" + t["rep"].astype(str))
            .pivot(index="gene", columns="name", values="value")
            .reset_index()
        ),
        {"modes": MODES, "split": "_"},
        False,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_keeps_its_samples(listed, tmp_path, layout):
    arrange, options, is_named = LAYOUTS[layout]
    arrange(listed).to_csv(tmp_path / "t.csv", index=False)
    x = read_tensor(tmp_path / "t.csv", aggregate="mean", **options)
    assert_holds(x, listed, [*MODES, *["mouse"] * is_named])
    assert x.dims[samples_of(x).mode] == "gene"
    assert len(set(samples_of(x).names)) == 14
    if layout != "long, by order":
        vectors = [
            {tuple(g.dropna().sort_values("gene")["value"]) for _, g in t.groupby("mouse")} for t in (melted(x), listed)
        ]
        assert vectors[0] == vectors[1]


def test_stacked_sheets_keep_their_samples(listed, tmp_path):
    listed = listed[(listed["gene"] != "g4") | (listed["time"] == "late")]
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for time, part in listed.groupby("time"):
            part[["gene", "drug", "mouse", "value"]].to_excel(book, sheet_name=time, index=False)
    options = {"modes": ["gene", "drug"], "value": "value", "aggregate": "mean", "rename": {"sheet": "time"}}
    x = read_tensor(tmp_path / "t.xlsx", **options)
    assert_holds(x, listed.assign(mouse=listed["time"] + ", " + listed["mouse"]))


def test_nothing_is_kept_without_replicates(read):
    assert not read(modes=["gene", "sample"]).encoding


def test_past_the_limit_a_note_says_so(read, monkeypatch):
    monkeypatch.setattr(fold, "MAX_VALUES", 279)
    x = read()
    assert samples_of(x) is None
    assert "280 values" in x.attrs["notes"][-1]


def test_an_offset_does_not_round_the_spread_away(read, listed):
    listed["value"] = 1e9 + listed["value"] / 8
    assert set(melted(read()).dropna()["value"]) == set(listed.dropna()["value"])


def test_samples_follow_labels_and_modes(read, listed):
    x = read()
    part = x.sel(drug=["ctl", "b"]).isel(gene=[7, 2, 4]).transpose("time", "gene", "drug")
    assert_holds(part, listed[listed["drug"].isin(["ctl", "b"]) & listed["gene"].isin(part["gene"].values)])
    assert_holds(x.sel(time="late"), listed[listed["time"] == "late"], ["gene", "drug", "mouse"])
    assert_holds(pickle.loads(pickle.dumps(x.copy())), listed)
    assert_holds(read(modes=MODES[::-1]), listed)
    swap = {"drug": "time", "time": "drug"}
    assert_holds(x.rename(swap).T, listed.rename(columns=swap))
    assert_holds(read(rename=swap, order=["time"]), listed.rename(columns=swap))


def test_other_values_or_labels_have_no_samples(read):
    x = read()
    edited = x.copy()
    edited[0, 0, 0] += 1
    relabelled = x.assign_coords(time=["late", "early"])
    others = [x + 1, x.copy(data=2 * x.values), edited, relabelled, x.roll(gene=1), x.mean("time"), x.isel(gene=0)]
    assert not any(map(samples_of, [*others, x.isel(drug=[0, 0]), x.drop_vars("time"), x.values]))
    x *= 2
    assert samples_of(x) is None


def test_the_tensor_is_written_and_shown_as_any_other(read, tmp_path):
    x = read().drop_attrs()
    x.to_netcdf(tmp_path / "x.nc")
    xr.testing.assert_equal(xr.load_dataarray(tmp_path / "x.nc"), x)
    assert repr(x) == repr(x.drop_encoding())


def by_label(table, cells):
    return (
        cells.to_series()
        .reindex(pd.MultiIndex.from_frame(table[list(cells.dims)]) if cells.ndim > 1 else table[cells.dims[0]])
        .to_numpy()
    )


def test_each_sample_is_prepared(read, listed):
    x = read()
    steps = {"drop": {"gene": ["g1"]}, "cpm": "gene", "log2": True, "control": ("drug", "ctl"), "top": {"gene": 9}}
    steps |= {"center": "time", "scale": ["gene", "drug"]}
    prepared = preprocess(x, **steps)
    xr.testing.assert_identical(prepared, preprocess(x.drop_encoding(), **steps))
    table, cells = listed[listed["gene"] != "g1"].copy(), x.drop_sel(gene="g1")
    table["value"] = np.log2(1 + 1e6 * table["value"] / table.groupby("mouse")["value"].transform("sum"))
    cells = np.log2(1 + 1e6 * cells / cells.sum("gene"))
    table = table[(table["drug"] != "ctl") & table["gene"].isin(prepared["gene"].values)]
    control = cells.sel(drug="ctl", drop=True)
    cells = (cells - control).sel(gene=prepared["gene"], drug=["a", "b"])
    table["value"] -= by_label(table, control) + by_label(table, cells.mean("time"))
    cells -= cells.mean("time")
    for others in (["drug", "time"], ["gene", "time"]):
        rms = np.sqrt((cells**2).mean(others))
        table["value"] /= by_label(table, rms)
        cells /= rms
    assert_holds(prepared, table)


@pytest.mark.parametrize("mode", ["gene", "drug"])
def test_log_ratios_of_samples(read, listed, mode):
    x = read()
    logs = np.log(listed["value"].replace(0, float(x.where(x > 0).min()) / 2))
    means = (
        logs.groupby(listed["mouse"]).transform("mean") if mode == "gene" else by_label(listed, np.log(x).mean(mode))
    )
    assert_holds(preprocess(x, clr=mode), listed.assign(value=logs - means))


def test_totals_along_another_mode_are_the_cells(read, listed):
    x = read()
    assert_holds(
        preprocess(x, cpm="drug"), listed.assign(value=1e6 * listed["value"] / by_label(listed, x.sum("drug")))
    )


def test_steps_that_samples_cannot_take_drop_them(read, listed):
    assert not preprocess(read(), part="low_rank").encoding
    listed.loc[listed["value"].idxmin(), "value"] = -0.01
    prepared = preprocess(read(), log2=True)
    assert samples_of(prepared) is None
    assert "below zero" in prepared.attrs["notes"][-1]


def test_mouse_samples_match_pandas(shared_data):
    counts, sheet = (shared_data / f"mouse_flu_rnaseq/GSE96870_{n}_cerebellum.csv" for n in ("counts", "coldata"))
    x = read_tensor(counts, samples=sheet, modes=["sex", "time"], aggregate="mean")
    prepared = preprocess(x, cpm=0, log2=True, center_within=0)
    samples = samples_of(prepared)
    table = pd.read_csv(counts, index_col=0).loc[prepared[x.dims[0]].values, list(samples.names)]
    design = pd.read_csv(sheet, index_col=0).loc[table.columns]
    groups = table.T.groupby([design["sex"], design["time"]])
    logs, cells = (np.log2(1 + 1e6 * t / t.sum()) for t in (table, groups.mean().T))
    assert samples.values.shape == (41_786, 22)
    assert samples.columns.tolist() == groups.ngroup().tolist()
    np.testing.assert_allclose(samples.values, logs.sub(cells.mean(axis=1), axis=0), atol=1e-5)


def test_single_cells_are_no_replicates(shared_data):
    assert samples_of(read_tensor(shared_data / "format_only/10x_pbmc68k_reduced.h5ad", aggregate="mean")) is None


def test_the_cache_maps_the_samples_of_kept_labels_only(read, listed, tmp_path):
    config = Config(home=tmp_path / "home")
    cache = Cache(config)
    cache.put_tensor("key", read().drop_sel(drug="b"), "data")
    x = cache.get_tensor("key")
    assert_holds(x, listed[listed["drug"] != "b"])
    assert isinstance(samples_of(x).values.base, np.memmap)
    assert np.shares_memory(x.encoding["samples"].cells, x.values)
    assert samples_of(x.copy(data=x.values + 1)) is None
    with diskcache.Cache(config.folder("cache")) as stored:
        assert len(stored["key.samples"]) == 20 * 8 * 4
        del stored["key.samples"]
    assert cache.get_tensor("key") is None


def test_a_dot_is_a_samples_mean_over_the_members(read, listed):
    listed["mouse"] = "<i>" + listed["mouse"]
    x = read()
    members, labels = [np.array([3, 10, 11]), np.array([1]), np.array([0, 1])], [x[d].values for d in x.dims]
    others, own = samples_figure(samples_of(x), members, x.dims, labels, "#0072b2")["data"]
    means = listed[listed["gene"].isin(labels[0][members[0]])].groupby(["mouse", "drug", "time"])["value"].mean()
    for trace, drugs in ((own, ["b"]), (others, ["a", "ctl"])):
        wanted = {
            f"<b>&lt;i&gt;{mouse[3:]}</b><br>drug: {drug}<br>time: {time}": mean
            for (mouse, drug, time), mean in means.items()
            if drug in drugs
        }
        assert dict(zip(trace["hovertext"], trace["y"], strict=True)) == pytest.approx(wanted)
    assert np.round(own["x"]).tolist() == [2, 2, 2, 3, 3, 3]
