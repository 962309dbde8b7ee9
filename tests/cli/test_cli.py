import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from choreographer.browsers import Chromium
from click.testing import CliRunner

import cocluster
from cocluster.cli import flags, main
from cocluster.cli.output import RECORD
from cocluster.data.settings import ReadOptions
from cocluster.export import saved
from cocluster.export.catalogue import EXPORTS
from cocluster.prepare.settings import Preparation


def call(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def run(file, out, *flags):
    done = call("run", file, "--out", out, "--no-images", *flags)
    assert done.exit_code == 0, done.output
    return (out / "members.csv").read_bytes()


@pytest.fixture
def small_csv(tmp_path):
    cocluster.load_example("constant").to_dataframe("value").to_csv(tmp_path / "small.csv")
    return tmp_path / "small.csv"


@pytest.fixture
def covid_csv(tmp_path):
    cocluster.load_example("covid").to_dataframe().to_csv(tmp_path / "covid.csv")
    return tmp_path / "covid.csv"


def test_the_figures_settings_are_flags(small_csv, tmp_path):
    run(small_csv, tmp_path / "out", "--width-mm", 85, "--font-size", 6, "--colour-range", "-1,3")
    paper = saved.read(tmp_path / "out" / "settings.json").view.paper
    assert (paper.width_mm, paper.font_size, paper.colour_range) == (85, 6, (-1, 3))
    assert "write numbers" in call("run", small_csv, "--out", tmp_path, "--colour-range", "red").output


def test_run_writes_what_the_library_finds(covid_csv, tmp_path):
    run(covid_csv, tmp_path, "--top", "sample=200", "--drop", "antigen=N,S2", "--layers", 2)
    x = cocluster.preprocess(cocluster.read_tensor(covid_csv), top={"sample": 200}, drop={"antigen": ["N", "S2"]})
    expected = cocluster.find_coclusters(x, cocluster.sparse_cp(x, 2), layer=1)
    members = pd.read_csv(tmp_path / "members.csv").query("layer == 2")
    assert members["label"].tolist() == expected.members()["label"].tolist()
    assert len(pd.read_csv(tmp_path / "coclusters.csv").query("layer == 2")) == len(expected.coclusters) > 0


def test_saved_settings_and_a_bundle_repeat_a_run_and_flags_override_them(covid_csv, tmp_path):
    first = run(covid_csv, tmp_path / "a", "--top", "sample=100", "--layers", 2, "--score", "msq")
    assert {path.name for path in (tmp_path / "a").iterdir()} == {*EXPORTS, "layers.csv", "joint-groups.csv", RECORD}
    settings = tmp_path / "a" / "settings.json"
    assert run(covid_csv, tmp_path / "b", "--settings", settings) == first
    assert run(tmp_path / "a" / "analysis.cocluster", tmp_path / "c") == first
    changed = run(covid_csv, tmp_path / "d", "--settings", settings, "--layers", 1, "--score", "msr")
    assert changed == run(covid_csv, tmp_path / "e", "--top", "sample=100", "--layers", 1) != first


def test_settings_from_another_tensor_apply_with_their_study(small_csv, tmp_path):
    settings = {"version": 1, "recipe": {"data": "covid", "fit": {"n_layers": 1}}, "view": {"modes": [1, 0]}}
    settings |= {"layers": [{"anchors": [[400, 0, 0]]}], "stability": {"snr": [5], "repeats": 1}}
    (tmp_path / "s.json").write_text(json.dumps(settings))
    run(small_csv, tmp_path, "--settings", tmp_path / "s.json")
    assert "Means of 1 refit at" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("reading", "more", "words"),
    [
        ({"samples": "samples"}, {}, "--samples"),
        ({"annotations": ["annotations-1"]}, {}, "--annotations"),
        ({}, {"gene_sets": "gene-sets"}, "--gene-sets"),
        ({}, {"version": 3}, "newer version"),
        ({}, {"layers": 3}, "cannot be used"),
    ],
)
def test_settings_that_cannot_apply_say_why(small_csv, tmp_path, reading, more, words):
    settings = {"version": 1, "recipe": {"data": "data", "reading": reading}, "layers": [{}] * 3} | more
    (tmp_path / "s.json").write_text(json.dumps(settings))
    done = call("run", small_csv, "--out", tmp_path, "--settings", tmp_path / "s.json")
    assert (done.exit_code, words in done.output) == (1, True)


