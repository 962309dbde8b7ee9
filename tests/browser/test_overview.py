"""The Overview, where a file's first fit lands."""

import pytest
from playwright.sync_api import expect

from tests.callbacks.test_chance import csv, table

_FAULTS = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const boxes = all(".glance .textpoint text").map((one) => [one.textContent, one.getBoundingClientRect()]);
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom - 3 && b.top < a.bottom - 3;
    const cut = all(".glance .layer, .glance .description").filter((one) => one.scrollHeight > one.clientHeight + 1);
    const wide = all("#overview-body").filter((one) => one.scrollWidth > one.clientWidth);
    return [
        ...boxes.flatMap(([own, a], n) => boxes.slice(0, n).filter(([, b]) => meet(a, b)).map(([it]) => [own, it])),
        ...[...cut, ...wide].map((one) => one.textContent.slice(0, 80)),
    ];
}"""


def fitted(analyst, path):
    analyst.open().upload(path)
    analyst.press("Fit")
    expect(analyst.page.locator(".overview")).to_be_visible()
    return analyst.page


def test_a_first_fit_lands_here_and_a_click_or_the_keyboard_opens_a_layer(analyst, tmp_path):
    (path := tmp_path / "blocks.csv").write_text(csv(table(2)))
    page = fitted(analyst, path)
    rows = page.locator(".glance .layer")
    expect(rows).to_contain_text(["times what chance gives"] * 2)
    expect(page.locator(".glance .textpoint").first).to_be_visible()
    box = rows.last.bounding_box()
    page.mouse.click(box["x"] + box["width"] + 300, box["y"] + box["height"] / 2)
    expect(page.locator("#standing")).to_contain_text("Layer 2")
    analyst.press("Overview")
    rows.last.focus()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.locator("#standing")).to_contain_text("Layer 1")
    analyst.type("Layers", "1")
    analyst.press("Fit")
    expect(page.locator("#layers button")).to_have_count(1)
    analyst.wait_for_heatmap()


def test_without_a_layer_it_says_so_and_offers_those_that_fail(analyst, tmp_path):
    (path := tmp_path / "noise.csv").write_text(csv(table(0)))
    page = fitted(analyst, path)
    expect(page.locator(".overview")).to_contain_text("No layer does better than chance.")
    analyst.press("Show those that fail")
    expect(page.locator(".glance .failed").first).to_have_text("no better than chance")


def test_annotations_two_layers_and_groups(analyst):
    page = analyst.open("?example=covid").page
    analyst.press("Overview")
    expect(page.locator(".glance .match").first).to_contain_text("status: highest in Severe, lowest in Negative")
    analyst.press("Against annotations")
    expect(page.locator("#overview-annotations")).to_contain_text("status (sample)")
    analyst.press("Two layers")
    expect(page.locator("#overview-pair .legend")).to_contain_text("Severe")
    analyst.press("By group")
    expect(page.locator("#overview-pair .legend")).to_contain_text("Group")
    analyst.choose("Up", "Layer 3")
    expect(page.locator("#overview-pair .ytitle")).to_contain_text("Layer 3")
    analyst.choose("Mode", "receptor")
    expect(page.locator("#overview-pair .point")).to_have_count(11)
    analyst.press("Groups")
    expect(page.locator("#list")).to_contain_text("IgG1")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_twelve_layers_of_the_l1000_plate_can_be_read(visit, server, shared_data, theme):
    analyst = visit(server, viewport={"width": 1366, "height": 768}, color_scheme=theme)
    analyst.open().upload(shared_data / "l1000_plate" / "test_l1000.gct")
    analyst.choose("Replicates", "Mean")
    analyst.press("Subtract DMSO")
    analyst.press("Fit")
    rows = analyst.page.locator(".glance .layer")
    expect(rows).to_have_count(12, timeout=60_000)
    analyst.upload(shared_data / "gene_sets" / "h.all.v7.0.symbols.gmt", "Add gene sets")
    expect(rows.first).to_contain_text("HALLMARK_E2F_TARGETS")
    expect(analyst.page.locator(".glance .plot")).to_contain_text("trametinib")
    analyst.settle()
    assert analyst.page.evaluate(_FAULTS) == []


def test_its_figures_can_be_saved(analyst, tmp_path):
    analyst.open("?example=covid").press("Overview")
    for name, words in (("overview", "FcR3B"), ("overview-annotations", "status"), ("overview-two-layers", "Layer 2")):
        assert words in analyst.download(f"{name} as SVG", tmp_path).read_text()
    analyst.page.goto(analyst.download("report.html", tmp_path).as_uri())
    expect(analyst.page.locator("figure").first).to_contain_text("FcR3B")
    analyst.requests[:] = [request for request in analyst.requests if not request.url.startswith("file:")]
