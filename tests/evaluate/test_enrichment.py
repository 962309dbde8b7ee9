import gzip

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import cocluster
from cocluster import InputError, enrichment, read_gmt

GMT = "A\tabout\tTP53\tMYC\nB\t\tMYC\tEGFR\tÅ1\n"


def genes(**annotations):
    n = len(next(iter(annotations.values())))
    coords = {"gene": [f"p{i}" for i in range(n)]} | {name: ("gene", v) for name, v in annotations.items()}
    return xr.DataArray(np.ones((n, 2)), coords, ("gene", "sample"))


@pytest.mark.parametrize(
    "content",
    [
        GMT.encode(),
        GMT.encode("utf-8-sig"),
        GMT.encode("utf-16"),
        GMT.encode("cp1252"),
        gzip.compress(GMT.encode()),
        GMT.replace("\n", "\t\t\r\n\r\n").encode(),
        GMT.replace("MYC", '"MYC"\t MYC ').encode(),
        GMT.replace("MYC", "MYC,1.0").encode(),
        ("My sets\n#name\tabout\tgenes\n" + GMT + GMT).encode(),
    ],
)
def test_a_gmt_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "s.gmt").write_bytes(content)
    assert read_gmt(tmp_path / "s.gmt") == {"A": ("TP53", "MYC"), "B": ("MYC", "EGFR", "Å1")}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "No line"),
        (b"A,about,TP53\n", "separated by tabs"),
        (b"A\t\tX\nA\t\tY\n", "Line 2"),
        (b"\tabout\tX\n", "no name"),
        (b"A\t\tX\nB about Y Z\nC\t\tY\n", "Line 2"),
        (bytes(range(128, 256)), "not readable"),
    ],
)
def test_a_bad_gmt_file_is_explained(tmp_path, content, words):
    (tmp_path / "s.gmt").write_bytes(content)
    with pytest.raises(InputError, match=words):
        read_gmt(tmp_path / "s.gmt")


@given(st.integers(0, 10_000))
def test_counts_and_p_values_agree_with_plain_sets(seed):
    rng = np.random.default_rng(seed)
    symbols, kinds = np.array([f"g{n}" for n in rng.integers(30, size=40)]), rng.choice(["u", "v", ""], 40)
    sets = {f"s{n}": [f"G{k}" for k in rng.integers(45, size=rng.integers(1, 20))] for n in range(8)}
    chosen = rng.choice(40, rng.integers(0, 41), replace=False)
    table = enrichment(genes(symbol=symbols, kind=kinds), "gene", chosen, sets)
    expected = {name: ({m.lower() for m in s}, set(symbols), set(symbols[chosen])) for name, s in sets.items()}
    expected |= {k: (set(np.flatnonzero(kinds == k)), set(np.flatnonzero(kinds != "")), set(chosen)) for k in "uv"}
    assert set(table["term"]) == {name for name, (term, every, _) in expected.items() if term & every}
    for row in table.itertuples():
        term, every, members = expected[row.term]
        counts = len(term & members), len(every), len(term & every), len(members & every)
        assert (row.hits, row.background, row.term_size, row.size) == counts
        assert row.p == stats.hypergeom.sf(counts[0] - 1, *counts[1:])
        assert len(row.members) == row.hits
        assert row.source == "kind" or set(row.members) == term & members
    steps = table["p"].to_numpy() * len(table) / np.arange(1, len(table) + 1)
    np.testing.assert_allclose(table["q"], [steps[n:].min() for n in range(len(table))])


def test_entrez_ids_match_but_row_numbers_do_not():
    sets = {"s": ["1", "2", "7157"]}
    assert enrichment(genes(entrez=[7157.0, 9.0, np.nan]), 0, [0], sets)["background"].tolist() == [2]
    with pytest.warns(UserWarning, match="such as 1, 2, 7157. The labels of mode 1 are '1', '2', '3' and 1 more"):
        table = enrichment(np.ones((4, 2)), 0, [0, 1], sets)
    assert table.empty
    assert "No label or annotation matches" in table.attrs["notes"][0]


@pytest.mark.parametrize("ours", ["", ".7", ".12_3", ".7_PAR_Y"])
@pytest.mark.parametrize("theirs", ["", ".15"])
def test_ensembl_ids_match_whatever_their_version_but_other_names_keep_their_dots(ours, theirs):
    ids = [f"ENSG00000141510{ours}", f"ENSMUSG00000059552{ours}", "AC004556.1", "AC004556.3"]
    sets = {"p53": [f"ENSG00000141510{theirs}", f"ensmusg00000059552{theirs}"], "clone": ["AC004556.3"]}
    table = enrichment(xr.DataArray(np.ones((4, 2)), {"gene": ids}, ("gene", "drug")), "gene", [0, 1, 2], sets)
    assert table[["term", "hits", "background"]].values.tolist() == [["p53", 2, 4], ["clone", 0, 4]]
    assert set(table["members"][0]) == set(ids[:2])


@pytest.mark.parametrize("indices", [[-1], [3], [0.5], [[0]], [True, False, True]])
def test_bad_members_are_refused(indices):
    with pytest.raises(InputError, match="whole numbers"):
        enrichment(genes(kind=list("uuv")), 0, indices)


def test_the_l1000_plate_shows_the_cell_cycle(shared_data):
    x = cocluster.read_tensor(shared_data / "l1000_plate" / "test_l1000.gct", aggregate="mean")
    x = cocluster.preprocess(x, control={"pert_iname": "DMSO"})
    sets = shared_data / "gene_sets" / "h.all.v7.0.symbols.gmt"
    coclusters = cocluster.find_coclusters(x, cocluster.sparse_cp(x)).coclusters
    table = min((enrichment(x, "gene", c.indices[0], sets) for c in coclusters), key=lambda table: table["p"][0])
    assert table["term"][0] in ("HALLMARK_E2F_TARGETS", "HALLMARK_G2M_CHECKPOINT")
    assert table["q"][0] < 1e-6
    assert "pr_gene_symbol: 515 of the 978" in table.attrs["notes"][-1]