def test_noise_gives_empty_tables(tmp_path):
    np.save(tmp_path / "noise.npy", np.random.default_rng(0).normal(size=(30, 20, 4)))
    assert len(run(tmp_path / "noise.npy", tmp_path).splitlines()) == 1
    assert "did not rise above the noise" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_sample_sheet_travels_in_the_bundle_and_the_script(tmp_path):
    x = cocluster.load_example("constant").values.reshape(10, 40)
    samples = pd.DataFrame({"id": [f"s{n}" for n in range(40)], "drug": np.repeat([*"abcdefghij"], 4)})
    pd.DataFrame(x, [f"g{n}" for n in range(10)], samples["id"].tolist()).to_csv(tmp_path / "members.csv")
    samples.assign(time=[*"wxyz"] * 10).to_csv(tmp_path / "sheet.csv", index=False)
    out = tmp_path / "out"
    first = run(tmp_path / "members.csv", out, "--samples", tmp_path / "sheet.csv", "--modes", "drug,time")
    assert run(out / "analysis.cocluster", tmp_path / "again") == first
    subprocess.run([sys.executable, (out / "reproduce.py").rename(tmp_path / "reproduce.py")], check=True)
    labels = pd.read_csv(tmp_path / "reproduced-members.csv")["label"].tolist()
    assert labels == pd.read_csv(out / "members.csv")["label"].tolist() != []


def test_results_never_overwrite_the_data(small_csv, tmp_path):
    content, data = small_csv.read_bytes(), small_csv.rename(tmp_path / "members.csv")
    assert "would overwrite" in call("run", data, "--out", tmp_path).output
    assert data.read_bytes() == content


def listed(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*")}


@pytest.mark.skipif(not Chromium.find_browser(skip_local=False), reason="there is no Chromium")
def test_a_run_leaves_nothing_of_an_earlier_run_and_all_of_the_users(small_csv, tmp_path):
    out, mine = tmp_path / "out", {"ca-inertias.csv", "figures/layer-9-heatmap.png"}
    assert call("run", small_csv, "--out", out, "--layers", 2, "--tucker", 2).exit_code == 0
    assert {"figures/layer-2-heatmap.svg", "figures/tucker-map.png", "tucker-core.csv"} <= listed(out)
    mine |= {"figures/layer-2-heatmap.svg"}
    for name in mine:
        (out / name).write_text("mine")
    assert call("run", small_csv, "--out", out, "--layers", 1).exit_code == 0
    assert {name for name in listed(out) if "layer-2" in name or "tucker" in name} == {"figures/layer-2-heatmap.svg"}
    assert "figures/layer-1-heatmap.png" in listed(out)
    run(small_csv, out)
    run(small_csv, tmp_path / "fresh")
    assert listed(out) == listed(tmp_path / "fresh") | mine | {"figures"}
    assert {(out / name).read_text() for name in mine} == {"mine"}


def test_an_earlier_table_that_is_now_the_input_survives(small_csv, tmp_path):
    run(small_csv, out := tmp_path / "out", "--tucker", 2)
    content = (out / "tucker-core.csv").read_bytes()
    reading = ["--layout", "long", "--value", "value"]
    assert (
        "would overwrite"
        in call("run", out / "tucker-core.csv", *reading, "--out", out, "--tucker", 1, "--no-images").output
    )
    run(out / "tucker-core.csv", out, *reading)
    assert [path.read_bytes() for path in out.glob("tucker-*")] == [content]


def test_a_damaged_record_deletes_nothing(small_csv, tmp_path):
    run(small_csv, out := tmp_path / "out", "--tucker", 2)
    (out / RECORD).write_text("[")
    run(small_csv, out)
    assert (out / "tucker-core.csv").exists()


def test_without_a_browser_the_rest_is_written(small_csv, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "absent"))
    done = call("run", small_csv, "--out", tmp_path)
    assert (done.exit_code, "figures were not written" in done.output) == (0, True)
    assert (tmp_path / "report.html").exists()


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
    assert {flag.name for flag in command.__click_params__} | {"plan"} == {
        *ReadOptions.model_fields,
        *Preparation.model_fields,
    }


def test_help_loads_no_heavy_library():
    code = "import sys, cocluster.cli; print(sorted({'numpy', 'dash', 'pydantic'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_the_detail_and_the_modes_orders_can_be_given(covid_csv, tmp_path):
    run(covid_csv, tmp_path, "--layers", 1, "--detail", "grid", "--ordered", "antigen", "--unordered", "sample")
    steps = json.loads((tmp_path / "settings.json").read_text())
    assert '"ordered": ["antigen"], "unordered": ["sample"]' in json.dumps(steps)
    x = cocluster.read_tensor(covid_csv)
    expected = cocluster.find_coclusters(x, cocluster.sparse_cp(x, 1), detail="grid")
    assert len(pd.read_csv(tmp_path / "coclusters.csv")) == len(expected.coclusters)
