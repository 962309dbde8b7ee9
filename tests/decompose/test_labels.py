import numpy as np
import pandas as pd
import pytest

import cocluster
from cocluster.analysis.codec import encode

GENES = pd.Index([f"g{n}" for n in range(30)], name="gene")
FRAME = pd.DataFrame(np.random.default_rng(0).normal(3, size=(30, 4)), GENES, pd.Index([*"abcd"], name="drug"))


@pytest.mark.parametrize("fit", [cocluster.sparse_cp, cocluster.cp, cocluster.tucker])
def test_loadings_come_with_their_labels(fit):
    model, bare = fit(FRAME, 2), fit(FRAME.to_numpy(), 2)
    for mode, index in enumerate(FRAME.axes):
        table = model.to_frame(index.name)
        assert (table.index.name, table.index.tolist()) == (index.name, index.tolist())
        assert [*map(str, table.columns)] == ["1", "2"]
        np.testing.assert_array_equal(table, model.factors[mode])
    assert bare.to_frame(1).index.tolist() == [1, 2, 3, 4]
    with pytest.raises(cocluster.InputError, match="gene, drug"):
        model.to_frame("dose")
    assert b"g29" not in encode(model).replace(b"\0", b"")


def test_tucker_draws_and_completes_a_frame_with_its_labels():
    holed = FRAME.mask(FRAME.iloc[0, 0] == FRAME)
    model = cocluster.tucker(holed, 1)
    pd.testing.assert_frame_equal(model.complete(holed).mask(holed.isna()), holed)
    assert model.complete(holed).notna().all(axis=None)
    assert "g29" in cocluster.tucker(FRAME, 2).plot().to_json()
