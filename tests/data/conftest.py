import pytest

from cocluster.data.formats.text import delimited
from cocluster.data.read import read_tensor
from tests.data.matrices import matrix


@pytest.fixture(params=[4, 30], ids=["narrow", "broad"])
def frame(request):
    return matrix(request.param)


@pytest.fixture(params=["one block", "many blocks"])
def read_matrix(request, tmp_path, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr(delimited, "BLOCK_CHARS", 60)
        monkeypatch.setattr(delimited, "HEAD_LINES", 12)

    def read(content, **options):
        for key in {"samples", "annotations"} & options.keys():
            (tmp_path / f"{key}.csv").write_text(options[key], encoding="utf-8")
            options[key] = tmp_path / f"{key}.csv"
        (tmp_path / "data.txt").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_tensor(tmp_path / "data.txt", **options)

    return read


@pytest.fixture
def read(read_matrix):
    return read_matrix
