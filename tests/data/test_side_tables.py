"""Sample sheets and annotation tables."""

import numpy as np
import pytest

from cocluster.data.read import read_tensor
from cocluster.errors import InputError
from cocluster.limits import Limits
from tests.data.matrices import SAVED_AS, SHEET, lines, matrix


@pytest.mark.parametrize("aggregate", ["mean", "median", "sum"])
@pytest.mark.parametrize("shape", ["matrix", "transposed", "long"])
def test_a_sample_sheet_agrees_with_pandas(read, aggregate, shape):
    frame = matrix(12)
    frame.iloc[0, 0] = np.nan
    long = frame.melt(ignore_index=False, var_name="id").reset_index()
    text = {"matrix": frame.to_csv(), "transposed": frame.T.to_csv(), "long": long.to_csv(index=False)}[shape]
    x = read(text, samples=SHEET.to_csv(index=False), aggregate=aggregate)
    assert x.dims[1:] == ("drug", "dose")
    assert x.dose.values.tolist() == ["500 nM", "2 uM", "10 uM"]
    assert x.cost.values.tolist() == [2, 1.5]
    x = x.rename({x.dims[0]: "gene"})
    expected = long.merge(SHEET).groupby(["gene", "drug", "dose"]).value.agg(aggregate).to_xarray()
    np.testing.assert_allclose(x, expected.reindex_like(x))


@pytest.mark.parametrize("way", [way for way in SAVED_AS if way != "header one field short"])
def test_every_way_of_saving_a_sheet(tmp_path, way):
    matrix(12).to_csv(tmp_path / "data.csv")
    content = SAVED_AS[way](SHEET.to_csv(index=False).replace("uM", "µM"))
    (tmp_path / "sheet.txt").write_bytes(content.encode() if isinstance(content, str) else content)
    x = read_tensor(tmp_path / "data.csv", samples=tmp_path / "sheet.txt")
    assert x.dims == ("gene", "drug", "dose", "rep")
    np.testing.assert_array_equal(x.loc[:, "007", "2 µM", "1"], matrix(12).s11)


def test_samples_on_one_side_only_are_counted_and_named(read):
    x = read(matrix(14).drop(columns="s1").to_csv(), samples=SHEET.to_csv(), modes=["dose", "gene", "drug", "rep"])
    assert x.dims == ("dose", "gene", "drug", "rep")
    assert "2 samples are in data.txt but not in samples.csv, and left out: 's13', 's14'." in x.notes
    assert "1 sample is in samples.csv but not in data.txt, and left out: 's1'." in x.notes
    assert np.isnan(x.loc["10 uM", :, "NA", "1"]).all()


def test_names_that_r_rewrote_still_match(read):
    x = read(matrix(12).add_prefix("X1.").to_csv(), samples=SHEET.assign(id="1-" + SHEET.id).to_csv())
    assert x.shape == (6, 2, 3, 2)


@pytest.mark.parametrize(
    ("sheet", "options", "cause"),
    [
        (SHEET, {"modes": ["drug", "dose"]}, "columns 's9' and 's10' give two values"),
        (SHEET, {"modes": ["drug", "doze"]}, "no column 'doze'"),
        (SHEET, {"modes": ["drug", "dose", "rep"], "limits": Limits(max_cells=71)}, "makes 72 cells"),
        (SHEET.drop(columns="id"), {}, "No column of samples.csv holds the names"),
        (SHEET.replace({"s2": "s1"}), {}, "rows 12 and 13 both describe 's1'"),
        (SHEET.assign(dose=["2 UM", *SHEET.dose[1:]]), {}, "seem to be one label"),
    ],
)
def test_bad_sheets(read, sheet, options, cause):
    with pytest.raises(InputError, match=cause):
        read(matrix(12).to_csv(), samples=sheet.to_csv(index=False), **options)


def test_replicates_in_rows_and_columns_are_pooled(read):
    text = lines("u,v,s1,s2,s3", "a,x,1,2,0", "a,x,9,,0", "a,y,1,1,1", "b,x,1,1,1", "b,y,1,1,1")
    x = read(text, samples=lines("id,kind", "s1,k", "s2,k", "s3,m"), modes=["u", "v", "kind"], aggregate="mean")
    assert x.loc["a", "x", "k"] == 4


def test_annotations_are_joined_by_label(read):
    x = read(matrix(3).to_csv(), annotations=lines("size,symbol,code", "2.5,MYC,007", "1,TP53,12", "9,other,1"))
    np.testing.assert_array_equal(x["size"], [1, np.nan, np.nan, np.nan, 2.5, np.nan])
    assert x.code.values.tolist() == ["12", "", "", "", "007", ""]
    assert "no row for 4 of the labels of 'gene'" in x.notes[-1]


@pytest.mark.parametrize(
    "name", ["bam/{}.sorted.bam", "C:\\run\\{}.bam", "star/{}/Aligned.out.bam", "{}Aligned.out.sam"]
)
def test_columns_that_are_named_after_files_still_match(read, name):
    x = read(matrix(12).rename(columns=name.format).to_csv(), samples=SHEET.to_csv(index=False))
    np.testing.assert_array_equal(x.loc[:, "007", "2 uM", "1"], matrix(12).s11)


@pytest.mark.parametrize("header", [",drug,time", "#SampleID,drug,time\n#q2:types,categorical,categorical"])
def test_sheets_as_r_and_qiime_write_them(read, header):
    x = read(matrix(4).to_csv(), samples=lines(header, "s1,a,2h", "s2,a,6h", "s3,b,2h", "s4,b,6h"))
    assert (x.dims, x.notes) == (("gene", "drug", "time"), [])
    np.testing.assert_array_equal(x.values.reshape(6, 4), matrix(4))
