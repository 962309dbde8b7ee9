import json
import shutil
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from pathvalidate import is_valid_filename

from cocluster.export import workbook
from cocluster.export.catalogue import EXPORTS, download_name
from cocluster.export.figures import figures
from cocluster.export.tables import members_table, write_csv
from cocluster.hosting.config import Config
from cocluster.hosting.store.workspace import Workspace, example_analysis


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_members_hold_the_planted_block_with_its_name_and_annotations(exported, hostile):
    members = read(exported / "members.csv").query("layer == '1'")
    genes = members.query("mode == 'gene'")
    assert sorted(genes["label"]) == sorted(f"'{label}" if label[0] in "=@" else label for label in hostile)
    assert {*genes["name"], *genes["gene name"]} == {"'=<u>named</u>", "'=up"}
    assert members.query("mode == 'drug/dose'")[["label", "gene name"]].values.tolist() == [[d, ""] for d in "abcd"]
    assert read(exported / "coclusters.csv")["note"][0] == "two\tparts\nhere"


def test_loadings_are_the_models(exported, subject):
    loadings = pd.read_csv(exported / "loadings.csv").filter(like="layer_")
    np.testing.assert_allclose(loadings, np.vstack(subject.findings.fitted.model.factors))


def test_only_formulas_are_defused(tmp_path):
    formulas, plain = ["-1+1", "+A1", " =1", "\t1", "\r=1", "-1\n=2"], ["-1e-3", "-", "a=b", "-.5", "x\r=1"]
    write_csv(pd.DataFrame({"=a": formulas + plain}), tmp_path / "t.csv")
    assert read(tmp_path / "t.csv")["'=a"].tolist() == [f"'{cell}" for cell in formulas] + plain


def test_excel_keeps_labels_as_text(exported, hostile):
    book = openpyxl.load_workbook(exported / "results.xlsx")
    sheets = ["coclusters", "members", "loadings", "named-coclusters", "layers", "joint-groups", "settings"]
    assert book.sheetnames == sheets
    assert {(cell.value, cell.data_type) for cell in book["members"]["E"][1:12]} == {(label, "s") for label in hostile}
    assert book["members"]["F2"].data_type == "n"
    assert ("Layer 2", "msq_filter", "1.05") in book["settings"].values


def test_a_long_table_continues_on_further_sheets(subject, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 7)
    workbook.write(subject, tmp_path / "r.xlsx")
    sheets = pd.read_excel(tmp_path / "r.xlsx", sheet_name=None, engine="openpyxl", dtype=str)
    members = pd.concat(sheet for name, sheet in sheets.items() if name.startswith("members"))
    assert members["label"].tolist() == members_table(subject)["label"].tolist()


def test_gmt_has_a_line_for_each_mode_of_each_cocluster(exported, subject, hostile):
    lines = (exported / "members.gmt").read_text(encoding="utf-8").splitlines()
    assert len(lines) == 3 * sum(len(layer.result.coclusters) for layer in subject.layers)
    assert sorted(lines[0].split("\t")[2:]) == sorted(hostile)


def test_netcdf_labels_the_planted_cells(exported, subject, hostile):
    labels = xr.load_dataset(exported / "labels.nc")
    assert (labels["layer_1"].sel(gene=hostile, drug_dose=list("abcd")) == 1).all()
    assert labels["layer_1"].sum() == 11 * 4 * 3
    np.testing.assert_array_equal(labels["layer_2"], subject.layers[1].result.labels())
    assert json.loads(labels["layer_1"].attrs["names"])["1"]["name"] == "=<u>named</u>"


@pytest.mark.parametrize("example", [None, "il2"])
def test_the_script_finds_the_same_members(subject, opened, example, tmp_path):
    if example:
        subject = opened(Workspace(Config(home=tmp_path / "home")), example_analysis(example))
    for file in subject.files.values():
        shutil.copy(file, tmp_path)
    EXPORTS["reproduce.py"].write(subject, tmp_path / "reproduce.py")
    EXPORTS["members.csv"].write(subject, tmp_path / "page.csv")
    subprocess.run([sys.executable, tmp_path / "reproduce.py"], check=True)
    columns = ["layer", "cocluster", "mode", "label"]
    assert read(tmp_path / "page.csv")["layer"].nunique() > 1
    pd.testing.assert_frame_equal(read(tmp_path / "members.csv")[columns], read(tmp_path / "page.csv")[columns])


def test_no_export_gives_away_a_key(exported, subject):
    secrets = [key.encode() for key in subject.files]
    assert not [path.name for path in exported.iterdir() if any(key in path.read_bytes() for key in secrets)]


def test_figures_carry_their_lines(subject):
    drawn = {name: draw()["layout"] for name, draw in figures(subject.findings).items()}
    assert [*drawn][:4] == ["heatmap", "dendrogram-1-gene", "dendrogram-2-drug-dose", "dendrogram-3-t"]
    assert drawn["msq-filter"]["shapes"][0]["y0"] == pytest.approx(1.05, rel=0.01)
    assert len(drawn["dendrogram-1-gene"]["shapes"]) == 1
    assert {layout["paper_bgcolor"] for layout in drawn.values()} == {"#ffffff"}


@given(st.text() | st.text("𠀀é./", min_size=100))
def test_any_title_gives_a_safe_name(title):
    name = download_name(title, "analysis.cocluster")
    assert is_valid_filename(name) and name.endswith("analysis.cocluster") and name[0] not in ".-"


def test_the_catalogue_loads_no_heavy_library():
    code = "import sys, cocluster.export.catalogue; print({'numpy', 'jinja2', 'xlsxwriter'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
