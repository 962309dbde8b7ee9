"""Nothing is cut so as to mislead, on a laptop, a tablet or a phone, and the keyboard's ways are short."""

import numpy as np
import pytest
import xarray as xr
from playwright.sync_api import expect

LAPTOP = {"width": 1366, "height": 768}

# Text whose end is hidden by its own box or by one around it. What scrolls can be brought into view, and what
# drops out whole is not misread.
CLIPPED = """() => {
    const faults = [], walker = document.createTreeWalker(document.querySelector("#screen"), NodeFilter.SHOW_TEXT);
    const spared = "svg, .elided > :first-child, .unlabelled > span:first-child, .ag-aria-description-container";
    while (walker.nextNode()) {
        const node = walker.currentNode, range = document.createRange();
        range.selectNode(node);
        const text = range.getBoundingClientRect();
        if (!text.width || node.parentElement.closest(spared) || !node.parentElement.checkVisibility()) continue;
        for (let box = node.parentElement; box; box = box.parentElement) {
            const { overflowX } = getComputedStyle(box), { left, right, bottom, width } = box.getBoundingClientRect();
            if (["auto", "scroll"].includes(overflowX) || (overflowX !== "visible" && text.top >= bottom - 2)) break;
            if (overflowX !== "visible" && width && (text.right > right + 1 || text.left < left - 1)) {
                faults.push(node.textContent);
            }
        }
    }
    return faults;
}"""
TABLE_FITS = """() => {
    const table = document.querySelector("#cocluster-table .ag-center-cols-viewport");
    return table.scrollWidth <= table.clientWidth + 1;
}"""
SHOWN = """(name) => {
    const [head, tail] = name.children;
    return head.textContent.slice(0, head.textContent.length * head.clientWidth / head.scrollWidth) + tail.textContent;
}"""


LINE_ENDS = """cell => {
    const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = new Range(), letters = [];
    for (let node; (node = walker.nextNode()); )
        for (let at = 0; at < node.length; at++) {
            range.setStart(node, at), range.setEnd(node, at + 1);
            letters.push([node.data[at], range.getBoundingClientRect().top]);
        }
    return [...new Set(letters.filter(([, top], n) => letters[n + 1]?.[1] > top + 4).map(([letter]) => letter))];
}"""


def long_named(folder, n_modes=3):
    """Write four blocks of tiny values, whose modes, labels and gene sets all begin alike, and return the paths."""
    rng, shape = np.random.default_rng(0), (80, 12, 4, 3)[:n_modes]
    values = rng.normal(size=shape)
    for n in range(4):
        values[20 * n : 20 * n + 12, 3 * n : 3 * n + 3] += 9 - n
    names = [f"perturbation_identifier_{end}" for end in ("gene", "name", "kind", "site")]
    coords = {name: [f"Thelper IL2Ra with a long name {i}" for i in range(n)] for name, n in zip(names, shape)}  # noqa: B905
    path = folder / "an_experiment_with_a_rather_long_name_plate_2.nc"
    xr.DataArray(-1e-3 * values, coords, name="value").to_netcdf(path)
    genes = coords[names[0]]
    sets = {f"HALLMARK_ESTROGEN_RESPONSE_{end}": genes[n::2] for n, end in enumerate(("EARLY", "LATE"))}
    (folder / "sets.gmt").write_text("".join("\t".join([name, "na", *found]) + "\n" for name, found in sets.items()))
    return path, folder / "sets.gmt"


def test_no_text_is_cut_on_a_laptop_with_the_inspector_open(visit, server, tmp_path):
    data, sets = long_named(tmp_path)
    analyst = visit(server, viewport=LAPTOP).open_file(data)
    page = analyst.page
    assert page.evaluate(CLIPPED) == []
    page.wait_for_function(TABLE_FITS)
    analyst.select(1)
    assert page.evaluate(CLIPPED) == []
    page.wait_for_function(TABLE_FITS)
    assert len({name.evaluate(SHOWN) for name in page.locator(".cuts h3 .elided").all()}) == 3
    for shown in page.locator(".slider:visible, #slice-heatmaps").all():
        expect(shown).to_be_in_viewport(ratio=0.99)
    analyst.press("Enrichment")
    analyst.upload(sets, "Add gene sets")
    expect(page.locator("#enrichment")).to_contain_text("RESPONSE_LATE")
    assert page.locator("#enrichment .ag-cell-wrap-text", has_text="RESPONSE_LATE").evaluate(LINE_ENDS) == ["_"]
    for name in ("Find labels", "Annotations", "Groups", "Compare", "Checks"):
        analyst.press(name)
        assert page.evaluate(CLIPPED) == [], name
    page.add_style_tag(content="h2 { width: 20px; overflow: hidden; white-space: nowrap; overflow-wrap: normal }")
    assert page.evaluate(CLIPPED) != []


