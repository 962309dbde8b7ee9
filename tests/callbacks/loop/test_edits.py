"""An edit lands on what it was made for."""

import io

import numpy as np
import pytest

from callbacks.loop.step import answer


def together(client, *actions, labels=()):
    request = {"n": 1, "actions": actions, "labels": labels}
    client.updates, client.held = answer(client.desk, request, client.held)
    return client


def test_a_refused_entry_stops_what_follows_and_is_called_by_its_label(analysed):
    analysis, actions = analysed.tab.analysis, (("fit_setting", "n_layers", "25"), ("fit",))
    together(analysed, ("prepare", {"log2": False, "center": ["row"]}), *actions, labels=["", "Layers"])
    assert analysed.notice == "Layers must be at most 20 for sparse CP, or 64 for plain CP."
    assert (analysed.tab.analysis, analysed.tab.page.refused, analysed.tab.page.waiting) == (analysis, actions, None)


@pytest.mark.parametrize(
    ("action", "rule"),
    [
        (("fit_setting", "n_layers", "many"), "a whole number, or 'auto'"),
        (("stability_setting", "snr", ""), "a list of at least 1"),
        (("stability_setting", "repeats", "101"), "less than or equal to 100"),
        (("robust_penalty", "0"), "greater than or equal to 0.01"),
        (("focus", "search", "x" * 50_001), "at most 50,000 characters long"),
    ],
)
def test_a_message_states_the_rule_in_plain_words(analysed, action, rule):
    assert together(analysed, action, labels=["The box"]).notice == f"The box must be {rule}."


def test_an_unknown_label_is_refused_as_it_is_typed(analysed):
    assert "no label" in analysed.send("pick_labels", "keep", "row", "1, nine").notice
    assert analysed.tab.draft.preparation.keep == ()


def test_edits_that_follow_one_which_waits_for_a_job_come_after_it(analysed):
    analysed.send("review_import").send("read_as", "encoding", "utf-8", finish=False)
    analysed.send("read_as", "decimal", ".", finish=False).send("fit_setting", "n_layers", "2", finish=False)
    recipe = analysed.send("fit", finish=False).finish().tab.analysis.recipe
    assert (recipe.reading.encoding, recipe.reading.decimal, recipe.fit.n_layers) == ("utf-8", ".", 2)


def test_settings_lines_and_names_follow_a_mode_that_is_renamed_and_moved(analysed):
    for action in (
        ("prepare_mode", "scale", "row", True),
        ("pick_labels", "drop", "row", ["3"]),
        ("sparsity", 0, "20"),
    ):
        analysed.send(*action)
    analysed.send("fit_setting", "n_layers", "2").send("fit").send("type_line", "cut_0", "1")
    before = analysed.tab.findings
    analysed.send("describe", before.identities[0], "name", "first").send("review_import")
    analysed.send("rename_mode", "row", "gene").send("move_mode", "row", 1).send("move_mode", "row", 1)
    after = analysed.send("fit").tab.findings
    steps, fit = after.analysis.recipe.preparation, after.analysis.recipe.fit
    assert (steps.scale, steps.drop, fit.sparsity, fit.n_layers) == (
        ("gene",),
        (("gene", ("3",)),),
        (None, None, 0.2),
        2,
    )
    np.testing.assert_allclose(after.fitted.x.transpose("gene", ...), before.fitted.x)
    assert (after.n_clusters[2], analysed.notice) == (1, "")
    assert [name.name for name in after.names if name] == ["first"]


def test_a_sample_sheet_keeps_what_still_applies_and_says_what_does_not(client):
    def upload(name, text):
        return client.desk.library.add_upload(name, io.BytesIO(text.encode()))

    matrix = "gene,a,b,c,d\n" + "".join(f"g{n},{n},{2 * n},{n * n},1\n" for n in range(9))
    sample = [*client.send("upload", upload("m.csv", matrix)).tab.source.labels][1]
    client.send("prepare", {"log2": True, "center_within": ["gene"], "scale": [sample]})
    client.send("fit_setting", "n_layers", "2")
    client.send("add_samples", upload("s.csv", "id,sex,time\na,F,1\nb,F,2\nc,M,1\nd,M,2\n"))
    draft = client.tab.draft
    assert (draft.preparation.log2, draft.preparation.center_within, draft.fit.n_layers) == (True, ("gene",), 2)
    assert (draft.preparation.scale, f"Scale within {sample}" in client.notice) == ((), True)


@pytest.mark.parametrize("example", ["constant", "covid"])
@pytest.mark.parametrize("line", ["msr_filter", "msr_merge", "msq_filter", "msq_merge"])
@pytest.mark.parametrize("start", ["auto", "off", "0", "1e9"])
def test_an_arrow_never_moves_a_threshold_the_other_way(client, example, line, start):
    def level():
        threshold = client.tab.findings.curve(line).threshold
        return threshold if threshold is not None else np.inf if line.endswith("filter") else -1

    for step in (-1, 1):
        client.send("example", example).send("type_line", line, start)
        before = level()
        client.send("nudge_line", line, step)
        assert (level() >= before) if step > 0 else (level() <= before)
