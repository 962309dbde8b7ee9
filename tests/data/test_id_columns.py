"""Which columns of a wide table are labels, and the modes that they and the columns' names make."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cocluster.data.read import read_tensor
from cocluster.errors import InputError
from tests.data.matrices import lines, matrix


@given(st.lists(st.integers(2, 4), min_size=2, max_size=3), st.integers(3, 20), st.integers(0, 999), st.booleans())
def test_shuffled_id_columns_give_back_their_tensor(tmp_path_factory, shape, n_columns, seed, are_counts):
    rng = np.random.default_rng(seed)
    shape = [4, *shape[1:]]
    values = rng.poisson(3, (*shape, n_columns)) if are_counts else rng.normal(size=(*shape, n_columns))
    index = pd.MultiIndex.from_product([list("abcd"[:n]) for n in shape], names=list("uvw"[: len(shape)]))
    path = tmp_path_factory.mktemp("wide") / "data.csv"
    pd.DataFrame(values.reshape(-1, n_columns), index).add_prefix("g").sample(frac=1, random_state=seed).to_csv(path)
    np.testing.assert_array_equal(read_tensor(path), values)


def test_numeric_id_columns_and_their_annotations(read):
    ids = pd.DataFrame(product([30, 4, 100], [24, 2]), columns=["donor", "t"])
    frame = pd.concat([ids, matrix(20).reset_index(drop=True)], axis=1).assign(status=list("aabbaa"))
    x = read(frame.to_csv(index=False))
    assert x.sizes == {"donor": 3, "t": 2, "column": 20}
    assert x.status.values.tolist() == ["b", "a", "a"]
    assert x.loc["100", "2", "s20"] == frame.s20[5]
    assert read(frame.to_csv(index=False), modes=["protein", "t", "donor"]).dims == ("protein", "t", "donor")


@pytest.mark.parametrize("rows", ["gene", None])
def test_a_second_header_of_times_is_no_row_of_values(read, rows):
    frame = matrix(4).set_axis(pd.MultiIndex.from_product([["a", "b"], [1, 24]], names=["drug", "time"]), axis=1)
    x = read(frame.rename_axis(rows).to_csv())
    assert x.dims == (rows or "row", "drug", "time")
    np.testing.assert_array_equal(x, frame.to_numpy().reshape(6, 2, 2))


def test_a_column_below_the_limit_of_detection_is_not_taken_for_labels(read, frame):
    with pytest.raises(InputError, match="row 2, column 's1': '<LOD'"):
        read(frame.assign(s1="<LOD").to_csv())


def test_numeric_modes_beside_an_id_make_a_long_table(read):
    rows = (f"w{n},{i},{j},{n / 7}" for n, (i, j) in enumerate(product([5, 6, 7], [1, 2, 4])))
    assert read(lines("well,i,j,v", *rows)).dims == ("i", "j")


def test_modes_in_column_names(read):
    frame = matrix(7).set_axis(["a_24h", "a_2h", "b_24h", "b_2h", "TNF_a_24h", "TNF_a_2h", "ctrl"], axis=1)
    x = read(frame.to_csv(), split="_", modes=["ligand", "time"])
    assert x.dims == ("gene", "ligand", "time")
    assert x.time.values.tolist() == ["2h", "24h", "(none)"]
    np.testing.assert_array_equal(x.loc[:, "TNF_a", "2h"], frame.TNF_a_2h)
    np.testing.assert_array_equal(x.loc[:, "ctrl", "(none)"], frame.ctrl)
    assert read(frame.to_csv(), split="none").shape == frame.shape


@pytest.mark.parametrize(
    ("name", "cells"), [("gene count", [12, 7, 33, 7, 90, 4]), ("protein mass", [1.5, 0.2, 3.1, 2.7, 9.4, 4.8])]
)
def test_an_id_word_does_not_turn_values_into_labels(read, name, cells):
    frame = matrix(3).set_axis([name, "drug a", "drug b"], axis=1).assign(**{name: cells})
    np.testing.assert_array_equal(read(frame.to_csv()), frame)


@pytest.mark.parametrize(("name", "n_notes"), [("patient age", 1), ("entrez id", 0), ("dose (uM)", 0)])
def test_numbers_that_may_be_labels_or_values_are_pointed_out(read, name, n_notes):
    frame = matrix(4).set_axis([name, "a", "b", "c"], axis=1).assign(**{name: [61, 47, 33, 70, 59, 42]})
    x = read(frame.to_csv())
    np.testing.assert_array_equal(x, frame.iloc[:, 1:])
    assert sum("read as labels" in note for note in x.attrs["notes"]) == n_notes
