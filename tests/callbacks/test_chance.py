"""The number of layers, the test against chance and the learnt noise, from an upload to the page and the exports."""

import io
import json
import runpy
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

import cocluster
from cocluster.analysis.settings import Analysis
from cocluster.cli import main
from cocluster.export.catalogue import EXPORTS
from cocluster.export.figures import figures


def table(n_blocks):
    """Disjoint blocks in noise whose rows differ in scale."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(120, 24, 4)) * np.exp(0.4 * rng.normal(size=(120, 1, 1)))
    for n in range(n_blocks):
        values[20 * n : 20 * n + 15, 4 * n : 4 * n + 4] += 8 - n
    labels = {name: [f"{name[0]}{n}" for n in range(size)] for name, size in (("gene", 120), ("drug", 24), ("time", 4))}
    return xr.DataArray(values, labels)


def csv(x):
    return x.to_series().rename("value").to_csv()


def upload(client, x):
    return client.send("upload", client.desk.library.add_upload("table.csv", io.BytesIO(csv(x).encode())))


def run(folder, x, *flags):
    (folder / "table.csv").write_text(csv(x))
    command = ["run", folder / "table.csv", "--out", folder / "out", "--no-images", *flags]
    done = CliRunner().invoke(main, [*map(str, command)])
    assert done.exit_code == 0, done.output
    return done.output


@pytest.mark.parametrize("n_blocks", [1, 2, 5])
def test_an_upload_has_as_many_layers_as_were_planted(client, n_blocks):
    upload(client, table(n_blocks)).send("fit").send("show_screen", "coclusters")
    assert (client.notice, len(client.tab.analysis.layers)) == ("", n_blocks)
    assert "times what chance gives" in client.body and f"{n_blocks} layer" in client.body


def test_the_layers_follow_the_fit_and_keep_their_lines(client):
    upload(client, table(2)).send("fit").send("layer", 1).send("type_line", "cut_0", "2")
    assert len(client.send("n_layers", "4").send("fit").tab.analysis.layers) == 4
    layers = client.send("n_layers", " ").send("fit").tab.analysis.layers
    assert [layer.lines.is_set for layer in layers] == [False, True]
    assert client.send("layer", 2).notice == "This analysis has 2 layers."


def test_the_stability_study_has_every_layer_even_in_much_noise(client):
    upload(client, table(2)).send("fit").send("stability_setting", "snr", "0.05, 5")
    client.send("stability_setting", "repeats", "1").send("run_stability")
    found = client.tab.results.stability(client.tab.analysis).table
    assert found[["layer", "snr"]].to_numpy().tolist() == [[1, 0.05], [1, 5], [2, 0.05], [2, 5]]
    assert (found.loc[found["snr"] == 5, "ari_msr"] > 0.5).all()


def test_one_action_shows_the_layers_that_fail_and_applies_no_other_change(client):
    upload(client, table(0)).send("fit")
    assert "No layer does better than chance" in client.body and "show_failed" in client.body
    client.send("prepare", {"scale": ["gene"]}).send("show_failed")
    assert {standing.verdict for standing in client.tab.findings.fitted.model.standings} == {"failed"}
    assert (client.tab.analysis.recipe.preparation.scale, client.tab.draft.preparation.scale) == ((), ("gene",))
    assert client.tab.draft.fit.keep_failed and "show_failed" not in client.body


def test_one_choice_gives_the_thesis_and_another_leaves_it(client):
    x = table(2)
    upload(client, x).send("n_layers", "2").send("fit").send("show_screen", "coclusters")
    client.send("decomposition", "thesis").send("fit")
    model = cocluster.sparse_cp(x, 2, noise="equal", refine=False)
    expected = cocluster.find_coclusters(x, model, score_on="layer")
    np.testing.assert_allclose(client.tab.findings.result.to_frame()["msq"], expected.to_frame()["msq"], rtol=1e-4)
    assert {layer.lines.score_on for layer in client.tab.analysis.layers} == {"layer"}
    assert "as in the thesis, 2 layers, equal noise, not refined, scored on the layer" in client.body
    analysis = client.send("decomposition", "sparse_cp").send("fit").tab.analysis
    assert (analysis.recipe.fit.noise, analysis.recipe.fit.refine) == ("auto", True)
    assert {layer.lines.score_on for layer in analysis.layers} == {"data"}


def test_version_1_had_equal_noise():
    assert Analysis.of(version=1, recipe={"data": "covid"}, layers=[{}] * 3).recipe.fit.noise == "equal"


def test_checks_and_the_report_name_a_noisy_sample_and_a_gross_cell(client, tmp_path):
    x = table(1)
    x[:, 20, 2] *= 6
    x[70, 9, 1] = 2147483647
    upload(client, x).send("fit").send("show_screen", "checks")
    EXPORTS["report.html"].write(client.desk.subject(client.tab.analysis), tmp_path / "report.html")
    shown = json.dumps(json.loads(client.body), ensure_ascii=False)
    assert all(words in shown for words in ('"d20 · t2"', '"g70 · d9 · t1"', '"2,147,483,647"'))
    report = (tmp_path / "report.html").read_text("utf-8")
    assert '<td class="text">d20 · t2' in report.split('id="noisiest-samples"')[1].split("</tr>")[1]
    assert "g70 · d9 · t1</td><td>2,147,483,647" in report.split('id="gross-cells"')[1].split("</tr>")[1]


def test_a_layer_that_fails_is_marked_in_every_export(client, tmp_path):
    upload(client, table(1)).send("n_layers", "2").send("fit_setting", "keep_failed", True).send("fit")
    subject = client.desk.subject(client.tab.analysis)
    for name, export in EXPORTS.items():
        export.write(subject, tmp_path / name)
    (tmp_path / "again").mkdir()
    (tmp_path / "again" / "table.csv").write_text(csv(table(1)))
    runpy.run_path(shutil.copy(tmp_path / "reproduce.py", tmp_path / "again"))
    sheets = pd.read_excel(tmp_path / "results.xlsx", sheet_name=["layers", "coclusters", "members"])
    files = [pd.read_csv(tmp_path / name) for name in ("coclusters.csv", "members.csv", "again/members.csv")]
    for found in (*sheets.values(), *files):
        assert set(zip(found["layer"], found["verdict"], strict=True)) == {(1, "passed"), (2, "failed")}
    assert [*pd.read_csv(tmp_path / "loadings.csv")][2:] == ["layer_1", "layer_2_failed"]
    assert [*xr.load_dataset(tmp_path / "labels.nc")] == ["layer_1", "layer_2_failed"]
    sets = {line.partition("_cocluster")[0] for line in (tmp_path / "members.gmt").read_text().splitlines()}
    assert sets == {"layer1", "layer2_failed"}
    assert "<h2>Layer 2 (no better than chance)" in (tmp_path / "report.html").read_text("utf-8")
    for findings, has_failed in zip(subject.layers, (False, True), strict=True):
        titles = [draw()["layout"]["title"]["text"] for draw in figures(findings).values()]
        assert {"no better than chance" in title for title in titles} == {has_failed}


def test_settings_follow_other_data_to_its_own_number_of_layers(tmp_path):
    assert run(tmp_path, table(2), "--score", "msq").count("times what chance gives") == 2
    settings = shutil.copy(tmp_path / "out" / "settings.json", tmp_path)
    for n_blocks in (4, 1):
        run(tmp_path, table(n_blocks), "--settings", settings)
        layers = json.loads((tmp_path / "out" / "settings.json").read_text())["layers"]
        assert [layer["lines"]["score"] for layer in layers] == ["msq"] * n_blocks


def test_the_terminal_tells_of_noise_alone(tmp_path):
    assert "no layer does better than chance" in run(tmp_path, table(0), "--layers", "auto")
    assert "; no better than chance" in run(tmp_path, table(0), "--keep-failed")
    assert "chance" not in run(tmp_path, table(0), "--noise", "equal", "--layers", "2")
