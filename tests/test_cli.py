import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

import cocluster
from cocluster.cli import flags, main
from cocluster.data.settings import ReadOptions
from cocluster.prepare.settings import Preparation


def call(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


@pytest.fixture
def covid_csv(tmp_path):
    cocluster.load_example("covid").to_dataframe().to_csv(tmp_path / "covid.csv")
    return tmp_path / "covid.csv"


def test_run_writes_what_the_library_finds(covid_csv, tmp_path):
    done = call("run", covid_csv, "--out", tmp_path, "--top", "sample=200", "--drop", "antigen=N,S2", "--layers", 2)
    assert done.exit_code == 0, done.output
    x = cocluster.preprocess(cocluster.read_tensor(covid_csv), top={"sample": 200}, drop={"antigen": ["N", "S2"]})
    expected = cocluster.find_coclusters(x, cocluster.sparse_cp(x, 2), layer=1)
    members = pd.read_csv(tmp_path / "members.csv").query("layer == 2")
    assert members["label"].tolist() == expected.members()["label"].tolist()
    assert len(pd.read_csv(tmp_path / "coclusters.csv").query("layer == 2")) == len(expected.coclusters) > 0


def test_inspect_describes_the_tensor(covid_csv):
    output = call("inspect", covid_csv).output
    assert "438 × 6 × 11 (sample × antigen × receptor)" in output
    assert "Annotations of sample: status" in output


def test_a_question_names_the_flag_that_answers_it(tmp_path):
    (path := tmp_path / "twice.csv").write_text("g,d,v\n" + "a,x,1.5\na,y,2.5\nb,x,3.5\nb,y,4.5\na,x,5.5\n")
    done = call("inspect", path)
    assert (done.exit_code, "--aggregate mean|median|sum" in done.output) == (1, True)
    assert call("inspect", path, "--aggregate", "mean").exit_code == 0


def test_every_choice_has_a_flag():
    command = flags.reading(flags.preparation(lambda: None))
    assert {flag.name for flag in command.__click_params__} == {*ReadOptions.model_fields, *Preparation.model_fields}


def test_help_loads_no_heavy_library():
    code = "import sys, cocluster.cli; print(sorted({'numpy', 'dash', 'pydantic'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
