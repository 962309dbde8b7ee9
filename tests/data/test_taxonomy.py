import numpy as np
import pytest
import xarray as xr

from cocluster.data.taxonomy import RANKS, with_ranks
from cocluster.tensor import display_labels

NAMES = ["Bacteria", "Bacteroidetes", "Bacteroidia", "Bacteroidales", "Rikenellaceae", "Alistipes"]


def annotated(lineages, heading="Taxon"):
    coords = {
        "feature": [f"{n}abcdef0123" for n in range(len(lineages))],
        heading: ("feature", np.array(lineages, object)),
    }
    return with_ranks(xr.DataArray(np.ones((len(lineages), 2)), coords, ["feature", "sample"]))


@pytest.mark.parametrize(
    ("prefixes", "separator", "species"),
    [
        ([f"{letter}__" for letter in "kpcofgs"], "; ", "onderdonkii"),
        ([f"{letter}__" for letter in "dpcofgs"], ";", "Alistipes onderdonkii"),
        ([f"{letter}__" for letter in "kpcofgs"], "|", "Alistipes_onderdonkii|t__SGB2303"),
        ([f"D_{n}__" for n in range(7)], ";", "Alistipes onderdonkii"),
        ([""] * 7, ";", "onderdonkii;"),
    ],
)
def test_each_database_gives_the_same_ranks(prefixes, separator, species):
    x = annotated([separator.join(map(str.__add__, prefixes, [*NAMES, species]))])
    assert [x[rank].item() for rank in RANKS] == [*NAMES, "Alistipes onderdonkii"]
    assert display_labels(x, 0).tolist() == ["Alistipes onderdonkii"]


def test_unknown_ranks_and_namesakes_stay_apart():
    ends = ["f__A; g__Clostridium", "f__B; g__Clostridium", "f__A; g__", "f__B; g__uncultured", "f__B;__"]
    x = annotated([*(f"k__Bacteria; p__P; c__C; o__O; {end}" for end in ends), "Unassigned", ""])
    assert x["genus"].values.tolist() == [
        *["Clostridium (A)", "Clostridium (B)", "unclassified A", "unclassified B", "unclassified B"],
        *["unclassified"] * 2,
    ]
    assert display_labels(x, 0).tolist()[:4] == ["Clostridium 0abcde", "Clostridium 1abcde", "A", "B 3abcde"]
    assert "species" not in x.coords


def test_lineages_may_be_the_labels():
    x = with_ranks(xr.DataArray(np.ones((2, 2)), {"clade": ["k__B|p__F", "k__B|p__G"]}, ["clade", "sample"]))
    assert (display_labels(x, 0).tolist(), x.attrs["kind"]) == (["F", "G"], "taxa")


@pytest.mark.parametrize(("heading", "texts"), [("taxon", ["Bird", "Fish"]), ("terms", ["a; b; c", "a; b; d"])])
def test_other_text_is_left_alone(heading, texts):
    x = annotated(texts, heading)
    assert (set(x.coords), x.attrs) == ({"feature", heading}, {})
