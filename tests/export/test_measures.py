"""An analysis keeps the measures that it was made with, in its tables and in its script."""

import json
import runpy
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

from cocluster.analysis.settings import Analysis
from cocluster.cli import main


@pytest.mark.parametrize(("version", "strength"), [(1, 0), (2, 5 * 0.9**0.5 * 12)])
def test_the_script_gives_the_numbers_of_the_table(tmp_path, version, strength):
    rng = np.random.default_rng(0)
    x = rng.normal(5, 1, (40, 12, 6))
    x[:12, :4, :3] -= 5
    x[rng.random(x.shape) < 0.1] = np.nan
    labels = {mode: [f"{mode}{i}" for i in range(n)] for mode, n in zip("abc", x.shape, strict=True)}
    xr.DataArray(x, labels, name="value").to_netcdf(tmp_path / "x.nc")
    settings = {"version": version, "recipe": {"data": "data", "fit": {"n_layers": 2}}, "layers": [{}] * 2}
    (tmp_path / "s.json").write_text(json.dumps(settings))
    command = ["run", tmp_path / "x.nc", "--settings", tmp_path / "s.json", "--out", tmp_path / "out", "--no-images"]
    assert CliRunner().invoke(main, list(map(str, command))).exit_code == 0
    table = pd.read_csv(tmp_path / "out/coclusters.csv").query("layer == 2")[["msr", "strength"]]
    assert table["strength"].tolist() == pytest.approx([strength], abs=6)
    script = runpy.run_path(str(shutil.copy(tmp_path / "out/reproduce.py", tmp_path)))
    np.testing.assert_allclose(script["result"].to_frame()[["msr", "strength"]], table, rtol=1e-5)


def test_the_lines_of_a_name_from_version_1_keep_plain_measures():
    name = {"members": "a", "layer": 0, "lines": {"score": "msq"}}
    old = Analysis.of(version=1, recipe={"data": "data"}, layers=[{}] * 3, names=[name])
    assert (old.names[0].lines.measures, old.names[0].lines.score) == ("plain", "msq")
