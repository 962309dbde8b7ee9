"""The effect line, the switch to the full grid, the descriptions, and the tick for an ordered mode."""

import numpy as np
import xarray as xr
from playwright.sync_api import expect

import cocluster
from cocluster.cluster.describe import describe_coclusters, describe_layer
from tests.browser.driving import wait_until

LINE, BOX = "Effect threshold", "Typed effect value"


def test_the_effect_line_obeys_all_that_the_others_do(analyst):
    page = analyst.open("?example=covid").page
    auto, count, picture = analyst.value(LINE), analyst.count, analyst.picture
    button = page.locator("#entry-effect").get_by_role("button", name="Auto")
    analyst.grab(LINE)(1)
    expect(page.locator("#cocluster-count")).to_have_text("0")
    analyst.release()
    expect(button).to_have_attribute("aria-pressed", "false")
    page.keyboard.press("Control+z")
    expect(page.locator("#cocluster-count")).to_have_text(str(count))
    analyst.line(LINE).press("ArrowDown")
    analyst.settle()
    assert analyst.value(LINE) < auto
    analyst.line(LINE).dblclick()
    analyst.settle()
    assert analyst.value(LINE) == auto
    analyst.type(BOX, "off")
    expect(analyst.line(LINE)).to_have_attribute("aria-valuetext", "off")
    assert analyst.picture != picture
    analyst.type(BOX, "0.25")
    assert analyst.value(LINE) == 0.25
    assert min(abs(row["effect"]) for row in analyst.rows("cocluster-table")) >= 0.25
    button.click()
    analyst.settle()
    assert (analyst.value(LINE), analyst.count) == (auto, count)


def test_core_and_grid_are_listed_and_described_as_the_library_does(analyst):
    page, x = analyst.open("?example=covid").page, cocluster.load_example("covid")
    model = cocluster.sparse_cp(x, page.locator("#layers .share").count())
    assert describe_layer(x, model, 1) in page.get_by_role("button", name="Layer 2").get_attribute("title")
    for words, detail in (("Full grid", "grid"), ("Core", "core")):
        analyst.press(words)
        expected, rows = cocluster.find_coclusters(x, model, detail=detail), analyst.rows("cocluster-table")
        assert [row["description"] for row in rows] == describe_coclusters(x, expected)
        np.testing.assert_allclose([row["effect"] for row in rows], [c.effect for c in expected.coclusters], rtol=1e-3)
        expect(page.locator('#score [aria-pressed="true"]').first).to_have_text(expected.score.upper())


def test_the_ordered_tick_shows_the_guess_until_it_is_changed(analyst, tmp_path):
    coords = {"gene": [*"abcdef"], "hour": [0, 2, 8], "stage of life": ["egg", "larva", "pupa", "fly"]}
    xr.DataArray(np.random.default_rng(0).normal(size=(6, 3, 4)), coords, name="v").to_netcdf(tmp_path / "flies.nc")
    analyst.open().upload(tmp_path / "flies.nc")
    ticks = analyst.page.get_by_role("checkbox", name="Ordered")
    expect(ticks).to_have_count(3)
    for flip, shown, stored in (
        (1, [False, False, False], ([], ["hour"])),
        (2, [False, False, True], (["stage of life"], ["hour"])),
        (1, [False, True, True], (["stage of life"], [])),
    ):
        ticks.nth(flip).click()
        analyst.settle()
        steps = analyst.page.evaluate("cocluster.page.draft.preparation")
        assert [tick.is_checked() for tick in ticks.all()] == shown
        assert (steps.get("ordered", []), steps.get("unordered", [])) == stored


def test_outlines_change_without_the_cells_being_painted_again_and_outlast_a_zoom(analyst):
    page = analyst.open("?example=covid").page
    outlines = "document.querySelector('#slice-heatmaps .js-plotly-plot').layout.shapes"
    first = page.evaluate(outlines)
    page.evaluate("document.querySelector('#slice-heatmaps .js-plotly-plot').calcdata.isOld = true")
    analyst.type(BOX, "1000")
    moved = page.evaluate(outlines)
    assert "Every block is left out" in moved[-1]["label"]["text"]
    assert moved != first
    assert page.evaluate("document.querySelector('#slice-heatmaps .js-plotly-plot').calcdata.isOld")

    page.route("**/_dash-update-component*", lambda route: None)  # no new figure comes to put things right
    box = page.locator("#slice-heatmaps .hm image").first.bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 150, box["y"] + 120, steps=3)
    page.mouse.up()
    page.wait_for_function("!document.querySelector('#slice-heatmaps .js-plotly-plot').calcdata?.isOld")
    page.wait_for_timeout(300)
    assert page.evaluate(outlines) == moved


def test_the_rest_of_the_page_catches_up_when_a_drag_rests(analyst):
    analyst.open("?example=covid")
    before = len(analyst.rows("cocluster-table"))
    analyst.grab(LINE)(0.01)
    expect(analyst.page.locator("#cocluster-count")).not_to_have_text(str(before))
    wait_until(lambda: len(analyst.rows("cocluster-table")) == analyst.count, 15)
    analyst.release()
    analyst.press("Undo")
    assert analyst.count == before
