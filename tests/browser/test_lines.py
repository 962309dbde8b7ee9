import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import cocluster
from tests.browser.driving import Server

THRESHOLDS = [f"{score} {step} threshold" for score in ("MSR", "MSQ") for step in ("filter", "merge")]


def drag_changes_the_picture_before_release(analyst, label, share):
    count, picture, n_jobs = analyst.count, analyst.picture, analyst.n_jobs
    move = analyst.grab(label)
    move(share)
    analyst.settle()
    line, track = analyst.line(label).bounding_box(), analyst.line(label).locator("..").bounding_box()
    assert line["y"] + line["height"] / 2 == pytest.approx(track["y"] + track["height"] * (1 - share), abs=1.5)
    assert analyst.count != count
    assert analyst.picture != picture
    analyst.release()
    assert analyst.n_jobs == n_jobs


@pytest.mark.parametrize(
    ("label", "share"),
    [("Cut: sample", 0.97), ("Cut: receptor", 0.97), *zip(THRESHOLDS, (0.35, 0.97, 0.35, 0.97), strict=True)],
)
def test_each_line_redraws_during_its_drag_without_a_refit(analyst, label, share):
    analyst.open("?example=covid")
    drag_changes_the_picture_before_release(analyst, label, share)
    if "threshold" in label:
        expect(analyst.page.get_by_role("button", name=label[:3], exact=True)).to_have_attribute("aria-pressed", "true")


def test_the_page_agrees_with_the_library(analyst):
    analyst.open("?example=covid")
    analyst.type("Clusters of sample", "6")
    analyst.type("Typed MSR filter value", "0,6")
    x = cocluster.load_example("covid")
    result = cocluster.find_coclusters(x, cocluster.sparse_cp(x), n_clusters=(6, "auto", "auto"), filter_threshold=0.6)
    assert analyst.count == len(result.coclusters)
    assert analyst.value("MSR merge threshold") == pytest.approx(result.merge_threshold)


def test_lines_and_heatmap_are_in_view_together(visit, server):
    analyst = visit(server, viewport={"width": 1366, "height": 768}).open("?example=il2")
    analyst.press("Full grid")
    assert analyst.page.get_by_role("slider").count() == 9
    for element in [*analyst.page.get_by_role("slider").all(), analyst.page.locator("#slice-heatmaps")]:
        expect(element).to_be_in_viewport(ratio=1)


def test_keys_typing_and_reset_and_each_layer_keeps_its_lines(analyst):
    analyst.open("?example=covid")
    automatic, threshold = analyst.value("Cut: sample"), analyst.value("MSR filter threshold")
    for label in ("MSR filter threshold", "Cut: sample", "Cut: sample"):
        analyst.line(label).press("ArrowDown")
    analyst.settle()
    assert analyst.value("Cut: sample") == automatic + 2
    assert analyst.value("MSR filter threshold") < threshold
    analyst.press("Layer 2", exact=False)
    analyst.type("Clusters of sample", "11")
    analyst.press("Layer 1", exact=False)
    assert analyst.value("Cut: sample") == automatic + 2
    analyst.press("Auto")
    assert analyst.value("Cut: sample") == automatic
    analyst.press("Layer 2", exact=False)
    assert analyst.value("Cut: sample") == 11


@pytest.mark.parametrize(
    ("label", "words", "cause"),
    [
        ("Clusters of antigen", "40", "only 6 different"),
        ("Clusters of sample", "300", "50"),
        ("Typed MSR filter value", "<b>x</b>", "“<b>x</b>” is not a number"),
        ("Typed MSR filter value", "-1", "greater than or equal to 0"),
    ],
)
def test_a_bad_entry_is_explained_and_changes_nothing(analyst, label, words, cause):
    analyst.open("?example=covid")
    box = analyst.page.get_by_role("textbox", name=label, exact=True)
    picture, entry = analyst.picture, box.input_value()
    analyst.type(label, words)
    expect(analyst.notice).to_contain_text(cause)
    expect(box).to_have_attribute("aria-invalid", "true")
    box.press("Escape")
    expect(box).to_have_value(entry)
    assert analyst.picture == picture


def test_every_view_and_arrangement_draws_and_hover_names_the_cell(analyst):
    analyst.open("?example=il2")
    pictures = {analyst.picture}
    for view in ("Co-clusters", "Layer", "Residual"):
        analyst.press(view)
        pictures.add(analyst.picture)
    analyst.choose("Rows", "time")
    pictures.add(analyst.picture)
    analyst.press("Next page of ligand")
    pictures.add(analyst.picture)
    assert len(pictures) == 6
    box = analyst.page.locator("#slice-heatmaps .hm image").first.bounding_box()
    analyst.page.mouse.move(box["x"] + 12, box["y"] + 6)
    for words in ("Residual", "ligand: ", "time: ", "dose: ", "cell type: Treg"):
        expect(analyst.page.locator("#slice-heatmaps .hovertext")).to_contain_text(words)