def test_a_line_at_its_lowest_leaves_its_caption_clear(visit, server):
    analyst = visit(server, viewport=LAPTOP).open("?example=covid")
    analyst.grab("Effect threshold")(0)
    analyst.release()
    line = analyst.line("Effect threshold").bounding_box()
    caption = analyst.page.locator("#card-effect .annotation-text", has_text="blocks").bounding_box()
    assert caption["x"] + caption["width"] <= line["x"] + line["width"] - 12  # where the handle begins


def test_only_the_overview_says_that_there_could_be_more_layers(analyst):
    analyst.open("?example=covid").type("Layers", "auto")
    analyst.press("Fit")
    expect(analyst.page.locator("#layers")).to_contain_text("of 12", timeout=60_000)
    analyst.press("Overview")
    expect(analyst.page.locator(".overview")).to_contain_text("Automatic stops at 12")
    analyst.explore()
    expect(analyst.page.locator("#fit-notices")).to_be_empty()


def test_no_setting_lies_over_fit(visit, server):
    page = visit(server, viewport=LAPTOP).open("?example=covid").page
    page.locator(".mode > summary").first.click()
    settings, fit = page.locator(".sidebar .settings"), page.get_by_role("button", name="Fit", exact=True)
    assert settings.evaluate("box => box.scrollHeight > box.clientHeight")
    assert settings.bounding_box()["y"] + settings.bounding_box()["height"] <= fit.bounding_box()["y"]
    expect(fit).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize(("n_layers", "n_modes"), [(4, 3), (12, 4)])
def test_the_bar_and_the_lines_have_room_down_to_a_phone(analyst, tmp_path, n_layers, n_modes):
    page = analyst.open_file(long_named(tmp_path, n_modes)[0]).page
    analyst.type("Layers", str(n_layers))
    analyst.press("Fit")
    expect(page.locator("#data-notes")).to_contain_text(f"{n_layers} layers,")
    analyst.press("Full grid")
    for width, height in ((1366, 768), (1133, 744), (1101, 744), (768, 1024), (390, 844)):
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("scrollTo(0, 0)")
        page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")
        for control in page.locator(".bar .button:visible").all():
            expect(control).to_be_in_viewport(ratio=0.99)
        assert min(track.bounding_box()["height"] for track in page.locator(".track").all()) >= 44, width
    assert page.locator("#slice-heatmaps").bounding_box()["width"] > 330
    expect(page.locator("#slice-heatmaps")).to_be_in_viewport(ratio=0.9)


def test_a_table_is_one_stop_and_escape_returns_to_it(analyst):
    page = analyst.open("?example=covid").page
    analyst.press("Full grid")
    row = page.locator("#cocluster-table .ag-row[row-index='1']")
    page.locator("#list-tools").get_by_role("button", name="All", exact=True).focus()
    for key in ("Tab", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
        analyst.settle()
    expect(page.locator("#inspector h2").first).to_have_text("Co-cluster 2")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Close the inspector")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    expect(page.locator("#cocluster-table :focus")).to_have_count(1)
    page.keyboard.press("Shift+Tab")
    expect(page.locator("#list-tools :focus")).to_have_count(1)
    name = page.get_by_role("textbox", name="Name", exact=True)
    name.fill("a second thought")
    page.keyboard.press("Escape")
    analyst.settle()
    expect(name).to_have_value("")
    expect(name).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#inspector")).to_be_hidden()
    analyst.settle()
    expect(row.locator(":focus")).to_have_count(1)
