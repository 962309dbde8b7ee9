"""Work is never lost or hidden."""

import copy
import io
import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import openpyxl
import pandas as pd
import pytest

from cocluster import InputError
from cocluster.analysis import codec
from cocluster.analysis.studies import maps, robust, stability
from cocluster.export.catalogue import EXPORTS
from cocluster.export.tables import members_table
from cocluster.hosting.config import Config
from cocluster.hosting.store import workspace
from cocluster.hosting.store.workspace import Workspace


def name(client, number, words):
    return client.send("describe", client.tab.findings.identities[number - 1], "name", words)


def studied(client):
    client.send("example", "covid").send("map_method", "tucker").send("run_robust")
    client.send("stability_setting", "repeats", "1").send("stability_setting", "snr", "3").send("run_stability")
    return name(client, 1, "binders")


def sheets(client, folder):
    EXPORTS["results.xlsx"].write(client.desk.subject(client.tab.analysis), folder / "book.xlsx")
    return {sheet.title: [*sheet.values] for sheet in openpyxl.load_workbook(folder / "book.xlsx")}


@pytest.fixture
def without_methods(monkeypatch):
    """Take the methods away, which is the most that a later release could change them."""

    def take():
        def gone(*_, **__):
            pytest.fail("a result was computed again")

        for module, function in (
            (workspace, "fit_model"),
            (maps, "tucker"),
            (robust, "robust_pca"),
            (stability, "study"),
        ):
            monkeypatch.setattr(module, function, gone)

    return take


def test_a_saved_analysis_its_link_and_its_bundle_need_no_cache_and_no_method(client, other, tmp_path, without_methods):
    book = sheets(studied(client).send("share"), tmp_path)
    assert {"tucker-core", "robust-pca-ranking"} <= book.keys()
    EXPORTS["analysis.cocluster"].write(client.desk.subject(client.tab.analysis), tmp_path / "a.cocluster")
    without_methods()
    shutil.rmtree(tmp_path / "cache")
    client.workspace = other.workspace = Workspace(client.workspace.config)
    assert sheets(client.send("visit", client.held["query"]), tmp_path) == book
    assert sheets(other.send("visit", f"?share={client.desk.library.links()[0].key}"), tmp_path) == book
    other.workspace = Workspace(Config(home=tmp_path / "elsewhere"))
    assert sheets(other.send("home").drop(tmp_path / "a.cocluster"), tmp_path) == book
    for screen in ("checks", "maps", "robust"):
        assert other.send("show_screen", screen).notice == ""


def test_results_are_deleted_with_what_holds_them_and_a_damaged_one_is_made_again(client, tmp_path):
    def stored():
        return [path for path in (tmp_path / "results").rglob("*") if path.is_file()]

    query = name(client.send("example", "covid"), 1, "binders").held["query"]
    assert len(stored()) == 2
    assert len(client.send("fit_setting", "n_layers", "2").send("fit") and stored()) == 2
    table = members_table(client.desk.subject(client.tab.analysis))
    for path in stored():
        path.write_bytes(path.read_bytes()[:-1] + b"x")
    shutil.rmtree(tmp_path / "cache")
    client.workspace = Workspace(client.workspace.config)
    pd.testing.assert_frame_equal(members_table(client.desk.subject(client.send("visit", query).tab.analysis)), table)
    client.send("home").send("delete", query.partition("=")[2])
    assert stored() == []


def test_a_stored_result_comes_back_the_same_and_runs_no_code(client):
    analysis = studied(client).send("map_method", "correspondence").tab.analysis
    health = client.send("example", "health").tab
    contents = [client.desk.results("covid").contents.get(digest) for digest in analysis.digests]
    contents.append(health.results.contents.get(health.analysis.digest(health.analysis.maps.study())))
    assert len(contents) == 6
    assert [codec.encode(codec.decode(content)) for content in contents] == contents
    np.savez(pickled := io.BytesIO(), document=np.array([{}], dtype=object))
    for content in (pickled.getvalue(), contents[0][:-9], b"nothing"):
        with pytest.raises(InputError, match="damaged"):
            codec.decode(content)


