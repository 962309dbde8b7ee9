import re

from playwright.sync_api import expect

from tests.callbacks.test_chance import csv, table


def test_noise_alone_gives_no_layer_until_those_that_fail_are_asked_for(analyst, tmp_path):
    (path := tmp_path / "noise.csv").write_text(csv(table(0)))
    page = analyst.open_file(path).page
    expect(page.locator("#slice-heatmaps")).to_contain_text("No layer does better than chance.")
    expect(page.get_by_role("textbox", name="Layers")).to_have_value("")
    analyst.press("Show them")
    expect(page.locator("#standing")).to_contain_text("Layer 1: no better than chance.")
    expect(page.locator("#slice-heatmaps")).to_contain_text("No better than chance")
    expect(page.locator("#layers")).to_contain_text("failed")
    expect(page.locator("#data-notes")).to_contain_text("layers that fail shown")
    page.get_by_role("checkbox", name="Show layers that fail").click()
    analyst.press("Fit")
    expect(page.locator("#cocluster-count")).to_have_text("0")


def test_each_layer_says_how_it_stands_unless_the_noise_is_equal(analyst, tmp_path):
    (path := tmp_path / "blocks.csv").write_text(csv(table(2)))
    page = analyst.open_file(path).page
    tabs = page.locator("#layers button")
    expect(tabs).to_have_text([re.compile(rf"^Layer {n} [\d.]+%$") for n in (1, 2)])
    expect(tabs.last).to_have_attribute("title", re.compile("times what chance gives"))
    tabs.last.click()
    expect(page.locator("#standing")).to_have_text(re.compile(r"^Layer 2: [\d.,]+ times what chance gives\.$"))
    analyst.press("Checks")
    expect(page.locator("#noisiest-samples tbody tr")).to_have_count(10)
    expect(page.locator("#check-noise-0 .point")).to_have_count(120)
    analyst.press("Explore")
    analyst.type("Layers", "2")
    analyst.choose("Model", "As in the thesis")
    expect(page.locator("label", has_text="Noise")).to_contain_text("Equal in all cells")
    analyst.press("Fit")
    expect(tabs.last).to_contain_text("+")
    expect(page.locator("#standing")).to_be_empty()
    expect(page.get_by_role("button", name="on layer")).to_have_attribute("aria-pressed", "true")
