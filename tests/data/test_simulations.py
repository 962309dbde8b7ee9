import subprocess
import sys

import numpy as np
import pytest

from cocluster.data.examples import EXAMPLES, load_example
from cocluster.data.examples.simulations import planted_blocks, thesis_simulation
from cocluster.errors import InputError


@pytest.mark.parametrize(
    ("kind", "box", "total"),
    [
        ("constant", (4, 5, 3), 6 * 7 * 5),
        ("slices", (5, 4, 3), 120),
        ("fibres", (3, 4, 3), 108),
        ("additive", (5, 4, 4), 392),
    ],
)
def test_thesis_simulations_have_the_printed_size_and_values(kind, box, total):
    x = thesis_simulation(kind)
    assert x.sizes == {"row": 10, "column": 10, "slice": 4}
    assert tuple(len(set(indices)) for indices in x.values.nonzero()) == box
    assert np.count_nonzero(x) == np.prod(box)
    assert x.sum() == total


def test_shuffling_moves_labels_with_their_cells():
    x, shuffled = thesis_simulation("additive"), thesis_simulation("additive", shuffle=True)
    assert not np.array_equal(x, shuffled)
    assert shuffled.sortby(list(x.dims)).identical(x)


@pytest.mark.parametrize(("shape", "sizes"), [((500, 50), [30, 10]), ((100, 20, 10, 5), [6, 4, 4, 2])])
def test_planted_blocks_add_their_strengths_to_unit_noise(shape, sizes):
    x, truth = planted_blocks(shape, strengths=(5, -20))
    for strength, block in zip((5, -20), truth, strict=True):
        assert [len(set(indices)) for indices in block] == sizes
        x[np.ix_(*block)] -= strength
    assert abs(x).max() < 5
    assert x.std() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_are_as_listed(name):
    x = load_example(name)
    assert x.shape == EXAMPLES[name].shape
    assert all(x.indexes[mode].is_unique for mode in x.dims)


def test_real_examples_keep_their_labels_with_their_cells():
    from tensorly.datasets import load_IL2data

    assert load_example("il2").sel(time="4", dose="84")[2, 1] == load_IL2data().tensor[2, 0, 0, 1]
    assert (load_example("covid").status == "Negative").sum() == 39


def test_listing_the_examples_loads_no_numerical_library():
    code = "import sys, cocluster.data.examples; print({'numpy', 'xarray', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("build", [load_example, thesis_simulation])
def test_an_unknown_name_lists_the_known_ones(build):
    with pytest.raises(InputError, match="slices, fibres, additive"):
        build("fibers")
