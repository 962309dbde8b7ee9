"""What holds for every format of named arrays, and what is particular to each."""

import gzip
import pickle
import struct
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy import io, sparse

from cocluster.errors import InputError

X = np.arange(24.0).reshape(2, 3, 4) / 7


def write_npz(path, **arrays):
    np.savez_compressed(path, **arrays)


def write_v5(path, **arrays):
    io.savemat(path, arrays, do_compression=True)


def write_v73(path, **arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for key, array in arrays.items():
            file.create_dataset(key, data=array.T, compression="gzip").attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        for key, array in arrays.items():
            file.create_dataset(key, data=array, compression="gzip")


def as_dataset(arrays):
    return xr.Dataset({key: ([f"{key}{n}" for n in range(a.ndim)], a) for key, a in arrays.items()})


def write_nc3(path, **arrays):
    as_dataset(arrays).to_netcdf(path, engine="scipy")


def write_nc4(path, **arrays):
    as_dataset(arrays).to_netcdf(path, engine="h5netcdf", encoding={key: {"zlib": True} for key in arrays})


WRITERS = {"x.npz": write_npz, "v5.mat": write_v5, "v73.mat": write_v73, "x.h5": write_hdf5}
WRITERS |= {"v3.nc": write_nc3, "v4.nc": write_nc4}


@pytest.fixture(params=WRITERS, scope="module")
def saved(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("arrays") / request.param

    def save(**arrays):
        WRITERS[request.param](path, **arrays)
        return path

    return save


@given(
    hnp.arrays(
        st.sampled_from(["f4", "f8", "i2"]),
        hnp.array_shapes(min_dims=2, max_dims=6, max_side=3),
        elements=st.integers(-99, 99),
    )
)
def test_an_array_comes_back(opened, saved, array):
    x = opened(saved(X=array)).content
    np.testing.assert_array_equal(x.values, array.astype(x.dtype), strict=True)
    assert x[x.dims[0]].values.tolist() == [str(n + 1) for n in range(len(array))]


def test_the_only_tensor_is_read_and_the_rest_named(opened, saved):
    file = opened(saved(y=np.ones((2, 2)), X=np.where(X > 1, np.nan, X)), modes=["a", "b", "c"])
    assert (file.variable, set(file.variables), file.content.dims) == ("X", {"X", "y"}, ("a", "b", "c"))
    np.testing.assert_array_equal(file.content, np.where(X > 1, np.nan, X))
    assert "'y' (2 × 2)" in file.content.attrs["notes"][0]


@pytest.mark.parametrize("other", [X[:, :2], np.ones((9, 9))])
def test_several_candidates_are_a_question(opened, refused, saved, other):
    path = saved(X=X, Y=other)
    assert opened(path).content is None
    assert "'X' (2 × 3 × 4)" in opened(path).problem
    np.testing.assert_array_equal(opened(path, variable="Y").content, other)
    refused(path, "no array 'Z'", variable="Z")


def test_bad_arrays(refused, saved):
    refused(saved(X=np.array([[1, 2], [3, -np.inf]])), "infinite value at a = 2, b = 2", modes=["a", "b"])
    refused(saved(X=X * np.nan), "is missing")
    refused(saved(X=X), "3 modes, but 2 names", modes=["a", "b"])
    refused(saved(X=np.ones((2,) * 7)), "2 to 6 modes")


def test_limits_come_before_memory(opened, refused, saved):
    opened(saved(X=X))  # the imports are not counted
    path = saved(X=np.zeros((100, 100, 100)))
    refused(path, "MAX_UNPACKED_BYTES", max_unpacked_bytes=10**6)
    refused(path, "1,000,000 cells", max_cells=999_999)
    if path.suffix != ".mat":  # a version 5 file is unpacked in pieces to be measured
        tracemalloc.start()
        refused(path, "1,000,000 cells", max_cells=999_999)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 2 * 10**6


def test_a_file_cut_short(refused, saved):
    path = saved(X=X)
    whole = path.read_bytes()
    for length in (0, 3, len(whole) // 2, len(whole) - 9):
        path.write_bytes(whole[:length])
        refused(path, "empty|cut short")


@pytest.mark.parametrize("name", ["x.npz", "v5.mat", "v73.mat", "x.h5"])
def test_vectors_label_the_only_mode_that_they_fit(opened, refused, tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path, X=X, nm=np.array([[250, 250.5, 251, 252]]), weight=np.array([[3.0, 1, 2]]))
    x = opened(path).content
    assert x.dims == ("mode 1", "mode 2", "nm")
    assert x.nm.values.tolist() == ["250", "250.5", "251", "252"]
    assert x.weight.values.tolist() == ["3", "1", "2"]
    WRITERS[name](path, X=X[:, :, :3], nm=np.array([[1.0, 2, 3]]))
    assert "nm" not in opened(path).content.coords
    WRITERS[name](path, X=X * 1j)
    refused(path, "complex")


def test_npy(opened, tmp_path):
    np.save(tmp_path / "x.npy", np.asfortranarray(X.astype(">f8")))
    x = opened(tmp_path / "x.npy", modes=["a", "b", "c"]).content
    np.testing.assert_array_equal(x, X)
    assert x.a.values.tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([[{}]]), "Python objects"),
        (np.ones(3), "2 to 6 modes"),
        (np.ones((2, 0)), "empty"),
        (np.ones((2, 2), complex), "real numbers"),
        (np.array([["a", "b"]]), "holds text"),
        (np.array([[1, np.inf]]), "mode 2 = 2"),
        (np.ones((11, 10)), "110 cells"),
    ],
)
def test_bad_npy(refused, tmp_path, array, cause):
    np.save(tmp_path / "x.npy", array)
    refused(tmp_path / "x.npy", cause, max_cells=100)


class Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(opened, refused, tmp_path):
    marker = Marker(tmp_path / "unpickled")
    np.savez(tmp_path / "x.npz", X=X, names=np.array([marker, marker]))
    assert "'names' holds Python objects" in opened(tmp_path / "x.npz").content.attrs["notes"][0]
    refused(tmp_path / "x.npz", "Python objects", variable="names")
    for name in ("x.npy", "x.pkl"):
        (tmp_path / name).write_bytes(pickle.dumps(marker))
        refused(tmp_path / name, "pickle|not a readable")
    assert not marker.path.exists()


def test_a_sparse_npz(refused, tmp_path):
    sparse.save_npz(tmp_path / "x.npz", sparse.csr_array(X[0]))
    refused(tmp_path / "x.npz", "toarray")


def test_matlab_structs_cells_and_sparse(opened, tmp_path):
    path = tmp_path / "x.mat"
    write_v5(path, s={"X": X, "genes": np.array(["NA", "007", "é"], object)}, ids=np.array(["a", "bb"]))
    file = opened(path)
    assert (file.variable, file.content.dims) == ("s.X", ("ids", "s.genes", "mode 3"))
    assert file.content["s.genes"].values.tolist() == ["NA", "007", "é"]
    assert file.content.ids.values.tolist() == ["a", "bb"]
    write_v5(path, S=sparse.csc_array(X[0]))
    np.testing.assert_array_equal(opened(path).content, X[0])


def test_a_wrong_type_code_in_a_matlab_file(refused, tmp_path):
    path = tmp_path / "x.mat"
    io.savemat(path, {"X": X})
    path.write_bytes(path.read_bytes().replace(struct.pack("<II", 9, X.nbytes), struct.pack("<II", 99, X.nbytes)))
    refused(path, "damaged")
    io.savemat(path, {"s": {"X": X}})
    path.write_bytes(path.read_bytes().replace(struct.pack("<4I", 5, 8, 1, 1), struct.pack("<4I", 5, 8, 10**9, 9)))
    refused(path, "damaged")


