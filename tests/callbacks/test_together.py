"""Several files that are dropped on the page at once."""

import numpy as np
import pytest

from cocluster import InputError
from tests.data.matrices import SHEET, matrix


def names(client):
    return sorted(path.name for path in client.desk.library.files().values())


def test_a_file_a_slice_becomes_one_upload(client, tmp_path):
    slices = {f"dose_{n}.csv": matrix(12) * n for n in (1, 2, 3)}
    for name, frame in slices.items():
        frame.to_csv(tmp_path / name)
    client.drop(*(tmp_path / name for name in slices))
    np.testing.assert_allclose(client.desk.raw(client.tab.draft), [*slices.values()])
    assert (names(client), [*(tmp_path / "staging").glob("room-*")]) == (["dose_1 and 2 more.zip"], [])


def test_files_that_do_not_belong_together_are_refused_and_not_kept(client, tmp_path):
    matrix(12).to_csv(data := tmp_path / "data.csv")
    SHEET.map(lambda cell: f"other {cell}").to_csv(sheet := tmp_path / "sheet.csv", index=False)
    with pytest.raises(InputError, match=r"sheet\.csv lists neither"):
        client.drop(data, sheet)
    assert names(client) == []
