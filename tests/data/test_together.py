"""Several files at once: dropped together, in a zip, or in a folder."""

import gzip
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import io, sparse

from cocluster import InputError, read_tensor
from cocluster.cli import main
from cocluster.data.together import Together, sort_files
from cocluster.limits import Limits
from tests.data.matrices import GENES, SHEET, matrix

ABOUT = pd.DataFrame({"symbol": GENES, "kind": [*"aabbcc"]})


@pytest.fixture
def save(tmp_path):
    def save(name, frame):
        frame.to_csv(tmp_path / name, index=frame.index.name is not None)
        return tmp_path / name

    return save


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("step", [1, -1])
def test_a_matrix_its_sheet_its_annotations_and_gene_sets(save, tmp_path, step, is_transposed):
    frame = matrix(12, [*GENES, *(f"g{n}" for n in range(20))])
    data = save("a.csv", frame.T.rename_axis("id") if is_transposed else frame)
    sheet, about, sets = save("b.csv", SHEET), save("c.csv", ABOUT), tmp_path / "d.gmt"
    given = [data, sheet, sets, *[about] * (not is_transposed)]
    assert sort_files(given[::step], Limits()) == Together((data,), sheet, tuple(given[3:]), sets)


def test_a_file_a_slice(save, tmp_path):
    slices = {"24 h": matrix(12), "2 h": matrix(12).iloc[::-1] * 2, "4 h": matrix(12).iloc[1:] + 1}
    paths = tuple(save(f"{name}.csv", frame) for name, frame in slices.items())
    x = read_tensor(tmp_path)
    assert x.file.values.tolist() == ["2 h", "4 h", "24 h"]
    np.testing.assert_allclose(x, [slices[name].reindex(x.gene.values) for name in x.file.values])
    sheet = save("sheet.csv", SHEET)
    assert sort_files([sheet, *paths], Limits()) == Together(paths, sheet)


def test_files_that_do_not_belong_together(save):
    data = save("a.csv", matrix(12))
    with pytest.raises(InputError, match=r"b\.csv lists neither"):
        sort_files([data, save("b.csv", SHEET.drop(columns="id"))], Limits())
    with pytest.raises(InputError, match="each describe the samples"):
        sort_files([data, save("b.csv", SHEET), save("c.csv", SHEET)], Limits())


def test_a_zip_of_one_file_is_that_file(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "x.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("study/m.csv", matrix(40).to_csv())
        archive.writestr("__MACOSX/study/._m.csv", b"\0\5")
    np.testing.assert_array_equal(read_tensor(path), matrix(40))
    with pytest.raises(InputError, match="MAX_UNPACKED_BYTES"):
        read_tensor(path, limits=Limits(max_unpacked_bytes=1500))
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="cannot be unpacked"):
        read_tensor(path)


def test_the_files_of_10x_genomics(tmp_path):
    counts = np.random.default_rng(0).poisson(1, (6, 60))
    (folder := tmp_path / "run").mkdir()
    io.mmwrite(tmp_path / "m.mtx", sparse.coo_array(counts))
    barcodes = [f"AC{n}-1" for n in range(60)]
    texts = {
        "matrix.mtx": (tmp_path / "m.mtx").read_text(),
        "features.tsv": "".join(f"E{n}\t{gene}\tGene Expression\n" for n, gene in enumerate(GENES)),
        "barcodes.tsv": "\n".join(barcodes),
    }
    for name, text in texts.items():
        (folder / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
    x = read_tensor(shutil.make_archive(tmp_path / "run", "zip", folder))
    np.testing.assert_array_equal(x.sel(column=barcodes), counts)
    assert x.symbol.values.tolist() == GENES
    cells = pd.DataFrame({"barcode": barcodes, "type": ["B"] * 30 + ["T"] * 27 + ["NK"] * 3})
    x = read_tensor(folder, samples=cells, aggregate="sum")
    np.testing.assert_array_equal(x.T, [counts[:, :30].sum(1), [np.nan] * 6, counts[:, 30:57].sum(1)])
    cells.to_csv(tmp_path / "cells.csv", index=False)
    found = sort_files([tmp_path / "cells.csv", *folder.iterdir()], Limits())
    assert (set(found.data), found.samples) == (set(folder.iterdir()), tmp_path / "cells.csv")
    (folder / "matrix.mtx.gz").write_bytes(gzip.compress(texts["matrix.mtx"][:-40].encode()))
    with pytest.raises(InputError, match="cut short"):
        read_tensor(folder)


def test_a_folder_on_the_command_line(tmp_path):
    (folder := tmp_path / "times").mkdir()
    for hours in (2, 6, 24):
        (matrix(5) + hours).to_csv(folder / f"{hours}h.csv")
    for source, out in ((folder, "first"), (tmp_path / "first/analysis.cocluster", "again")):
        result = CliRunner().invoke(main, ["run", str(source), "--out", str(tmp_path / out), "--no-images"])
        assert "Shape: 3 × 6 × 5 (file × gene × column)" in result.output
        assert result.exit_code == 0
    assert "is a directory" in CliRunner().invoke(main, ["serve", str(folder)]).output
