"""A column's cells decide its role, and its name only breaks ties."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from cocluster import InputError, read_tensor
from cocluster.data.inspection import inspect_file
from cocluster.data.settings import ReadOptions

KINDS = {
    "fractions": lambda rng: rng.normal(size=(40, 5)).round(4),
    "one decimal": lambda rng: rng.uniform(0, 2, (40, 5)).round(1),
    "counts": lambda rng: rng.poisson(30, (40, 5)),
}
ITEMS = pd.Index([f"item {n}" for n in range(40)], name="item")


@pytest.fixture
def read(tmp_path):
    def read(frame, **options):
        (tmp_path / "t.csv").write_text(frame if isinstance(frame, str) else frame.to_csv())
        return read_tensor(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("place", [0, 2, 4])
@pytest.mark.parametrize("name", ["protein", "length", "start", "end", "WT mouse", "site", "gene"])
def test_numbers_like_the_values_are_values(read, kind, place, name):
    for seed in range(3):
        names = ["fat", "salt", "iron", "zinc"]
        names.insert(place, name)
        frame = pd.DataFrame(KINDS[kind](np.random.default_rng(seed)), ITEMS, names)
        np.testing.assert_array_equal(read(frame), frame)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("entrez", np.arange(40)[::-1] * 7 % 41 + 20),
        ("length", 900 + np.arange(40) * 37 % 41),
        ("day", [1, 3, 3, 28] * 10),
    ],
)
def test_numbers_that_describe_the_rows_are_listed_as_such(tmp_path, kind, name, cells):
    frame = pd.DataFrame(KINDS[kind](np.random.default_rng(0)), ITEMS, [*"abcde"])
    frame.assign(**{name: cells})[[name, *frame]].to_csv(tmp_path / "t.csv")
    found = inspect_file(tmp_path / "t.csv", ReadOptions())
    np.testing.assert_array_equal(found.tensor, frame)
    assert f"Annotations in t.csv: {name!r}" in found.summary()


def test_every_column_that_holds_no_values_is_listed(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 50)), ITEMS).add_prefix("s")
    frame.assign(lab="x", kind=[*"ab"] * 20).to_csv(tmp_path / "t.csv")
    found = inspect_file(tmp_path / "t.csv", ReadOptions())
    assert found.roles[1:] == ("Modes in t.csv: 'item'", "Annotations in t.csv: 'kind'", "Not used in t.csv: 'lab'")
    assert found.previews[0].columns[-2:] == ("lab", "kind")
    frame.melt(ignore_index=False, value_name="level").to_csv(tmp_path / "t.csv")
    assert "Values in t.csv: 'level'" in inspect_file(tmp_path / "t.csv", ReadOptions()).summary()


def test_a_mean_must_be_nearer_than_the_columns_are_to_each_other(read):
    frame = pd.DataFrame(np.random.default_rng(0).normal(100, 0.3, (40, 4)), ITEMS, ["AML", "CLL", "CML", "ALL"])
    assert read(frame).shape == (40, 4)
    assert read(frame.assign(ALL=frame.iloc[:, :3].mean(axis=1)).round(2)).shape == (40, 3)


def test_counters_of_reads_are_no_genes(read):
    frame = pd.DataFrame(KINDS["counts"](np.random.default_rng(0)), ITEMS, [*"abcde"])
    counted = frame.rename({"item 0": "N_unmapped", "item 1": "N_noFeature", "item 39": "__ambiguous"})
    np.testing.assert_array_equal(read(counted), frame[2:-1])


@pytest.mark.parametrize(
    "labels",
    [["screening", "day 1", "day 8", "surgery", "month 3"], ["pre", "post"], ["1/2/2025", "2/1/2025", "3/1/2025"]],
)
def test_labels_that_only_the_file_orders(read, labels):
    frame = pd.DataFrame(product("ab", labels, "xy"), columns=["u", "stage", "w"]).assign(y=lambda t: t.index / 7)
    assert read(frame).stage.values.tolist() == labels


CELLS = np.random.default_rng(0).normal(size=(8, 2, 3)).round(3)
ROWS = "".join(f"g{n},{','.join(map(str, row.flat))}\n" for n, row in enumerate(CELLS))


@pytest.mark.parametrize(
    ("header", "modes"),
    [
        ("drug,a,a,a,b,b,b\ntissue,gut,lung,skin,gut,lung,skin\ngene,,,,,,\n", ("gene", "drug", "tissue")),
        ("drug,a,a,a,b,b,b\nheat,4,20,37,4,20,37\n", ("row", "drug", "heat")),
        (",a,a,a,b,b,b\ngene,gut,lung,skin,gut,lung,skin\n", ("gene", "part 1", "part 2")),
        ("A title\n,a,,,b,,\ngene,gut,lung,skin,gut,lung,skin\n", ("gene", "part 1", "part 2")),
        (",a,,,b,,\ngene,4,20,37,4,20,37\n", ("gene", "part 1", "part 2")),
    ],
)
def test_headers_of_two_rows(read, header, modes):
    x = read(header + ROWS)
    assert x.dims == modes
    np.testing.assert_array_equal(x, CELLS)


def test_a_second_row_that_could_be_either_is_asked_about(read):
    text = "name,a,a,b,b\nheat,4,20,4,20\nTP53,1,7,3,9\nMYC,2,2,5,1\nEGFR,8,3,0,4\n"
    with pytest.raises(InputError, match="part of the header or hold values"):
        read(text)
    assert (read(text, header_rows=1).shape, read(text, header_rows=2).shape) == ((4, 4), (3, 2, 2))


@pytest.mark.parametrize("seed", range(5))
def test_a_design_of_small_numbers_is_not_taken_for_counts(read, seed):
    counts = pd.DataFrame(np.random.default_rng(seed).poisson(2, (12, 6)), columns=[*"abcdef"])
    design = pd.DataFrame(product([1, 2, 3, 4], [1, 2, 3]), columns=["site", "mouse"])
    np.testing.assert_array_equal(read(design.join(counts).set_axis(ITEMS[:12])).values.reshape(12, 6), counts)
    assert read(counts[:3].set_axis(pd.Index([1, 0.1, 10], name="dose"))).dims == ("dose", "column")
