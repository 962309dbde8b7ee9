import re

from playwright.sync_api import expect

import cocluster
from layouts import ids


def test_a_chosen_model_feeds_the_page_and_its_groups(analyst):
    analyst.open("?example=covid")
    page, before = analyst.page, analyst.picture
    analyst.choose("Model", "Non-negative CP")
    expect(page.get_by_role("checkbox", name="Refine jointly")).to_have_count(0)
    page.locator("details.mode summary").first.click()
    tick = page.get_by_role("checkbox", name="Non-negative").first
    expect(tick).to_be_checked()
    tick.click()
    expect(page.locator("label", has_text="Model")).to_contain_text("Plain CP")
    analyst.press("Fit")
    expect(page.locator("#slice-heatmaps .hm image").first).not_to_have_attribute("href", before)

    analyst.press("Groups")
    x = cocluster.load_example("covid")
    analyst.choose("Mode", x.dims[2])
    analyst.type("Groups", "4")
    expect(page.get_by_text(re.compile("^4 groups by the loadings"))).to_be_visible()
    groups = cocluster.joint_clusters(cocluster.cp(x, 3, x.dims[1:]), 2, 4) + 1
    expected = dict(zip(x[x.dims[2]].values, groups, strict=True))
    assert {row["Label"]: row["Group"] for row in analyst.rows(ids.LIST)} == expected
