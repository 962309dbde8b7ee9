"""The exports hold all that the analysis holds."""

import html
import json
import re
import runpy
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from plotly.io.json import to_json_plotly

import cocluster
from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.fitted import FittedTensor
from cocluster.analysis.results import Results
from cocluster.analysis.settings import Analysis, Name, Recipe
from cocluster.analysis.studies.recurrence import MOVED
from cocluster.analysis.studies.stability import StabilityStudy
from cocluster.cli import main
from cocluster.export import report
from cocluster.export.catalogue import EXPORTS
from cocluster.export.subject import ExportSubject
from cocluster.export.tables import further_tables
from layouts.checks import stability_panel


def run(file, out, *flags):
    done = CliRunner().invoke(main, ["run", *map(str, [file, "--out", out, "--no-images", *flags])])
    assert done.exit_code == 0, done.output
    return out


def tables_in(folder):
    text = {"dtype": str, "keep_default_na": False}
    sheets = pd.read_excel(folder / "results.xlsx", sheet_name=None, engine="openpyxl", **text)
    return sheets | {path.name: pd.read_csv(path, **text) for path in folder.glob("*.csv")}


def report_of(subject, folder):
    report.write(subject, folder / "report.html")
    return read_report(folder)


def read_report(folder):
    """Return the report's markup without its scripts, and its figures."""
    page = (folder / "report.html").read_text(encoding="utf-8")
    figures = [json.loads(text) for text in re.findall(r'<script type="application/json">(.*?)</script>', page)]
    return html.unescape(re.sub(r"<script.*?</script>", "", page, flags=re.DOTALL)), figures


@pytest.fixture
def counts(tmp_path):
    """Counts of probes, the last of which has none, and whose first ten are high in half the samples."""
    values = np.random.default_rng(0).poisson(20, (30, 6, 3)).astype(float)
    values[:10, :3] += 200
    values[-1] = 0
    coords = {"probe id": [f"p{n}_at" for n in range(30)], "sample": list("abcdef"), "time": list("xyz")}
    x = xr.DataArray(values, coords, [*coords], "n").assign_coords(
        symbol=("probe id", [f"S{n // 2}" for n in range(30)])
    )
    x.to_netcdf(tmp_path / "counts.nc", engine="h5netcdf")
    (tmp_path / "sets.gmt").write_text("HIGH\tna\tS0\tS1\tS2\tS3\tS4\nLOW\tna\tS7\tS8\tS9\tS10\tS11\n")
    return tmp_path / "counts.nc"


@pytest.mark.parametrize("case", ["correspondence", "tucker", "l1000"])
def test_symbols_go_wherever_labels_go(case, counts, tmp_path, request):
    file, sets, annotation = counts, tmp_path / "sets.gmt", "symbol"
    flags = ["--correspondence"] if case == "correspondence" else ["--tucker", 2]
    if case == "l1000":
        shared, annotation = request.getfixturevalue("shared_data"), "pr_gene_symbol"
        file, sets = shared / "l1000_plate/test_l1000.gct", shared / "gene_sets/h.all.v7.0.symbols.gmt"
        flags += ["--aggregate", "mean", "--control", "pert_iname=DMSO", "--top", "pert_iname=12"]
    out = run(file, tmp_path / "out", "--robust-pca", "--gene-sets", sets, "--layers", 2, *flags)
    genes = cocluster.read_tensor(file, aggregate="mean")[annotation]
    symbols = dict(zip(genes[genes.dims[0]].values.astype(str), genes.values, strict=True))
    shutil.copy(file, again := shutil.copytree(out, tmp_path / "again"))
    runpy.run_path(str(again / "reproduce.py"))

    tables, checked = tables_in(out) | {f"script {k}": table for k, table in tables_in(again).items()}, set()
    for name, table in tables.items():
        for head, column in table.items():
            if (is_gene := column.isin([*symbols])).any() and head in ("label", genes.dims[0]):
                assert table["symbol"][is_gene].tolist() == column[is_gene].map(symbols).tolist(), name
                checked.add(name)
            else:
                assert not column.str.contains(r"_at\b").any(), (name, head)
    maps = ["ca-coordinates", "ca-unfolded-coordinates"] if case == "correspondence" else ["tucker-loadings"]
    expected = ["members", "loadings", "joint-groups", "robust-pca-ranking", "plain-pca-ranking", *maps]
    assert {form.format(name) for name in expected for form in ("{}", "{}.csv", "script {}.csv")} <= checked
    enriched = tables["plain-pca-enrichment"]["members"][0].split(", ")
    assert {*enriched} <= {*symbols.values()}
    assert {*(out / "members.gmt").read_text().splitlines()[0].split("\t")[2:]} <= {*symbols.values()}
    coords = xr.load_dataset(out / "labels.nc")["layer_1"].coords.values()
    assert [*symbols.values()] in [coord.values.tolist() for coord in coords]
    ranking = read_report(out)[0].partition('id="robust-pca-ranking"')[2].partition("</table>")[0]
    assert all(f">{symbol}<" in ranking for symbol in tables["robust-pca-ranking"]["symbol"][:20])


