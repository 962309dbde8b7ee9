"""Every role on offer, for every previewed column."""

import numpy as np
import pytest

from cocluster import read_tensor
from cocluster.data.inspection import inspect_file
from cocluster.data.settings import ReadOptions

SHEET = "sample,drug,dose,name\ns1,a,1,p\ns2,a,2,p\ns3,b,1,q\ns4,b,2,q\n"
ROWS = ["1.5,2.5,3.5,4.5", "5.5,6.1,7.1,8.1", "9.5,1.2,2.2,3.2"]


def matrix(ids, *labels):
    return "\n".join([f"{ids},s1,s2,s3,s4", *map(",".join, zip(labels, ROWS, strict=True))])


FILES = {
    "a shared annotation": (matrix("gene,name", "g1,x", "g2,x", "g3,y"), SHEET),
    "rows called sample": (matrix("sample", "g1", "g2", "g3"), SHEET),
    "unnamed keys": (matrix("", "g1", "g2", "g3"), SHEET.removeprefix("sample")),
    "samples as rows": (
        "sample,name,f,g,h\ns1,k,1.5,2.5,3.5\ns2,k,4.5,5.5,6.5\ns3,m,7.5,8.5,9.5\ns4,m,1.1,2.1,3.1\n",
        SHEET,
    ),
    "long": ("gene,sample,y\n" + "".join(f"g{g},s{s},{g + s / 7}\n" for g in (1, 2, 3) for s in (1, 2, 3, 4)), SHEET),
    "counts": ("site,ant,bee,fly\nx,1,2,3\ny,4,2,6\nz,7,8,1\n", None),
    "repeated names": ("probe,A,A,B,B\n" + "\n".join(f"g{n},{row}" for n, row in enumerate(ROWS)), None),
}


@pytest.fixture
def saved(tmp_path):
    def save(name):
        data, sheet = FILES[name]
        (tmp_path / "data.csv").write_text(data)
        (tmp_path / "sheet.csv").write_text(sheet or "")
        return tmp_path / "data.csv", ReadOptions(samples=sheet and str(tmp_path / "sheet.csv"), aggregate="mean")

    return save


@pytest.mark.parametrize("name", FILES)
def test_a_role_lands_on_its_column_and_can_be_taken_back(saved, name):
    path, options = saved(name)
    found = inspect_file(path, options)
    for table, preview in enumerate(found.previews):
        assert all(preview.roles)
        assert len(set(preview.columns)) == len(preview.columns)
        for column, before, offered in zip(preview.columns, preview.roles, preview.offered, strict=True):
            for role in set(offered) - {before}:
                chosen = found.with_role(options, column, role, table)
                after = inspect_file(path, chosen)
                assert "has no column '" not in after.problem, (column, role)
                # Whether a column can describe a mode depends on its cells, and the page says so if it cannot.
                assert after.role_of(column, table) == role or after.problem or role == "annotation", (column, role)
                if after.role_of(column, table) == role and not after.problem:
                    values = [c for c, was in zip(preview.columns, preview.roles, strict=True) if was == "value"]
                    assert all(after.role_of(c, table) == "value" for c in values if c != column), (column, role)
                    back = inspect_file(path, after.with_role(chosen, column, before, table))
                    assert back.role_of(column, table) == before, (column, role, back.problem)


@pytest.mark.parametrize(("table", "left"), [(0, {"p", "q"}), (1, {"x", "y"})])
def test_leaving_out_a_column_spares_its_namesake(saved, table, left):
    path, options = saved("a shared annotation")
    x = inspect_file(path, inspect_file(path, options).with_role(options, "name", "unused", table)).tensor
    assert {str(v) for name in x.coords if name not in x.dims for v in x[name].values} == left


def test_one_of_several_columns_with_one_name_is_left_out(saved):
    path, options = saved("repeated names")
    found = inspect_file(path, options)
    x = inspect_file(path, found.with_role(options, found.previews[0].columns[2], "unused")).tensor
    assert np.array_equal(x.values[0], [1.5, 3.5, 4.5])


def test_a_name_that_no_column_has_is_pointed_out_when_samples_are_combined(saved):
    path, options = saved("unnamed keys")
    x = read_tensor(path, samples=options.samples, modes=["compound", "dose"], aggregate="mean")
    assert x.shape == (3, 2)
    assert any("No column is called 'compound'" in note for note in x.attrs["notes"])
