import numpy as np
import pandas as pd
import pytest
import xarray as xr

from cocluster import preprocess
from cocluster.prepare.ordering import ordering


def table(name, labels):
    values = np.random.default_rng(0).normal(size=(30, len(labels)))
    return xr.DataArray(values, {"gene": [f"G{n}" for n in range(30)], name: labels})


@pytest.mark.parametrize(
    ("name", "labels", "expected"),
    [
        ("when", ["Day4", "Day8", "Day0"], [2, 0, 1]),
        ("level", ["10 um", "0.37 um", "1.11 um"], [1, 2, 0]),
        ("pert_time", [24, 6, 48], [1, 0, 2]),
        ("sample", ["2021-03-01", "2020-12-31", "2021-01-15"], [1, 2, 0]),
        ("sample", pd.to_datetime(["2021-03-01", "2020-12-31"]), [1, 0]),
        ("dose", ["10 um", "1 um", "(none)"], [2, 1, 0]),
        ("dose", ["10 um", "(none)", "1 um"], [1, 2, 0]),
        ("place", ["rank2", "rank10", "rank1"], [2, 0, 1]),
        ("when", ["autumn", "spring", "summer", "winter"], [1, 2, 0, 3]),
        ("when", ["Fri", "Mon", "Tue"], [1, 2, 0]),
        ("when", ["April", "March", "May"], [1, 0, 2]),
        ("keeper", ["April", "May", "Ann"], None),
        ("drug", ["a", "b", "(none)"], None),
        ("donor", [1869, 1931, 2159], None),
        ("passage id", ["P1", "P2", "P3"], None),
        ("image", [3, 1, 2], None),
        ("time", ["early", "late"], None),
    ],
)
def test_ordered_modes_are_recognised(name, labels, expected):
    order = ordering(table(name, labels), 1)
    assert (order if order is None else order.tolist()) == expected


def test_a_mark_overrules_and_changes_no_value():
    x = table("stage", ["egg", "larva", "adult"])
    marked = preprocess(x, ordered="stage")
    assert ordering(marked, 1).tolist() == [0, 1, 2]
    np.testing.assert_array_equal(marked, x)
    assert ordering(preprocess(table("time", [0, 4, 8]), unordered="time"), 1) is None


@pytest.mark.parametrize("seed", range(5))
def test_a_numbered_mode_is_ordered_only_if_values_change_smoothly_along_it(seed):
    rng, coords = np.random.default_rng(seed), {"a": np.arange(40), "b": np.arange(100)}
    walks = xr.DataArray(np.cumsum(rng.normal(size=(40, 100)), axis=1), coords)
    assert ordering(walks, 0) is None
    assert ordering(walks, 1).tolist() == list(range(100))
    two_groups = xr.DataArray(rng.normal(size=(40, 100)) + 10 * (np.arange(100) < 50), coords)
    assert ordering(two_groups, 1) is None