def test_a_matlab_object_does_not_hide_the_arrays(opened, tmp_path):
    path = tmp_path / "x.mat"
    io.savemat(path, {"X": X})
    texts = b"".join(struct.pack("<HH4s", 1, len(text), text) for text in (b"t", b"MCOS", b"tabl"))
    opaque = struct.pack("<4I", 6, 8, 17, 0) + texts
    path.write_bytes(path.read_bytes() + struct.pack("<II", 14, len(opaque)) + opaque)
    np.testing.assert_array_equal(opened(path).content, X)


def test_matlab_73_structs_cells_and_sparse(opened, tmp_path):
    def put(key, data, kind):
        file.create_dataset(key, data=data).attrs["MATLAB_class"] = np.bytes_(kind)
        return file[key].ref

    matrix = sparse.csc_array(X[0])
    with h5py.File(tmp_path / "x.mat", "w", userblock_size=512) as file:
        file.create_group("s").attrs["MATLAB_class"] = np.bytes_("struct")
        put("s/X", X.T, "double")
        cells = [put(f"#refs#/{t}", np.array([[ord(c)] for c in t], "u2"), "char") for t in ("NA", "007", "é")]
        put("s/genes", np.array([cells], h5py.ref_dtype), "cell")
        file.create_group("S").attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=3)
        file["S"].update(data=matrix.data, ir=matrix.indices.astype("u8"), jc=matrix.indptr.astype("u8"))
    x = opened(tmp_path / "x.mat").content
    np.testing.assert_array_equal(x, X)
    assert x["s.genes"].values.tolist() == ["NA", "007", "é"]
    np.testing.assert_array_equal(opened(tmp_path / "x.mat", variable="S").content, X[0])


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_netcdf_coordinates_and_fill_values(opened, tmp_path, engine):
    values = np.where(X > 3, np.nan, X * 7 / 2)
    days = np.arange("2020-03-01", "2020-03-05", dtype="M8[D]").astype("M8[ns]")
    coords = {"donor": ["NA", "007"], "gene": ["a", "β", "a"], "day": days, "status": ("donor", ["ill", "well"])}
    packing = {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -999}
    saved = xr.DataArray(values, coords, ["donor", "gene", "day"], "v")
    saved.to_netcdf(tmp_path / "x.nc", engine=engine, encoding={"v": packing})
    x = opened(tmp_path / "x.nc").content
    np.testing.assert_allclose(x, values)
    assert (x.donor.values.tolist(), x.status.values.tolist()) == (["NA", "007"], ["ill", "well"])
    assert (x.gene.values.tolist(), x.day.values[0]) == (["a", "β", "a (2)"], "2020-03-01")
    assert "repeated" in x.attrs["notes"][0]


def test_a_files_own_names_stay_with_their_modes(opened, refused, tmp_path):
    xr.DataArray(X, {"a": ["p", "q"]}, ["a", "b", "c"], "v").to_netcdf(tmp_path / "x.nc", engine="scipy")
    x = opened(tmp_path / "x.nc", modes=["c", "a", "b"]).content
    np.testing.assert_array_equal(x, X.transpose(2, 0, 1))
    assert (x.dims, x.a.values.tolist()) == (("c", "a", "b"), ["p", "q"])
    refused(tmp_path / "x.nc", "The modes are 'a', 'b', 'c'", modes=["b", "gene", "c"])


def test_netcdf_cells_that_were_never_written_are_missing(opened, tmp_path):
    saved = xr.DataArray(np.float32([[1, 9.96921e36]]), name="v")
    saved.to_netcdf(tmp_path / "x.nc", engine="h5netcdf", group="run", encoding={"v": {"_FillValue": None}})
    file = opened(tmp_path / "x.nc")
    assert file.variable == "run/v"
    np.testing.assert_array_equal(file.content, [[1, np.nan]])