def test_slices_are_named_by_symbols_and_stay_distinct(counts):
    model = cocluster.robust_pca(cocluster.read_tensor(counts)[:3], modes=("sample", "time"))
    assert [*model.ranking().columns[2:]] == ["score: S0 (p0_at)", "score: S0 (p1_at)", "score: S1"]


def test_the_groups_in_view_reach_the_tables_the_report_and_the_script(counts, tmp_path):
    settings = {"version": 1, "recipe": {"data": "data"}, "layers": [{}] * 3}
    (tmp_path / "s.json").write_text(json.dumps(settings | {"focus": {"grouped_mode": 1, "n_groups": 2}}))
    tables = tables_in(out := run(counts, tmp_path / "out", "--settings", tmp_path / "s.json"))
    for name in ("joint-groups", "joint-groups.csv"):
        assert tables[name].values.tolist() == [["sample", *pair] for pair in zip("abcdef", "111222", strict=True)]
    assert all(words in read_report(out)[0] for words in (">a, b, c<", ">d, e, f<", "sample were put in 2 groups by"))
    script = runpy.run_path(str(shutil.copy(out / "reproduce.py", tmp_path)))
    assert (tmp_path / "joint-groups.csv").read_bytes() == (out / "joint-groups.csv").read_bytes()
    assert script["raw"].equals(cocluster.read_tensor(counts))


@pytest.fixture(scope="module")
def studied():
    """A study of two layers, the first with 15 × 10 co-clusters, on 26 slices."""
    rng = np.random.default_rng(0)
    values = np.einsum("ir,jr,kr->ijk", *(rng.uniform(1, 9, (n, 2)) for n in (40, 30, 26)))
    x = cocluster.preprocess(values + rng.normal(size=values.shape))
    recipe = Recipe.of(data="constant", fit={"n_layers": 2, "decomposition": "cp", "max_iter": 2000})
    analysis = Analysis.start(recipe).with_lines(n_clusters=(15, 10, 1), msr_filter=None, msr_merge=None)
    analysis = analysis.with_lines(detail="grid")
    analysis = analysis.replace(stability={"snr": (5, 50), "repeats": 1})
    results, model = Results(), cocluster.cp(x, 2, max_iter=2000)
    context = ExportSubject(LayerFindings(fitted := FittedTensor(x, model), analysis), "", {}).context
    analysis = results.holding(analysis, None, lambda *_: model)
    analysis = results.holding(analysis, StabilityStudy.for_analysis(analysis), lambda _, study: study.run(context))
    return ExportSubject(LayerFindings(fitted, analysis), "Many", {}, results)


def test_every_coclusters_recurrence_is_exported_and_listed(studied, tmp_path):
    study = studied.stability
    EXPORTS["results.xlsx"].write(studied, tmp_path / "results.xlsx")
    sheets = pd.read_excel(tmp_path / "results.xlsx", sheet_name=None, engine="openpyxl")
    expected = study.recurrence.query("score == 'msr'")
    assert sheets["stability-recurrence"][[*expected]].values.tolist() == expected.values.tolist()
    np.testing.assert_allclose(sheets["stability-ari"][[*study.table]], study.table)
    shares = expected.query("layer == 1")["share"].tolist()
    assert len(shares) == 2 * 150
    listed = report_of(studied, tmp_path)[0].partition('id="recurrence-1"')[2].partition("</table>")[0]
    assert re.findall(r"<td>(\d+)%", listed) == [f"{100 * share:.0f}" for share in shares]
    page = to_json_plotly(stability_panel(studied.findings, study.settings, study))
    assert [float(share) for share in re.findall(r'"c[01]":([\d.]+)', page)] == shares


