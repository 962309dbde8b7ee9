import numpy as np
import pytest
import xarray as xr

from cocluster import InputError, read_tensor
from cocluster.data.inspection import inspect_file
from cocluster.data.settings import ReadOptions

CELLS = np.arange(24.0).reshape(2, 3, 4) + 0.5


@pytest.fixture(params=["long.csv", "wide.csv", "array.npy", "array.nc"])
def path(request, tmp_path):
    x = xr.DataArray(CELLS, {"u": list("ab"), "v": list("pqr"), "w": list("klms")}, name="y")
    path = tmp_path / request.param
    write = {
        "long.csv": x.to_series().to_csv,
        "wide.csv": x.to_series().unstack().to_csv,
        "array.npy": lambda path: np.save(path, CELLS),
        "array.nc": x.to_netcdf,
    }
    write[path.name](path)
    return path


def test_a_name_moves_with_its_mode_in_any_format(path):
    layout = "wide" if path.name == "wide.csv" else None
    plain = read_tensor(path, layout=layout)
    a, b, c = plain.dims
    options = ReadOptions(layout=layout, rename={a: c, c: a, b: "drug"}, order=[c, a])
    x = read_tensor(path, **dict(options))
    assert x.dims == (a, c, "drug")
    assert np.array_equal(x.values, CELLS.transpose(2, 0, 1))
    assert x.values.flags.c_contiguous
    assert x[a].values.tolist() == plain[c].values.tolist()
    found = inspect_file(path, options)
    assert (found.modes, found.read_modes) == (x.dims, (c, a, b))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rename": {"gene": "column"}}, "'gene' cannot be called 'column': another mode"),
        ({"rename": {"gene": "x", "column": "x"}}, "cannot be called 'x': another mode"),
        ({"rename": {"column": "kind"}}, "an annotation of 'gene' has that name"),
        ({"rename": {"kind": "x"}}, "no mode 'kind'. The modes are: gene, column"),
        ({"rename": {"gene": " "}}, "is blank"),
        ({"rename": [("gene", "x"), ("gene", "y")]}, "two names"),
        ({"rename": {"gene": "x"}, "order": ["x"]}, "no mode 'x'"),
        ({"order": ["gene", "gene"]}, "lists 'gene' twice"),
    ],
)
def test_a_clash_or_an_unknown_mode_is_refused(tmp_path, options, message):
    (tmp_path / "m.csv").write_text("gene,kind,a,b,c\ng1,k,1.5,2,3\ng2,k,5.5,6,7\ng3,m,9.5,1,2\n")
    with pytest.raises(InputError, match=message):
        read_tensor(tmp_path / "m.csv", **options)
