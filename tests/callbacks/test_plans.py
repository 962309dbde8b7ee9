"""An analysis keeps its reading, and one that release 0.1.0 misread gets the right one."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from cocluster.cli import main
from cocluster.data.guess import plans
from cocluster.export import bundle

RNG = np.random.default_rng(0)
FOODS = pd.DataFrame(
    RNG.normal(size=(30, 5)) + 4 * np.outer(np.arange(30) < 8, [1, 1, 0, 0, 0]),
    pd.Index([f"f{n}x" for n in range(30)], name="food"),
    ["protein", "fat", "fibre", "sugar", "salt"],
)
NAME = {"members": "0" * 20, "name": "Pulses", "note": "Look again", "layer": 0, "lines": {"n_clusters": [2, 2]}}


def run(path, out):
    result = CliRunner().invoke(main, ["run", str(path), "--out", str(out), "--no-images"])
    assert result.exit_code == 0, result.output
    return result.output


def test_a_later_guess_changes_nothing(client, monkeypatch, tmp_path):
    client.send("upload", client.upload("foods.csv", FOODS.to_csv().encode())).send("fit")
    key, before = client.tab.page.key, client.tab.analysis
    bundle.write(client.desk.subject(before), tmp_path / "x.cocluster")
    monkeypatch.setattr(plans, "split_columns", lambda table, *_: (table.columns[:2], table.columns[2:]))
    client.workspace.forget([before.recipe.data])
    client.send("home").send("saved", key)
    assert (client.notice, client.tab.findings.fitted.x.shape) == ("", (30, 5))
    assert client.tab.analysis.digest() == before.digest()
    assert "Shape: 30 × 5" in run(tmp_path / "x.cocluster", tmp_path / "out")
    assert client.send("review_import").send("guess_again").tab.source.inspection.shape == (30, 4)


TWO_HEADERS = pd.DataFrame(
    RNG.uniform(size=(30, 6)),
    FOODS.index,
    pd.MultiIndex.from_product([["a", "b"], [4, 20, 37]], names=["drug", "heat"]),
)
COUNTS = pd.concat([FOODS, FOODS[:1].set_axis(["__no_feature"])]).rename_axis("food").add_prefix("s")


@pytest.mark.parametrize(
    ("frame", "recipe", "shape", "words"),
    [
        (FOODS, {}, (30, 5), "read as values: 'protein'"),
        (COUNTS, {"preparation": {"drop": {"food": "__no_feature"}}}, (30, 5), "no longer apply"),
        (TWO_HEADERS, {"preparation": {"center": "column"}, "fit": {"sparsity": [0.5, 0]}}, (30, 2, 3), "has 2 rows"),
        (TWO_HEADERS, {"reading": {"modes": ["drug", "column"]}}, (30, 2, 3), "no longer fit"),
    ],
)
def test_an_analysis_of_a_misread_file_opens_and_says_what_changed(client, tmp_path, frame, recipe, shape, words):
    layers = [{"lines": {"n_clusters": [2, 2]}, "anchors": [[30, 1]]}] * 3
    fields = {"version": 1, "recipe": {"data": "data"} | recipe, "layers": layers, "names": [NAME]}
    with zipfile.ZipFile(path := tmp_path / "old.cocluster", "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": 1, "files": {"data": "files/data/x.csv"}}))
        archive.writestr("analysis.json", json.dumps(fields | {"view": {"modes": [1, 0]}}))
        archive.writestr("files/data/x.csv", frame.to_csv())
    client.drop(path)
    assert words in client.notice
    assert client.tab.findings.fitted.x.shape == shape
    assert [(name.name, name.note) for name in client.tab.analysis.names] == [("Pulses", "Look again")]
    assert client.send("saved", client.tab.page.key).notice == ""
    assert words in run(path, tmp_path / "out")


def test_a_guest_is_not_told_the_plan(client, other):
    client.send("upload", client.upload("foods.csv", FOODS.to_csv().encode())).send("fit")
    assert client.tab.analysis.plan
    client.send("share")
    (link,) = client.desk.library.links()
    assert other.send("visit", f"?share={link.key}").tab.analysis.plan is None
    assert client.workspace.lent(link.key).plan is None