def test_hdf5_scales_and_fill_values(opened, tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["run/X"], file["genes"] = [[1, -999], [3, 4]], ["NA", "é"]
        file["run/X"].attrs["_FillValue"] = -999
        file["genes"].make_scale()
        file["run/X"].dims[1].attach_scale(file["genes"])
        file["run/X"].dims[0].label = "dose"
    x = opened(tmp_path / "x.h5").content
    np.testing.assert_array_equal(x, [[1, np.nan], [3, 4]])
    assert (x.dims, x.genes.values.tolist()) == (("dose", "genes"), ["NA", "é"])


@pytest.mark.parametrize("ending", [".h5", ".nc", ".mat", ".h5ad"])
@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_no_other_file_is_read(refused, tmp_path, ending, way):
    other, path = str(tmp_path / "other.h5"), tmp_path / f"x{ending}"
    write_hdf5(other, X=X)
    with h5py.File(path, "w") as file:
        if way == "link":
            file["g/X"] = h5py.ExternalLink(other, "X")
        elif way == "storage":
            file.create_dataset("g/X", (4, 4), "u1", external=[(other, 0, 16)])
        else:
            layout = h5py.VirtualLayout(X.shape, X.dtype)
            layout[:] = h5py.VirtualSource(other, "X", X.shape)
            file.create_virtual_dataset("g/X", layout)
    refused(path, "'g/X' points to another file")


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("name", ["x.tns", "x.tns.gz"])
def test_frostt(opened, tmp_path, name, first):
    values = np.where(X > 1, X, 0)
    values[0, 0, 1] = np.nan
    lines = [f"{i + first}\t{j + first}  {k + first} {values[i, j, k]}\r\n" for i, j, k in np.argwhere(values)]
    text = "".join(["# a comment\n\n", *lines]).encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    np.testing.assert_array_equal(opened(tmp_path / name).content, values)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing\n", "no cells"),
        ("1 1 2\n1 2\n", "line 2"),
        ("1 1 2\n1 2 3 4\n", "line 2"),
        ("1 1 2\n\n1 1.5 2\n", "line 3"),
        ("1 -1 2\n", "line 1"),
        ("1 1 inf\n", "line 1"),
        ("1 1 high\n", "line 1"),
        ("1 1 2\n2 2 1\n1 1 4\n", "lines 1 and 3"),
        ("99999999999 99999999999 1\n", "MAX_CELLS"),
    ],
)
def test_bad_frostt(refused, tmp_path, text, cause):
    (tmp_path / "x.tns").write_text(text)
    refused(tmp_path / "x.tns", cause)


def test_frostt_replicates(opened, tmp_path):
    (tmp_path / "x.tns").write_text("1 1 2\n1 1 4\n1 1 NaN\n1 3 NaN\n")
    np.testing.assert_array_equal(opened(tmp_path / "x.tns", aggregate="sum").content, [[6, 0, np.nan]])


@pytest.mark.parametrize(("name", "cause"), [("x.RDS", "write.csv"), ("x.pdf", "CSV"), ("x.tar.gz", "Unpack")])
def test_other_endings_get_advice(refused, tmp_path, name, cause):
    (tmp_path / name).write_text("a,b\n")
    refused(tmp_path / name, cause)


def test_wrong_endings(opened, refused, tmp_path):
    for name in ("x.csv", "x.mat", "x.parquet", "x.xlsx", "x.npy"):
        write_hdf5(tmp_path / name, X=X) if name != "x.mat" else zipfile.ZipFile(tmp_path / name, "w").close()
        refused(tmp_path / name, "seems to be an HDF5 file" if name != "x.mat" else "wrong ending")
    for name in ("x.csv", "x.xls", "x"):
        (tmp_path / name).write_text("a\tb\n1\t2\n")
        assert opened(tmp_path / name) is None
    (tmp_path / "x.npy.gz").write_bytes(gzip.compress(b"x"))
    with pytest.raises(InputError, match="Unpack it first"):
        opened(tmp_path / "x.npy.gz")
