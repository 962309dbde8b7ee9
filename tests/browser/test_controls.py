"""The faults that need a real browser: races, lost requests and its history."""

import pytest
from playwright.sync_api import expect

import cocluster
from tests.browser.driving import Server

REQUESTS = "**/_dash-update-component*"


def box(analyst, label):
    return analyst.page.get_by_role("textbox", name=label, exact=True).first


def test_l1000_goes_from_upload_to_its_known_first_layer_through_the_menus(analyst, shared_data):
    analyst.open().upload(shared_data / "l1000_plate" / "test_l1000.gct")
    analyst.choose("Replicates", "Mean")
    expect(analyst.page.locator("#outcome")).to_contain_text("978 × 60 × 7")
    analyst.choose("Subtract a control", "DMSO (pert_iname)")
    expect(analyst.page.locator("#outcome")).to_contain_text("That leaves 978 × 59 × 6")
    analyst.choose("Noise", "Equal in all cells")
    analyst.type("Layers", "3")
    analyst.press("Fit")
    analyst.explore()
    expect(analyst.page.locator("#layers")).to_contain_text("Layer 1 18%")
    analyst.select(min(analyst.rows("cocluster-table"), key=lambda row: row["effect"])["#"])
    assert {"PLK1", "CCNA2", "CDC25A"} <= {row["gene"] for row in analyst.rows("members")[:4]}
    analyst.page.locator("#inspector").get_by_role("button", name="pert_iname").click()
    analyst.settle()
    drugs = {row["pert_iname"] for row in analyst.rows("members")[:4]}
    assert drugs == {"AZD-8330", "PD-0325901", "PD-184352", "trametinib"}


def test_a_refused_entry_stops_the_fit_and_stays_marked(analyst):
    n_jobs = analyst.open("?example=covid").n_jobs
    box(analyst, "Layers").fill("25")
    for _ in range(2):
        analyst.page.get_by_role("button", name="Fit", exact=True).click(delay=150)
        analyst.settle()
        expect(analyst.notice).to_contain_text("Layers must be at most 20")
    expect(box(analyst, "Layers")).to_have_attribute("aria-invalid", "true")
    assert (analyst.n_jobs, box(analyst, "Layers").input_value()) == (n_jobs, "25")
    box(analyst, "Layers").fill("2")
    analyst.page.get_by_role("button", name="Fit", exact=True).dispatch_event("click")
    expect(analyst.page.locator("#layers button")).to_have_count(2)


def test_pending_edits_are_marked_beside_the_applied_settings_and_can_be_discarded(analyst):
    analyst.open("?example=covid").type("Layers", "5")
    analyst.choose("Model", "Plain CP")
    expect(analyst.page.locator(".control.changed")).to_have_count(2)
    expect(analyst.page.locator("#data-notes")).to_contain_text("Sparse CP, 3 layers")
    analyst.press("Discard")
    expect(box(analyst, "Layers")).to_have_value("3")
    expect(analyst.page.locator(".control.changed")).to_have_count(0)


@pytest.mark.parametrize("press", ["tap", "click"])
def test_a_name_lands_on_the_co_cluster_it_was_typed_for(visit, server, press):
    analyst = visit(server, has_touch=True).open("?example=covid")
    analyst.select(2)
    analyst.type("Name", "two")
    analyst.select(3)
    box(analyst, "Name").fill("three")
    getattr(analyst.page.locator("#cocluster-table .ag-row[row-id$='-2']").first, press)()
    analyst.settle()
    assert [row["name"] for row in analyst.rows("cocluster-table")[:3]] == ["", "two", "three"]
    expect(box(analyst, "Name")).to_have_value("two")


def test_typing_goes_on_through_a_redraw_and_a_long_note_is_not_erased(analyst):
    analyst.open("?example=covid").select(1)
    box(analyst, "Name").fill("first")
    analyst.page.keyboard.press("Tab")
    analyst.page.keyboard.type("typed while the name is saved", delay=15)
    expect(box(analyst, "Note")).to_have_value("typed while the name is saved")
    analyst.type("Note", long := "word " * 500)
    expect(analyst.notice).to_have_text("Note must be at most 2,000 characters long.")
    analyst.select(2)
    analyst.select(1)
    expect(box(analyst, "Note")).to_have_value(long)