def test_exports_keep_the_other_methods_through_a_refit_and_a_part(client, tmp_path):
    before = sheets(studied(client), tmp_path)
    client.send("fit_setting", "n_layers", "2").send("fit")
    assert "stability study was of the earlier fit" in client.notice
    assert sheets(client, tmp_path)["tucker-core"] == before["tucker-core"]
    after = sheets(client.send("robust_send", "sparse"), tmp_path)
    assert after["robust-pca-ranking"] == before["robust-pca-ranking"]
    assert after["tucker-core"] != before["tucker-core"]
    for screen in ("coclusters", "compare", "checks", "maps", "robust"):
        client.held["shown"] = {}
        assert "Sparse part only" in client.send("show_screen", screen).body


def test_lines_come_back_after_a_trip_to_a_part_and_their_absence_is_announced(client):
    layers = client.send("example", "covid").send("type_line", "cut_0", "7").tab.analysis.layers
    client.send("run_robust").send("robust_send", "sparse")
    assert "lines that you set in layer 1" in client.notice
    assert not client.tab.analysis.layer.lines.is_set
    assert client.send("robust_whole").tab.analysis.layers[0] == layers[0]


def test_lines_stay_on_a_layer_that_a_refit_finds_again(analysed):
    analysed.send("type_line", "cut_0", "1").send("fit_setting", "n_layers", "2").send("fit")
    assert (analysed.tab.findings.n_clusters[0], analysed.notice) == (1, "")


def test_a_name_whose_layer_is_gone_stays_in_view_with_its_members(client):
    client.send("example", "covid").send("layer", 2)
    x, cocluster = client.tab.findings.fitted.x, client.tab.findings.result.coclusters[0]
    name(client, 1, "third").send("fit_setting", "n_layers", "1").send("fit")
    ((lost, members),) = client.desk.subject(client.tab.analysis).lost_names
    expected = {mode: set(x[mode].values[at].astype(str)) for mode, at in zip(x.dims, cocluster.indices, strict=True)}
    assert (lost.name, {mode: set(labels) for mode, labels in members.items()}) == ("third", expected)
    assert all(words in client.body for words in ("third", "from an earlier fit", members["antigen"][0]))


def test_a_link_shows_no_dropped_label_among_a_lost_names_members(analysed, other):
    row = analysed.tab.findings.fitted.labels[0][analysed.tab.findings.result.coclusters[0].indices[0][0]]
    name(analysed, 1, "all").send("type_line", "cut_1", "1").send("pick_labels", "drop", "row", [row]).send("fit")
    other.send("visit", f"?share={analysed.send('share').desk.library.links()[0].key}")
    owners, guests = (who.desk.subject(who.tab.analysis).lost_names[0][1]["row"] for who in (analysed, other))
    assert (set(owners) - set(guests), other.tab.analysis.earlier) == ({row}, ())


def test_looking_at_an_example_saves_nothing(client):
    client.send("example", "covid").send("layer", 1).send("select", 1, 2).send("view", "show", "data")
    client.send("focus", "panel", "groups").send("show_screen", "checks").send("show_screen", "compare")
    assert (client.desk.library.saved(), client.held["query"]) == ([], "?example=covid")
    assert len(client.send("type_line", "cut_0", "2").desk.library.saved()) == 1


def test_two_tabs_that_save_at_once_never_share_an_analysis(analysed):
    barrier = Barrier(2)

    def edit(tab, words):
        barrier.wait()
        return tab.send("type_line", "msr_filter", words).tab

    with ThreadPoolExecutor(2) as pool:
        for turn in range(25):
            tabs = [*pool.map(edit, [analysed, copy.copy(analysed)], [f"{turn}.25", f"{turn}.75"])]
            assert [analysed.desk.library.analysis(tab.page.key) for tab in tabs] == [tab.analysis for tab in tabs]
