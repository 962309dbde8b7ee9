import runpy

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import cocluster
from cocluster.cli import main


def run(folder, *arguments):
    done = CliRunner().invoke(main, ["run", *map(str, arguments), "--out", str(folder), "--no-images"])
    assert done.exit_code == 0, done.output
    return folder


@pytest.fixture
def health(tmp_path):
    cocluster.load_example("health").to_series().rename("n").to_csv(path := tmp_path / "health.csv")
    return path


def test_correspondence_and_robust_pca_reach_every_export(health, tmp_path):
    run(tmp_path, health, "--correspondence", "--robust-pca")
    leading = pd.read_csv(tmp_path / "ca-inertias.csv").query("axis == 1")["singular_value"]
    np.testing.assert_allclose(sorted(leading), [1.002282, 1.003942, 1.068002], atol=1e-6)
    assert {"ca-coordinates", "robust-pca-ranking"} <= set(
        pd.ExcelFile(tmp_path / "results.xlsx", "openpyxl").sheet_names
    )
    assert "Multiway correspondence analysis" in (tmp_path / "report.html").read_text()
    script = runpy.run_path(str(tmp_path / "reproduce.py"))
    np.testing.assert_allclose([values[0] for values in script["correspondence"].singular_values], leading)
    ranking = pd.read_csv(tmp_path / "robust-pca-ranking.csv")
    assert script["robust"].ranking().index.tolist() == ranking.iloc[:, 0].tolist()


def test_a_guided_tucker_fit_travels_in_a_bundle_with_its_gene_sets(tmp_path):
    x = np.random.default_rng(0).normal(size=(12, 4, 3))
    index = pd.MultiIndex.from_product([[f"g{n}" for n in range(12)], list("abcd"), list("xyz")], names=[*"gdl"])
    pd.Series(x.ravel(), index, name="value").to_csv(data := tmp_path / "x.csv")
    (sets := tmp_path / "s.gmt").write_text("A\tna\tg0\tg1\tg2\tg3\nB\tna\tg6\tg7\tg8\tg9\n")
    first = run(tmp_path / "1", data, "--tucker", "2", "--tucker-solver", "silenced", "--gene-sets", sets)
    assert str(tmp_path) not in (first / "settings.json").read_text()
    sets.unlink()
    second = run(tmp_path / "2", first / "analysis.cocluster")
    assert (second / "tucker-loadings.csv").read_bytes() == (first / "tucker-loadings.csv").read_bytes()
    assert sorted(pd.read_csv(second / "tucker-sets.csv")["set"]) == ["A", "B"]


def test_ratrank_keeps_its_published_chi_squared_after_log2(shared_data, tmp_path):
    run(tmp_path, shared_data / "contingency" / "ratrank.derived.csv", "--log2", "--correspondence")
    assert pd.read_csv(tmp_path / "ca-chi-squared.csv").iloc[:, 1].sum() == pytest.approx(21265.910, abs=1e-3)
    assert "counts are taken as read" in (tmp_path / "report.html").read_text()
