import runpy

import pandas as pd
import pytest
from click.testing import CliRunner

import cocluster
from cocluster.cli import main


@pytest.mark.parametrize(
    ("decomposition", "flag", "modes", "words"),
    [
        ("cp", "all", True, "A non-negative CP decomposition"),
        ("cp", "antigen", "antigen", "A semi-non-negative CP decomposition"),
        ("sparse_cp", "antigen,receptor", (1, 2), "non-negative loadings for antigen, receptor"),
    ],
)
def test_the_command_the_script_and_the_report_follow_the_choice(tmp_path, decomposition, flag, modes, words):
    cocluster.load_example("covid")[:60].to_dataframe().to_csv(file := tmp_path / "covid.csv")
    flags = ["--layers", "2", "--decomposition", decomposition, "--nonnegative", flag, "--no-images"]
    done = CliRunner().invoke(main, ["run", str(file), "--out", str(tmp_path / "out"), *flags])
    assert done.exit_code == 0, done.output
    x = cocluster.read_tensor(file)
    model = getattr(cocluster, decomposition)(x, 2, nonnegative=modes)
    members = pd.read_csv(tmp_path / "out/members.csv").query("layer == 1")
    assert members["label"].tolist() == cocluster.find_coclusters(x, model).members()["label"].tolist()
    assert words in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    script = next((tmp_path / "out").glob("*.py")).rename(tmp_path / "repeat.py")
    assert runpy.run_path(str(script))["model"].weights == pytest.approx(model.weights)


def test_the_stability_study_refits_the_same_model():
    x = cocluster.load_example("covid")[:60]
    table = cocluster.stability(x, 2, snr=1000, repeats=1, decomposition="cp", nonnegative="antigen")
    assert table["cpv"].tolist() == pytest.approx(cocluster.cp(x, 2, "antigen").cpv, abs=1e-3)
