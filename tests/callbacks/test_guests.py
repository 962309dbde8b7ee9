"""Nothing that a guest can get holds a label that the owner left out."""

import json
import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from callbacks.screens import _SCREENS
from cocluster import InputError, correspondence_analysis
from cocluster.analysis.settings import Recipe
from cocluster.data.guess import plans
from cocluster.export.catalogue import EXPORTS
from cocluster.export.figures import cocluster_figures, figures
from cocluster.export.overview import overview_figures
from cocluster.hosting.store.disk import new_key
from cocluster.hosting.store.workspace import Job, Workspace
from tests.callbacks.test_plans import FOODS, TWO_HEADERS

GENES = [*(f"gene{n}" for n in range(24)), *(f"hiddengene{n}" for n in range(6))]
PATIENTS = [*(f"patient{n}" for n in range(10)), *(f"hiddenpatient{n}" for n in range(11))]
DRUGS = ["hiddencontrol", "a", "b", "c"]


def counts():
    """Two replicates of each cell. The hidden genes vary least, and the block takes in hidden patients."""
    rng = np.random.default_rng(0)
    x = rng.poisson(60, (30, 21, 4, 2))
    x[:8, 5:15, 1:] += 300
    x[24:] = 5000
    return xr.DataArray(x, {"gene": GENES, "patient": PATIENTS, "drug": DRUGS, "turn": [0, 1]})


@pytest.fixture
def owner(client):
    """Has named a co-cluster of all the data, then kept 10 of 21 patients and 24 of 30 genes, less a control."""
    matrix = counts().stack(sample=["patient", "drug", "turn"]).to_pandas()
    sheet = matrix.columns.to_frame(index=False).drop(columns="turn")
    matrix.columns = sheet.index = pd.Index(["_".join(map(str, column)) for column in matrix.columns], name="sample")
    wards = pd.DataFrame({"ward": ["north", "south"] * 5 + ["hiddenward"] * 11}, pd.Index(PATIENTS, name="patient"))
    data, samples, table = (
        client.upload(f"{name}.csv", part.to_csv().encode())
        for name, part in {"m": matrix, "s": sheet, "w": wards}.items()
    )
    reading = {"samples": samples, "annotations": [table], "modes": ["patient", "drug"], "aggregate": "mean"}
    draft = Recipe.of(
        data=data, reading=reading, preparation={"log2": True, "center_within": "gene"}, fit={"n_layers": 2}
    )
    client.send("visit", f"?import={data}", draft.model_dump(mode="json")).send("fit").send("show_screen", "coclusters")
    for number, identity in enumerate(client.tab.findings.identities):
        client.send("describe", identity, "name", f"name {number}")
    steps = {"keep": {"patient": PATIENTS[:10]}, "control": ["drug", DRUGS[0]], "top": {"gene": 24}}
    client.send("prepare", steps).send("fit").send("focus", "search", "gene1, hiddengene1")
    client.send("add_gene_sets", client.upload("sets.gmt", "\t".join(["block", "", *GENES[:8]]).encode()))
    assert client.tab.findings.fitted.x.shape == (24, 10, 3)
    assert "hiddenpatient" in str(client.desk.subject(client.tab.analysis).lost_names)
    return client.send("share")


def token_of(owner):
    return owner.desk.library.links()[0].key


def text_of(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes().decode("latin-1")
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(name).decode("latin-1") for name in archive.namelist())


