import copy
import io

from callbacks.loop import attempt


def upload(client, name, text):
    return client.desk.library.add_upload(name, io.BytesIO(text.encode()))


def test_a_stale_tab_overwrites_nothing(analysed):
    stale, library = copy.copy(analysed), analysed.desk.library
    newer = analysed.send("describe", analysed.tab.findings.identities[0], "name", "mine").tab.analysis
    assert (stale.send("dismiss").notice, len(library.saved())) == ("", 1)
    assert stale.send("type_line", "cut_0", "1").notice == attempt.FORKED
    assert {saved.analysis for saved in library.saved()} == {newer, stale.tab.analysis}


def test_a_fit_is_of_the_form_as_it_was_and_later_edits_stay_in_the_form(analysed):
    n_jobs = analysed.n_jobs
    analysed.send("fit_setting", "n_layers", "2").send("fit", finish=False).send(
        "fit_setting", "n_layers", "4"
    ).finish()
    assert (len(analysed.tab.analysis.layers), analysed.tab.draft.fit.n_layers, analysed.n_jobs) == (2, 4, n_jobs + 1)


def test_a_study_whose_lines_have_moved_does_not_start_again_unasked(analysed):
    analysed.send("stability_setting", "repeats", "1").send("run_stability", finish=False)
    analysed.send("type_line", "cut_0", "1").finish()
    assert (analysed.notice, analysed.tab.page.waiting) == (attempt.OUTDATED, None)


def test_a_displaced_job_is_announced_and_a_message_outlasts_a_drag(analysed):
    analysed.send("fit_setting", "n_layers", "2").send("fit", finish=False).send("run_stability", finish=False)
    assert analysed.send("drag_line", "cut_0", 0.99, dragging=True).notice == attempt.DISPLACED


def test_an_analysis_outlives_its_gene_sets_and_annotations(analysed):
    table = upload(analysed, "rows.csv", "row,side\n" + "".join(f"{n},{'ab'[n % 2]}\n" for n in range(1, 11)))
    sets = upload(analysed, "s.gmt", "A\tna\t1\t2\t5\n")
    analysed.send("type_line", "cut_0", "1").send("review_import").send("add_annotations", table).send("fit")
    assert "side" in analysed.send("select", 0, 1).send("add_gene_sets", sets).tab.findings.fitted.x.coords
    analysed.desk.delete_file(sets)
    assert analysed.send("dismiss").tab.analysis.gene_sets is None
    analysed.desk.delete_file(table)
    analysed.send("visit", analysed.held["query"])
    assert (analysed.notice, analysed.tab.analysis.files[1:], analysed.tab.findings.n_clusters[0]) == ("", [], 1)
