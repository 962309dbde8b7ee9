"""GCT files."""

import numpy as np
import pytest

from cocluster.errors import InputError
from tests.data.matrices import lines

GCT = lines(
    "#1.3", "2\t5\t1\t2", "id\tgene_symbol\ta\tb\tc\td\te", "drug\tna\tDMSO\tx\tx\ty\ty",
    "dose\tna\t-666\t10\t2\t10\t2", "007\tNA\t1\t2\t3\t4\t5.5", "1e5\t-666\t6\t7\tNA\t9\t-666",
)  # fmt: skip


@pytest.mark.parametrize("text", [GCT, GCT.replace("\n", "\t\t\r\n"), GCT.replace("\t", ";").replace("5.5", "5,5")])
def test_gct(read, text):
    x = read(text)
    assert x.dims == ("gene", "drug", "dose")
    assert x.dose.values.tolist() == ["2", "10", "(none)"]
    assert x.gene_symbol.values.tolist() == ["NA", ""]
    np.testing.assert_array_equal(x.loc["1e5"], [[np.nan, np.nan, 6], [np.nan, 7, np.nan], [np.nan, 9, np.nan]])


def test_gct_1_2(read):
    text = lines("#1.2", "2\t2", "Name\tDescription\ta\tb", "g1\tone\t1\t2", "g2\ttwo\t3\t4")
    assert read(text, ignore=["gene", "Description"]).dims == ("row", "column")
    x = read(text)
    assert x.values.tolist() == [[1, 2], [3, 4]]
    assert x.Description.values.tolist() == ["one", "two"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2\t5\t1", "3\t5\t1", "has 3 rows and 5 samples, but it has 2 rows and 5"),
        ("2\t5\t1", "2\t4\t1", "has 2 rows and 4 samples, but it has 2 rows and 5"),
        ("2\t5\t1\t2", "two", "second line"),
        ("\t1\t2\n", "\t1\t99\n", "cut short"),
        ("\t9", "\tlow", "row 7, column 'd'"),
    ],
)
def test_bad_gct(read, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(GCT.replace(old, new))