def all_that_is_sent(guest, owners):
    """Yield every reply to a guest who looks everywhere, and who knows the owner's analysis but for its labels."""
    keys, bare = (
        owners.recipe.files,
        owners.replace(recipe=owners.recipe.replace(preparation={}), names=(), focus={}, results=()),
    )
    actions = [
        *[("select", 0, 1), ("focus", "detail", "enrichment"), ("focus", "mode", 1), ("focus", "mode", 2)],
        *[("focus", "search", "hid"), *(("focus", "panel", panel) for panel in ("find", "annotations", "groups"))],
        *[("pick_labels", "keep", "patient", "nobody"), ("subtract", '["drug", "none"]'), ("discard",)],
        *[("prepare", {"keep": [], "drop": [], "top": [], "control": None, "center_within": []}), ("fit",)],
        *[("map_method", "correspondence"), ("run_robust",), *(("show_screen", screen) for screen in _SCREENS)],
        *[("review_import",), ("share",), ("restore", bare.model_dump(mode="json")), ("show_screen", "coclusters")],
        *((action, key) for action in ("add_gene_sets", "add_annotations", "add_samples", "upload") for key in keys),
    ]
    for action in actions:
        guest.held["shown"] = {}
        yield guest.send(*action, finish=False).body
        while guest.tab.page.waiting:
            guest.desk.admit(job := guest.tab.page.waiting.job)
            try:
                guest.workspace.compute(job, lambda *_: None)
                problem = ""
            except InputError as error:
                problem = str(error)
            yield guest.send("job_ended", problem, finish=False).body
    analysis, desk = guest.tab.analysis, guest.desk
    subject = desk.subject(analysis)
    for name in desk.exports(analysis):
        yield text_of(guest.fetch(desk.exporting(analysis, name)))
    for name in figures(subject.findings) | cocluster_figures(subject.findings) | overview_figures(subject):
        yield text_of(guest.fetch(desk.drawing(analysis, name)))
    yield guest.send("home").body
    for attempt in (
        *(lambda name=name: desk.exporting(bare, name) for name in EXPORTS),
        *(lambda key=key: desk.admit(Job(task="prepare", recipe=analysis.recipe, gene_sets=key)) for key in keys),
        lambda: desk.exporting(analysis, "analysis.cocluster"),
        lambda: desk.exporting(analysis.with_gene_sets(keys[0]), "report.html"),
        lambda: desk.admit(Job(task="read", recipe=owners.recipe)),
        lambda: desk.admit(desk.exporting(analysis, "members.csv")),
        lambda: desk.opening(keys),
    ):
        with pytest.raises(InputError):
            attempt()


def assert_nothing_leaks(guest, owners):
    sent = guest.body + "".join(all_that_is_sent(guest, owners))
    assert all(words in sent for words in ("patient9", "gene23", "south", "name 0", "block"))
    assert re.findall(r".{0,80}hidden(?:gene|patient|control|ward).{0,20}", sent) == []


def test_no_reply_or_export_holds_a_label_that_was_left_out(owner, other):
    other.send("visit", f"?share={token_of(owner)}")
    assert (other.notice, [key for key in owner.tab.analysis.recipe.files if key in other.body]) == ("", [])
    assert_nothing_leaks(other, owner.tab.analysis)


@pytest.mark.parametrize("way", ["share", "analysis"])
def test_nor_does_a_link_of_version_1_or_a_copy_that_its_guest_saved(owner, other, tmp_path, way):
    analysis, token, key = owner.tab.analysis, token_of(owner), new_key()
    old = analysis.model_dump(mode="json", exclude={"results": True, "earlier": True, "names": {"__all__": {"labels"}}})
    old["version"] = 1
    (tmp_path / "links" / f"{token}.json").write_text(json.dumps({"of_analysis": new_key(), "analysis": old}))
    for folder in ("results", "cache"):
        shutil.rmtree(tmp_path / folder)
    other.workspace = Workspace(other.workspace.config)
    if way == "analysis":
        old["recipe"]["preparation"]["top"] = []
        for name, content in ((f"opened/{token}", ""), (f"analyses/{key}.json", json.dumps(old))):
            (path := tmp_path / "visitors" / other.visitor / name).parent.mkdir(parents=True)
            path.write_text(content)
        assert "m.csv" in other.send("home").body
    other.send("visit", f"?{way}={key if way == 'analysis' else token}")
    assert other.tab.findings.fitted.x.shape == (24, 10, 3)
    assert_nothing_leaks(other, analysis)


