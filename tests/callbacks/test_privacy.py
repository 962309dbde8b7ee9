import copy

import pytest

from cocluster import InputError
from cocluster.analysis.settings import Recipe
from cocluster.hosting.store.library import OPERATOR, Library
from cocluster.hosting.store.workspace import Job, example_analysis


def link_of(owner):
    owner.send("share")
    return f"?share={owner.desk.library.links()[0].key}"


def test_no_key_in_a_request_reaches_another_visitors_work(analysed, other):
    key, analysis = analysed.tab.page.key, analysed.tab.analysis
    data, token = analysis.recipe.data, link_of(analysed).partition("=")[2]
    attempts = [
        *(("visit", f"?{name}={value}") for name, value in (("analysis", key), ("import", data), ("file", data))),
        ("restore", analysis.model_dump(mode="json")),
        *((action, data) for action in ("upload", "delete_file", "add_gene_sets")),
        ("rename", key, "mine"),
        ("delete", key),
    ]
    assert "secret" not in other.send("visit", "").body
    for attempt in attempts:
        other.send("example", "constant").send(*attempt)
        assert (other.notice != "", "secret" in other.body) == (True, False), attempt
    other.send("revoke", token)
    other.held = copy.deepcopy(analysed.held) | {"shown": {}}
    assert list(other.send("layer", 1).updates) == ["notice"]
    for use in (
        lambda: other.desk.subject(analysis),
        lambda: other.desk.admit(Job(task="fit", recipe=analysis.recipe)),
    ):
        with pytest.raises(InputError, match="not available"):
            use()
    library = analysed.desk.library
    assert (library.analysis(key), len(library.links()), list(library.files())) == (analysis, 1, [data])


def test_a_path_is_never_taken_for_a_key(client, tmp_path):
    (path := tmp_path / "sheet.csv").write_text("a,b\n")
    for recipe in (Recipe(data="../sheet.csv"), Recipe.of(data="covid", reading={"samples": str(path)})):
        client.send("restore", example_analysis("covid").replace(recipe=recipe).model_dump(mode="json"))
        assert (client.notice, client.n_jobs) == ("This link is incomplete or mistyped.", 0)


def test_a_link_lends_a_snapshot_until_it_is_revoked(analysed, other):
    link, shared = link_of(analysed), analysed.tab.analysis
    analysed.send("type_line", "cut_1", "1")
    owners = analysed.tab.analysis
    assert other.send("visit", link).tab.analysis.layers == shared.layers
    assert other.send("type_line", "cut_0", "1").notice == ""
    assert analysed.desk.library.analysis(analysed.tab.page.key) == owners
    for action in ("review_import", "share"):
        assert "Only the owner" in other.send(action).notice
    assert not other.desk.may_use(shared.recipe)
    analysed.send("revoke", link.partition("=")[2])
    assert "not available" in other.send("layer", 1).notice
    assert "revoked" in other.send("visit", link).notice
    assert "No longer shared" in other.send("home").body


def test_deleting_a_data_set_deletes_all_that_was_derived_from_it(analysed, other, tmp_path):
    link, data = link_of(analysed), analysed.tab.analysis.recipe.data
    other.send("visit", link)
    analysed.send("home").send("delete_file", data)
    left = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [
        p for p in left if data in str(p) or p.suffix in (".val", ".json") or b"confidential" in p.read_bytes()
    ] == []
    assert "revoked" in other.send("visit", link).notice


def test_deleting_gene_sets_deletes_their_match_to_an_example(client, tmp_path):
    def is_held():
        return any(b"CONFIDENTIAL" in path.read_bytes() for path in tmp_path.glob("cache/**/*") if path.is_file())

    key = client.upload("sets.gmt", b"CONFIDENTIAL\tna\tS\tRBD\n")
    assert (client.send("example", "covid").send("add_gene_sets", key).notice, is_held()) == ("", True)
    assert (client.send("home").send("delete_file", key).notice, is_held()) == ("", False)


def test_a_file_from_the_command_line_gets_one_owner(analysed, other):
    with analysed.desk.path(analysed.tab.analysis.recipe.data).open("rb") as file:
        key = Library(analysed.workspace.config, OPERATOR).add_upload("a.csv", file)
    assert analysed.send("visit", f"?file={key}").notice == ""
    assert "not available" in other.send("visit", f"?file={key}").notice


def test_an_analysis_gets_one_link_for_each_state(analysed):
    assert len(analysed.send("share").send("share").desk.library.links()) == 1
    assert "Make a link" in analysed.send("type_line", "cut_0", "1").body
    assert len(analysed.send("share").desk.library.links()) == 2
