import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cocluster import InputError, msq, msr


def plain_msr(block):
    residues = [
        block[cell]
        - sum(np.nanmean(block.take(index, mode)) for mode, index in enumerate(cell))
        + (block.ndim - 1) * np.nanmean(block)
        for cell in np.ndindex(block.shape)
        if not np.isnan(block[cell])
    ]
    return np.mean(np.square(residues))


@given(seed=st.integers(0, 10**6), order=st.integers(2, 6), missing=st.sampled_from([0, 0.1, 0.6]))
def test_scores_follow_their_definitions(slow_fit, seed, order, missing):
    rng = np.random.default_rng(seed)
    block = rng.normal(3, 2, rng.integers(1, 6 if order < 4 else 4, order))
    block.flat[1:] = np.where(rng.random(block.size - 1) < missing, np.nan, block.flat[1:])
    assert msr(block) == pytest.approx(slow_fit(block)[0] if missing else plain_msr(block), abs=1e-10)
    assert msq(block) == pytest.approx(np.nanvar(block), abs=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_rounding_scores_exactly_zero(unit, dtype):
    a, b, c = np.ix_(*np.random.default_rng(0).random((3, 7)))
    assert msr((unit * (100 + a + b + c)).astype(dtype)) == 0
    assert msq(np.full((7, 9), 0.1 * unit, dtype)) == 0


def test_no_observed_cell_and_infinite_cells():
    assert np.isnan(msr(np.full((2, 2), np.nan)))
    with pytest.raises(InputError, match="infinite"):
        msq(np.array([[1, np.inf]]))