def test_an_uploaded_long_csv_can_be_dragged(analyst, tmp_path):
    rng = np.random.default_rng(0)
    values = np.einsum("i,j,k", rng.normal(size=40), rng.normal(size=9), rng.uniform(1, 3, 4))
    values += rng.normal(size=values.shape) * np.linspace(0.05, 0.3, 9)[:, None]
    labels = [[f"<b>g{i}</b>" for i in range(40)], [f"d{i}" for i in range(9)], list("ABCD")]
    index = pd.MultiIndex.from_product(labels, names=["gene", "drug", "line"])
    pd.Series(values.ravel(), index, name="value").to_csv(tmp_path / "screen.csv")
    analyst.open().upload(tmp_path / "screen.csv")
    analyst.press("Fit")
    analyst.explore()
    expect(analyst.page.locator("#slice-heatmaps")).to_contain_text(re.compile(r"<b>g\d+</b>"))
    drag_changes_the_picture_before_release(analyst, "MSR filter threshold", 0.3)
    drag_changes_the_picture_before_release(analyst, "Cut: gene", 0.97)
    drag_changes_the_picture_before_release(analyst, "MSQ merge threshold", 0.99)


def test_a_bad_file_is_explained_and_the_analysis_stays(analyst, tmp_path):
    (tmp_path / "bad.csv").write_text("gene,drug,value\na,x,1\na,y,inf\nb,x,3\nb,y,4\n")
    analyst.open("?example=covid")
    picture = analyst.picture
    analyst.page.locator("#file").set_input_files(tmp_path / "bad.csv")
    expect(analyst.notice).to_contain_text("inf")
    assert analyst.picture == picture


def test_a_refit_applies_the_form(analyst):
    analyst.open("?example=covid")
    for mode in ("sample", "antigen"):
        analyst.page.locator("summary", has_text=mode).click()
    analyst.type("Keep top", "100")
    analyst.type("Zero, %", "50", nth=1)
    analyst.type("Layers", "2")
    analyst.page.get_by_role("checkbox", name="Centre across").first.click()
    analyst.press("Fit")
    expect(analyst.page.locator("#title")).to_contain_text("100 × 6 × 11")
    expect(analyst.page.locator("#graph-cut_1")).to_contain_text("3 non-zero")
    expect(analyst.page.locator("#layers button")).to_have_count(2)
    expect(analyst.page.locator("#data-notes")).to_contain_text("Centre across sample")


def test_cancel_stops_a_fit_and_the_analysis_stays(analyst):
    analyst.open("?example=covid")
    picture = analyst.picture
    analyst.page.evaluate("cocluster.send(['example', 'screen'])")
    expect(analyst.page.locator("#job-step")).to_have_text("Reading the data")
    analyst.press("Cancel")
    expect(analyst.page.locator("#job-panel")).to_be_hidden()
    assert analyst.picture == picture
    expect(analyst.notice).to_be_empty()


def test_fits_and_lines_outlast_a_restart(visit, tmp_path):
    with Server(tmp_path) as server:
        first = visit(server).open("?example=constant")
        assert (first.count, first.n_jobs) == (8, 1)
        first.type("Clusters of row", "1")
        query, count = "?" + first.page.url.partition("?")[2], first.count
    with Server(tmp_path) as server:
        second = visit(server, storage_state=first.context.storage_state()).open(query)
        assert (second.count, second.value("Cut: row"), second.n_jobs) == (count, 1, 0)


def test_a_drag_keeps_one_request_in_flight_and_the_last_position_wins(analyst):
    analyst.open("?example=covid")
    held = []
    analyst.page.route("**/_dash-update-component*", lambda route: held.append(route))
    move = analyst.grab("MSR filter threshold")
    move(0.3, steps=30)
    analyst.page.mouse.up()
    for n in (1, 2):
        while len(held) < n:
            analyst.page.evaluate("new Promise(requestAnimationFrame)")
        assert len(held) == n
        held[-1].continue_()
    analyst.settle()
    assert len(held) == 2
    assert held[1].request.post_data_json["inputs"][0]["value"]["actions"][0][2] == pytest.approx(0.3, abs=0.01)
