from contextlib import nullcontext

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cocluster import InputError
from cocluster.data.formats import streamed
from cocluster.data.formats.streamed import Streamed

FORMS = [np.asarray, sparse.csr_array, sparse.csc_array, sparse.coo_matrix]
GENES = [f"g{n}" for n in range(23)]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(streamed, "BLOCK_VALUES", 200)
    monkeypatch.setattr(streamed, "PIECE_VALUES", 30)


def stored(matrix, file):
    parts = {key: getattr(matrix, key) for key in ("data", "indices", "indptr") if getattr(matrix, key) is not None}
    parts = {key: file.create_dataset(key, data=part, compression="gzip") for key, part in parts.items()}
    return Streamed(matrix.shape, **parts, by_feature=matrix.by_feature)


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("form", FORMS)
def test_sums_are_those_of_pandas(tmp_path, form, dtype, on_disk):
    rng = np.random.default_rng(0)
    values = (rng.uniform(0, 250, (150, 23)) * (rng.random((150, 23)) < 0.3)).astype(dtype)
    values[:3] = values[-20:] = values[:, 5] = 0
    if values.dtype.kind == "f":
        values[rng.random(values.shape) < 0.01] = np.nan
    groups = rng.choice([-1, 0, 1, 3, 4, 299], 150)
    groups[40:100] = -1
    with h5py.File(tmp_path / "x.h5", "w") if on_disk else nullcontext() as file:
        matrix = Streamed.of(form(values))
        totals, counts = (stored(matrix, file) if on_disk else matrix).sums("x", GENES, groups, 301)
    wanted = pd.DataFrame(values, dtype=float).groupby(groups)
    np.testing.assert_allclose(totals.T, wanted.sum().reindex(range(301), fill_value=0), rtol=1e-12)
    np.testing.assert_array_equal(
        np.broadcast_to(counts, totals.shape).T, wanted.count().reindex(range(301), fill_value=0)
    )


@pytest.mark.parametrize("form", FORMS)
def test_single_precision_loses_no_count_and_an_empty_matrix_is_zero(form):
    values, groups = np.array([[2**24], [1], [1], [1]], np.float32), np.zeros(4, int)
    assert Streamed.of(form(values)).sums("x", GENES, groups, 1)[0].item() == 2**24 + 3
    assert Streamed.of(form(0 * values)).sums("x", GENES, groups, 1)[0].item() == 0


@pytest.mark.parametrize("form", FORMS)
def test_infinities_and_complex_numbers_are_refused(form):
    with pytest.raises(InputError, match="infinite value of g1"):
        Streamed.of(form(np.array([[1, np.inf], [1, -np.inf]]))).sums("x", GENES, np.zeros(2, int), 1)
    with pytest.raises(InputError, match="complex"):
        Streamed.of(form(np.eye(2) * 1j)).sums("x", GENES, np.zeros(2, int), 1)


@pytest.mark.parametrize("by_feature", [False, True])
@pytest.mark.parametrize(
    ("indices", "ends"),
    [([0, 2], [0, 1, 2]), ([0, -1], [0, 1, 2]), ([0, 2**32], [0, 1, 2]), ([0, 1], [0, 2, 1]), ([0, 1], [0, 1, 9])],
)
def test_damaged_indices_never_reach_scipy(tmp_path, indices, ends, by_feature):
    with h5py.File(tmp_path / "x.h5", "w") as file, pytest.raises(InputError, match="x is damaged"):
        stored(Streamed((2, 2), np.ones(2), np.array(indices), np.array(ends), by_feature), file).sums(
            "x", GENES, np.arange(2), 2
        )
