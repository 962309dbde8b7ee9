import errno
import os
import shutil

import pytest

from cocluster.hosting.store.workspace import Workspace


def restart(client):
    client.workspace = Workspace(client.workspace.config)
    return client


def damage(paths):
    for path in paths:
        path.write_bytes(b"not what was here" * 9)


@pytest.mark.parametrize(
    "harm", [shutil.rmtree, lambda cache: damage(cache.rglob("*.db")), lambda cache: damage(cache.rglob("*.val"))]
)
def test_a_deleted_or_damaged_cache_is_quietly_made_again(analysed, tmp_path, harm):
    labels = analysed.tab.findings.result.labels().tolist()
    analysed.workspace.forget([])
    harm(tmp_path / "cache")
    analysed.send("visit", analysed.held["query"])
    assert (analysed.notice, analysed.tab.findings.result.labels().tolist()) == ("", labels)


def test_the_cache_evicts_but_saved_work_stays(analysed):
    query = analysed.held["query"]
    analysed.workspace = Workspace(analysed.workspace.config.model_copy(update={"cache_bytes": 1}))
    assert "does not fit in the server's cache" in analysed.send("example", "covid").notice
    analysed.workspace = Workspace(analysed.workspace.config.model_copy(update={"cache_bytes": 10**9}))
    n_jobs = analysed.n_jobs
    assert (analysed.send("visit", query).notice, analysed.n_jobs) == ("", n_jobs + 1)


def test_on_a_full_disk_work_goes_on_and_what_was_saved_still_opens(analysed, monkeypatch):
    saved, query = analysed.tab.analysis, analysed.held["query"]

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    analysed.send("type_line", "cut_0", "1")
    assert "not saved. The server's disk is full" in analysed.notice
    assert analysed.tab.findings.n_clusters[0] == 1
    assert restart(analysed).send("visit", query).tab.analysis == saved


def test_a_damaged_analysis_is_explained_and_hides_no_other(analysed, tmp_path):
    query = analysed.held["query"]
    damage(tmp_path.rglob(f"{analysed.tab.page.key}.json"))
    analysed.send("example", "constant").send("type_line", "cut_0", "1")
    assert "damaged" in analysed.send("visit", query).notice
    assert [saved.analysis.recipe.data for saved in analysed.desk.library.saved()] == ["constant"]


def test_what_a_killed_job_left_in_the_cache_is_swept(analysed, tmp_path):
    kept = set((tmp_path / "cache").rglob("*.val"))
    for name in ("left.val", "being-written.val"):
        (tmp_path / "cache" / name).write_bytes(b"x")
    for path in (tmp_path / "cache" / "left.val", *kept):
        os.utime(path, (0, 0))
    analysed.workspace.forget(["another"])
    assert set((tmp_path / "cache").rglob("*.val")) == kept | {tmp_path / "cache" / "being-written.val"}
