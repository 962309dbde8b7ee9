"""What one visitor sends costs the server no more than it should, and what is of no use is not kept."""

import gzip

import numpy as np
import pandas as pd
import pytest

from callbacks.screens import _SCREENS
from cocluster.hosting.store import workspace
from cocluster.hosting.store.workspace import Workspace
from tests.memory import at_most

SETS = b"A\tna\tS\tRBD\n"


def with_settings(client, **settings):
    client.workspace = Workspace(client.workspace.config.model_copy(update=settings))
    return client


def names(client):
    return sorted(path.name for path in client.desk.library.files().values())


def test_a_long_label_costs_only_its_own_length(client):
    """At the width of the longest, these labels would take 700 MB."""
    x = np.random.default_rng(0).normal(size=(17_500, 4))
    x[:200, :2] += 20
    table = pd.DataFrame(x, pd.Index(["g" * 10_000, *(f"g{n}" for n in range(17_499))], name="gene"), [*"abcd"])
    key = client.upload("long.csv", table.round(2).to_csv().encode())
    with at_most(150e6):
        client.send("upload", key).send("n_layers", "1").send("fit_setting", "noise", "equal").send("fit")
        client.send("map_method", "tucker").send("run_robust")
        with_settings(client).send("select", 0, 1).send("focus", "search", "gg")
        client.send("describe", client.tab.findings.identities[0], "name", "long")
        for screen in _SCREENS:
            assert client.send("show_screen", screen).notice == ""
        for name in ("members.csv", "loadings.csv"):
            assert "g" * 10_000 in client.fetch(client.desk.exporting(client.tab.analysis, name)).read_text()


def test_only_a_job_reads_gene_sets(analysed):
    key = analysed.upload("bomb.gmt.gz", gzip.compress(b"A\tna" + b"\t1" * 10**7, 1))
    with at_most(10e6):
        assert analysed.send("add_gene_sets", key, finish=False).tab.page.waiting.job.kind == "gene sets"


def test_too_many_gene_sets_are_refused(analysed, monkeypatch):
    monkeypatch.setattr(workspace, "MAX_SETS", 1)
    assert "at most 1 gene sets" in analysed.send("add_gene_sets", analysed.upload("s.gmt", SETS + b"B\t\t3")).notice
    assert (analysed.tab.analysis.gene_sets, names(analysed)) == (None, ["secret.csv"])


def test_saved_analyses_and_links_keep_to_the_quota_on_a_public_server(client, tmp_path):
    with_settings(client, public=True, quota_bytes=200_000).send("example", "constant")
    assert "at most 50,000 characters" in client.send("focus", "annotation", "x" * 10**6).notice
    for n in range(6):
        client.send("example", "constant").send("focus", "annotation", "x" * 40_000).send("type_line", "cut_0", "1")
        assert ("not saved. This takes" in client.notice) == (n >= 2)
        client.send("share")
    kept = [
        path for name in ("visitors", "links", "results") for path in (tmp_path / name).rglob("*") if path.is_file()
    ]
    assert 160_000 < sum(path.stat().st_size for path in kept) <= 200_000


def test_an_analysis_has_a_largest_size(client):
    client.send("example", "constant").send("type_line", "cut_0", "1")
    recipe = client.tab.draft.replace(preparation={"drop": {"row": ["x" * 50_000] * 100}})
    large = client.tab.analysis.replace(earlier=[{"recipe": recipe, "layers": []}])
    assert "may take at most" in client.send("restore", large.model_dump(mode="json")).notice


def test_a_file_that_is_missing_from_its_folder_hides_no_other(analysed):
    path = analysed.desk.path(analysed.tab.analysis.recipe.data)
    key = analysed.tab.page.key
    path.rename(path.with_name(".DS_Store"))
    analysed.upload("next.csv", b"a,b\n")
    assert (analysed.send("home").notice, names(analysed)) == ("", ["next.csv"])
    assert "its file is gone" in analysed.body
    assert "not available" in analysed.send("saved", key).notice
    assert (analysed.send("delete", key).notice, analysed.desk.library.saved()) == ("", [])


@pytest.mark.parametrize("is_open", [False, True])
def test_unreadable_uploads_do_not_pile_up(analysed, is_open):
    analysed.send("dismiss" if is_open else "home")
    for name in ("a.xlsx", "b.xlsx"):
        analysed.send("upload", analysed.upload(name, b"\x00\x01 nothing"))
        assert names(analysed) == [name] * (not is_open) + ["secret.csv"]
    analysed.send("home")
    assert names(analysed) == ["secret.csv"]


def test_a_file_that_was_read_once_or_that_raises_a_question_is_kept(client):
    client.send("upload", client.upload("fine.csv", b"gene,a,b\ng1,1,2\ng2,3,4\n")).send("read_as", "value", "nothing")
    assert client.tab.source.problem
    client.send("upload", client.upload("twice.csv", b"gene,day,value\n" + b"g1,a,1.5\ng1,b,2.5\ng2,a,3.5\ng1,a,4.5\n"))
    assert client.tab.source.problem
    assert names(client.send("home")) == ["fine.csv", "twice.csv"]


def test_gene_sets_that_come_first_wait_for_the_data(client):
    key = client.upload("sets.gmt", SETS)
    assert "sets.gmt holds gene sets, not data. Open a data file" in client.send("add_gene_sets", key).notice
    assert (client.send("example", "covid").tab.analysis.gene_sets, client.notice) == (key, "")
    assert client.send("example", "constant").tab.analysis.gene_sets is None
    client.send("home").send("add_gene_sets", client.upload("bad.gmt", b"nothing")).send("example", "constant")
    assert "No line of this file holds a gene set" in client.notice
    assert names(client) == ["sets.gmt"]


@pytest.mark.parametrize("step", [1, -1])
def test_gene_sets_that_match_nothing_say_so(client, step):
    for action in [("example", "covid"), ("add_gene_sets", client.upload("s.gmt", b"s\t\tTP53"))][::step]:
        client.send(*action)
    assert "No label or annotation matches" in client.notice
    assert client.send("dismiss").notice == ""
