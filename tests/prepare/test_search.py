import numpy as np
import pytest
import xarray as xr

from cocluster import InputError, preprocess, read_tensor
from cocluster.prepare.search import LabelIndex, terms
from cocluster.prepare.selection import find_labels

X = xr.DataArray(
    np.arange(10.0).reshape(5, 2),
    {
        "probe": ["p1", "p2", "P2", "KIT", "p5"],
        "symbol": ("probe", ["PLK1", "KIT", "METTL3", "", "PLK1"]),
        "entrez": ("probe", [5347, 3815, 56339, np.nan, 5347]),
        "length": ("probe", [1, 2, 3, 4, 3815]),
        "plate_id": ("probe", ["A", "A", "B", "B", "B"]),
        "title": ("probe", ["polo kinase", "kit kinase", "methylase", "ret finger", "polo"]),
        "dose": ["(none)", "10 um"],
    },
    ["probe", "dose"],
)


@pytest.mark.parametrize(
    "text", ["a, b c", "a;b c;", "a\r\nb c\n", "['a', 'b c']", 'c("a","b c")', "{a\tb c}", "['a' 'b c']", "“a”, “b c”"]
)
def test_a_list_is_split_however_it_is_written(text):
    assert terms(text) == ["a", "b c"]


@pytest.mark.parametrize("labels", [["5'-AMP", "3'-UTR"], ["(none)"], ["(none)", "Colon (2)"], ["[Ca]", "[K]"], []])
def test_a_label_keeps_its_own_quotes_and_brackets(labels):
    assert terms(", ".join(labels)) == labels


def test_a_list_matches_whole_names_and_says_which():
    matches = LabelIndex(X).find("plk1, MET, 3815, [p2], polo, 10 UM")
    assert [(m.term, m.mode, m.index, m.field) for m in matches.found] == [
        ("plk1", 0, 0, "symbol"),
        ("plk1", 0, 4, "symbol"),
        ("3815", 0, 1, "entrez"),
        ("p2", 0, 1, "label"),
        ("10 UM", 1, 1, "label"),
    ]
    assert (matches.unknown, matches.is_loose) == (("MET", "polo"), False)
    assert LabelIndex(X).find("p1 MET p5").unknown == ("MET",)


def test_only_a_single_term_matches_a_part():
    matches = LabelIndex(X).find("kinase")
    assert (matches.hits, matches.is_loose) == (((0, 0), (0, 1)), True)
    assert not LabelIndex(X).find("PLK1").is_loose


@pytest.mark.parametrize(
    ("names", "kept"), [(["plk1"], ["p1", "p5"]), (["56339", "P1"], ["p1", "P2"]), (["KIT"], ["KIT"]), (["P2"], ["P2"])]
)
def test_keep_and_drop_take_the_same_names_and_a_label_wins(names, kept):
    assert preprocess(X, keep={"probe": names}).probe.values.tolist() == kept
    assert set(preprocess(X, drop={"probe": names}).probe.values) == set(X.probe.values) - set(kept)


@pytest.mark.parametrize("name", ["polo", "A", "2", "MET", "", "10 um"])
def test_a_description_selects_nothing(name):
    with pytest.raises(InputError, match=f"probe has no label '{name}'"):
        find_labels(X, "probe", ["p1", name])


def test_genes_of_the_l1000_plate(shared_data):
    x = read_tensor(shared_data / "l1000_plate" / "test_l1000.gct", aggregate="mean")
    matches = LabelIndex(x).find("PLK1, MET, KIT, RET")
    assert (len(matches.hits), matches.unknown) == (2, ("MET", "RET"))
    assert x.pr_gene_symbol.values[find_labels(x, "gene", ["5347"])].tolist() == ["PLK1"]