def test_after_a_lost_request_a_menu_goes_back_and_a_name_can_be_sent_again(visit, server):
    analyst = visit(server, fails_to_load=True).open("?example=covid")
    analyst.select(1)
    analyst.page.route(REQUESTS, lambda route: route.abort(), times=2)
    analyst.choose("Group by", "Sign only")
    expect(analyst.page.locator("#method")).to_contain_text("Ward linkage")
    analyst.type("Name", "first")
    expect(box(analyst, "Name")).to_have_attribute("aria-invalid", "true")
    box(analyst, "Name").press("Enter")
    analyst.settle()
    assert analyst.rows("cocluster-table")[0]["name"] == "first"


def hold_polls(analyst):
    """Keep a job from being seen to end, and return a function that lets it."""
    held = []
    analyst.page.route(polls := "**/_dash-update-component*cacheKey*", lambda route: held.append(route))
    return lambda: analyst.page.unroute(polls)


def test_a_cancelled_penalty_goes_back(visit, tmp_path):
    with Server(tmp_path) as server:
        analyst = visit(server).open("?example=covid")
        for name in ("Robust PCA", "Run robust PCA"):
            analyst.press(name)
        expect(analyst.page.locator("#robust-facts")).to_be_visible()
        hold_polls(analyst)
        analyst.type("Penalty", "3")
        expect(analyst.page.locator("[data-state=waiting] input")).to_have_value("3")
        analyst.press("Cancel")
        expect(box(analyst, "Penalty")).to_have_value("1")


def test_back_and_forward_during_a_fit_and_back_past_a_deleted_analysis(analyst, tmp_path):
    cocluster.load_example("constant").to_series().to_csv(tmp_path / "blocks.csv", header=["value"])
    page = analyst.open().page
    analyst.upload(tmp_path / "blocks.csv")
    analyst.type("Layers", "2")
    release = hold_polls(analyst)
    analyst.press("Fit")
    page.go_back()
    expect(page.locator(".home")).to_be_visible()
    release()
    expect(page.locator("#job-panel")).to_be_hidden()
    page.go_forward()
    expect(page.locator("#layers button")).to_have_count(2)
    analyst.press("cocluster")
    page.once("dialog", lambda dialog: dialog.accept())
    analyst.press("Delete blocks.csv")
    page.go_back()
    expect(analyst.notice).to_contain_text("deleted")
    assert page.evaluate("[navigation.currentEntry.index, navigation.entries().length]") == [1, 3]


def test_the_last_track_can_be_unticked_and_a_double_click_zooms_out(analyst):
    page = analyst.open("?example=covid").page
    analyst.choose(
        "Tracks", page.locator(".field", has_text="Tracks").locator(".dash-dropdown-value-item").inner_text()
    )
    assert page.evaluate("cocluster.page.analysis.view.tracks") == []
    page.keyboard.press("Escape")
    area = page.locator("#slice-heatmaps .hm image").first.bounding_box()
    x, y = area["x"] + area["width"] / 2, area["y"] + area["height"] / 2
    page.mouse.move(x - 150, y - 100)
    page.mouse.down()
    page.mouse.move(x + 60, y + 60, steps=5)
    page.mouse.up()
    expect(page.get_by_role("button", name="Zoom out")).to_be_visible()
    page.wait_for_timeout(600)
    page.mouse.dblclick(x, y, delay=40)
    expect(page.get_by_role("button", name="Zoom out")).to_be_hidden()
    page.wait_for_timeout(600)
    expect(page.locator("#inspector")).to_be_hidden()


def test_an_example_that_is_only_looked_at_reloads_as_it_was_and_share_makes_no_link(analyst):
    analyst.open("?example=covid").press("Layer 2", exact=False)
    analyst.press("Share")
    expect(analyst.page.locator("#links a")).to_have_count(0)
    analyst.page.reload()
    expect(analyst.page.get_by_role("button", name="Layer 2")).to_have_attribute("aria-pressed", "true")
    analyst.press("cocluster")
    expect(analyst.page.locator("#saved .saved")).to_have_count(0)
