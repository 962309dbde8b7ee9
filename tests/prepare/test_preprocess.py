import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from cocluster.decompose.algebra import slabs
from cocluster.errors import InputError
from cocluster.prepare.preprocess import preprocess
from cocluster.prepare.settings import Preparation

modes = st.integers(0, 2)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.integers(0, 99), modes, modes, modes, st.sampled_from([1e-6, 1, 1e6]))
def test_agrees_with_plain_numpy_in_any_units(seed, top, center, scale, unit):
    rng = np.random.default_rng(seed)
    x = rng.normal(3, 1, (7, 6, 5))
    x[rng.random(x.shape) < 0.2] = np.nan
    variances = [np.nanvar(one) for one in np.moveaxis(x, top, 0)]
    expected = x.take(np.sort(np.argsort(variances)[-4:]), top)
    expected -= np.nanmean(expected, center, keepdims=True)
    for one in np.moveaxis(expected, scale, 0):
        one /= np.sqrt(np.nanmean(one**2))
    x *= unit
    x.flags.writeable = False
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slabs, "CHUNK_CELLS", 60)
        np.testing.assert_allclose(preprocess(x, top={top: 4}, center=center, scale=scale), expected, atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("center", [1, (1, 2)])
def test_flat_slices_end_as_zero(dtype, center):
    x = np.random.default_rng(0).normal(size=(5, 1001, 3)).astype(dtype)
    x[0], x[1], x[2], x[3] = 0.1, 0, np.nan, 1e6 / 3
    x[3, ::2] = np.nextafter(x[3, ::2], 0)
    result = preprocess(x, center=center, scale=0).values
    assert result.dtype == dtype
    assert not result[[0, 1, 3]].any()
    assert np.isnan(result[2]).all()
    assert result[4].std() == pytest.approx(1, rel=1e-4)


def test_annotations_follow_the_kept_labels():
    coords = {"gene": ["a", "b", "c"], "symbol": ("gene", ["A", "B", "C"])}
    x = xr.DataArray([[0, 5], [np.nan, np.nan], [0, 9]], coords, ("gene", "drug"))
    assert list(preprocess(x, top={"gene": 2}, scale="gene").symbol) == ["A", "C"]


def test_nothing_asked_copies_nothing():
    x = np.ones((3, 3))
    assert np.shares_memory(preprocess(x).values, x)


def test_settings_survive_json():
    settings = Preparation.of(center="drug", scale=[0, "1"], top={"gene": 5})
    assert Preparation.model_validate_json(settings.model_dump_json()) == settings
    assert [step.split()[0] for step in settings.steps()] == ["Keep", "Centre", "Scale", "Scale"]


@pytest.mark.parametrize(
    ("fields", "cause"), [({"center": "gene"}, "no mode 'gene'"), ({"top": {0: 0}}, "top"), ({"scale": 0}, "infinite")]
)
def test_bad_input_is_named(fields, cause):
    with pytest.raises(InputError, match=cause):
        preprocess(np.array([[1, np.inf], [2, 3]]), **fields)