def test_a_layer_whose_lines_have_moved_has_a_note_for_its_recurrence(studied, tmp_path):
    findings = studied.findings
    moved = replace(
        studied, findings=LayerFindings(findings.fitted, findings.analysis.with_lines(n_clusters=(2, 2, 1)))
    )
    tables = further_tables(moved)
    first, second = (rows for _, rows in tables["stability-recurrence"].groupby("layer"))
    assert (first["note"].tolist(), first["share"].count()) == ([MOVED], 0)
    assert second["share"].count() == 2 * len(moved.layers[1].result.coclusters) > 0
    assert tables["stability-ari"]["note"].tolist() == [MOVED, MOVED, "", ""]
    page = report_of(moved, tmp_path)[0]
    assert (page.count(MOVED), re.findall(r'id="recurrence-(\d)', page)) == (1, ["2"])


def test_names_whose_coclusters_are_gone_keep_their_members(subject, hostile, tmp_path):
    fitted, results = subject.findings.fitted, Results()
    analysis = results.with_members(subject.findings).with_view(layer=0)
    unknown = Name(members="0", name="Unknown", layer=7, lines=analysis.layer.lines)
    analysis = analysis.replace(names=[*analysis.names, unknown])
    split = analysis.with_lines(n_clusters=(1, 1, 3), msr_filter=None, msr_merge=None)
    for now, status, number in ((analysis, "current", "1"), (split, "earlier", "")):
        one = ExportSubject(LayerFindings(fitted, now), "", subject.files, results)
        for name in ("results.xlsx", "named-coclusters.csv"):
            EXPORTS[name].write(one, tmp_path / name)
        tables = tables_in(tmp_path)
        *rows, last = tables["named-coclusters"].values.tolist()
        assert last == ["Unknown", "earlier", "8", "", "", "", ""]
        assert {tuple(row[:4]) for row in rows} == {("=<u>named</u>", status, "1", number)}
        assert sorted(row[5] for row in rows) == sorted([*hostile, *"abcd", "t1", "t2", "t3"])
        assert rows[0][6] == "two\tparts\nhere"
        assert (
            tables["named-coclusters.csv"].map(lambda cell: cell.removeprefix("'")).equals(tables["named-coclusters"])
        )
    section = report_of(one, tmp_path)[0].partition('id="earlier-names"')[2].partition("</section>")[0]
    assert all(words in section for words in ("=<u>named</u>", "two\tparts", "Unknown", *hostile))


def test_the_report_draws_every_page_of_slices_up_to_a_bound(studied, tmp_path, monkeypatch):
    def heatmaps(figures):
        return {json.dumps(f) for f in figures if f["layout"]["title"]["text"].startswith("Layer 1: data")}

    page, figures = report_of(studied, tmp_path)
    assert (len(heatmaps(figures)), "pages of slices are drawn" in page) == (3, False)
    monkeypatch.setattr(report, "MAX_PAGES", 2)
    page, figures = report_of(studied, tmp_path)
    assert (len(heatmaps(figures)), "The first 2 of 3 pages" in page) == (2, True)


def test_a_robust_part_is_named_in_the_head_and_in_every_title(counts, tmp_path):
    page, figures = read_report(run(counts, tmp_path / "out", "--part", "low_rank", "--tucker", 2))
    assert "low-rank part of a robust PCA" in page.partition("</header>")[0]
    assert {f["layout"]["title"]["subtitle"]["text"] for f in figures} == {"The low-rank part of a robust PCA"}
    figures = read_report(run(counts, tmp_path / "both", "--part", "low_rank", "--robust-pca"))[1]
    titles = [figure["layout"]["title"] for figure in figures]
    assert [title["text"][:10] for title in titles if "subtitle" not in title] == ["Robust PCA"] * 3
    script = runpy.run_path(str(shutil.copy(tmp_path / "both/reproduce.py", tmp_path)))
    ranking = pd.read_csv(tmp_path / "both/robust-pca-ranking.csv")
    np.testing.assert_allclose(script["robust"].ranking()["score"], ranking["score"])
    assert "robust PCA" not in str(read_report(run(counts, tmp_path / "whole")))


def test_the_report_leads_with_the_overview_and_describes_all_that_it_lists(subject, tmp_path):
    EXPORTS["report.html"].write(subject, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    first = json.loads(re.search(r'<script type="application/json">(.*?)</script>', page)[1])
    assert first["layout"]["title"]["text"].startswith("Layers")
    for findings in subject.layers:
        section = html.unescape(page.split(f'<section id="layer-{findings.layer + 1}">')[1].split("</section>")[0])
        assert [words for words in (findings.description, *findings.descriptions) if words not in section] == []
