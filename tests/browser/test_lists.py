"""The lists under the heatmap draw what they hold."""

import re

from playwright.sync_api import expect

DRAWN = """async () => {
    const api = await dash_ag_grid.getApiAsync("cocluster-table"), probe = document.createElement("i");
    return [...document.querySelectorAll("#cocluster-table .ag-row:has([col-id=number])")].map((row) => {
        const { data } = api.getRowNode(row.getAttribute("row-id")), cell = (id) => row.querySelector(`[col-id=${id}]`);
        probe.style.color = data.colour;
        return [cell("number").style.boxShadow, probe.style.color, cell("size").innerText, data.shape];
    });
}"""


def test_swatches_and_sizes_follow_a_line(analyst):
    analyst.open("?example=covid")
    colours = set()
    for share in (0.2, 0.5, 0.1, 0.8):
        analyst.grab(analyst.page.get_by_role("slider").first.get_attribute("aria-label"))(share)
        analyst.release()
        rows = analyst.page.evaluate(DRAWN)
        assert all(colour in swatch and size == shape for swatch, colour, size, shape in rows)
        colours.add(tuple(row[1] for row in rows[:3]))
    assert len(colours) > 1


def test_the_lists_open_in_any_order(visit, server):
    analyst = visit(server, viewport={"width": 1366, "height": 768}, permissions=["clipboard-read", "clipboard-write"])
    analyst.open("?example=covid")
    cells = analyst.page.locator("#list .ag-row[row-index='0'] .ag-cell")
    analyst.press("Find labels")
    analyst.press("Annotations")
    expect(cells.nth(1)).to_have_text(re.compile(r"^\d\.\de-\d+$"))
    analyst.press("Find labels")
    missing = [f"none{n}" for n in range(12)]
    analyst.type("Find", str(["igg1", "IgG", *missing]))
    analyst.press("Copy the missing")
    assert analyst.page.evaluate("navigator.clipboard.readText()").split("\n") == ["IgG", *missing]
    for other in ("Annotations", "Groups"):
        analyst.press(other)
        expect(cells.nth(1)).not_to_have_text("IgG1 (label)")
        analyst.press("Find labels")
        expect(cells.nth(1)).to_have_text("IgG1 (label)")
    analyst.type("Find", "IgG")
    expect(analyst.page.locator("#list-note")).to_contain_text("No label or identifier is “IgG”. 3 labels found")