def test_a_guest_has_the_owners_values_samples_and_coclusters_and_maps_the_counts_as_read(owner, other):
    theirs, mine = owner.tab.findings, other.send("visit", f"?share={token_of(owner)}").tab.findings
    xr.testing.assert_equal(mine.fitted.x, theirs.fitted.x)
    first, second = (one.fitted.x.encoding["samples"].samples for one in (mine, theirs))
    assert first.names == second.names
    np.testing.assert_allclose(first.values, second.values, atol=1e-5)
    assert (mine.identities, mine.analysis.digest()) == (theirs.identities, theirs.analysis.digest())
    tab = other.send("map_method", "correspondence").tab
    expected = correspondence_analysis(counts().mean("turn")[:24, :10, 1:])
    assert tab.results.of(tab.analysis, tab.analysis.maps.study()).whole.chi_squared == pytest.approx(
        expected.chi_squared
    )
    report = text_of(other.fetch(other.desk.exporting(tab.analysis, "report.html")))
    assert "a shared copy of m.csv (after: Keep only some labels in patient; log2(x + 1)" in report


def test_a_guest_may_change_a_transform_that_no_removal_depends_on(analysed, other):
    analysed.send("prepare", {"drop": {"row": "1"}, "log2": True}).send("fit").send("share")
    other.send("visit", f"?share={token_of(analysed)}").send("prepare", {"log2": False}).send("fit")
    xr.testing.assert_equal(other.tab.findings.fitted.x, analysed.desk.raw(analysed.tab.draft).drop_sel(row="1"))


def test_the_owner_is_told_beforehand_what_a_guest_will_see(owner):
    owner.held["shown"] = {}
    told = json.dumps(owner.send("dismiss").updates, ensure_ascii=False)
    assert "24 (gene) × 10 (patient) × 3 (drug) labels with their annotations" in told
    assert "the file's name, m.csv" in told


def test_a_fault_in_the_owners_file_is_not_quoted_to_a_guest(owner, other, tmp_path):
    path = owner.desk.path(owner.tab.analysis.recipe.reading.samples)
    path.write_text(path.read_text().replace(",patient0,", ",hiddenpatient99,"))
    shutil.rmtree(tmp_path / "cache")
    other.workspace = Workspace(other.workspace.config)
    with pytest.raises(InputError, match=r"^The data of this link can no longer be read"):
        other.send("visit", f"?share={token_of(owner)}")


def test_a_link_keeps_to_the_plan_of_its_file_whatever_is_guessed_later(client, other, monkeypatch):
    client.send("upload", data := client.upload("foods.csv", FOODS.to_csv().encode())).send("fit").send("share")
    monkeypatch.setattr(plans, "split_columns", lambda table, *_: (table.columns[:2], table.columns[2:]))
    client.workspace.forget([data])
    np.testing.assert_allclose(other.send("visit", f"?share={token_of(client)}").tab.findings.fitted.x, FOODS, 1e-6)


def test_a_link_to_a_file_that_was_misread_opens_unless_what_it_kept_back_is_no_longer_known(client, other, tmp_path):
    data = client.upload("heat.csv", TWO_HEADERS.to_csv().encode())

    def visit(**preparation):
        recipe = {"data": data, "reading": {"modes": ["drug", "column"]}, "preparation": preparation}
        link = {"of_analysis": new_key(), "analysis": {"version": 1, "recipe": recipe, "layers": [{}]}}
        (tmp_path / "links" / f"{(token := new_key())}.json").write_text(json.dumps(link))
        return other.send("visit", f"?share={token}")

    x = visit().tab.findings.fitted.x
    assert (x.shape, x.attrs["notes"]) == (
        (30, 2, 3),
        ["This link was made by release 0.1.0, which read its file otherwise."],
    )
    with pytest.raises(InputError, match="make a new link"):
        visit(drop={"column": "a"})
