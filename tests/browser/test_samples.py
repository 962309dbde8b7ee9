"""The inspector's plot of single samples."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect


def test_replicates_are_drawn_and_named_on_hover(analyst, tmp_path):
    design = pd.DataFrame([(f"{d}{t}{r}", d, t) for d in "abcd" for t in "xy" for r in range(3)])
    values = np.random.default_rng(0).normal(size=(200, len(design)))
    values[:20, design[1] == "b"] += 8
    pd.DataFrame(values, [f"g{n}" for n in range(200)], design[0]).to_csv(tmp_path / "m.csv", index_label="gene")
    design.to_csv(tmp_path / "sheet.csv", header=["sample", "drug", "time"], index=False)
    analyst.open().upload(tmp_path / "m.csv")
    analyst.upload(tmp_path / "sheet.csv", "Add a sample sheet")
    expect(analyst.page.locator("#reading .warning")).to_be_visible()
    analyst.choose("Replicates", "Mean")
    analyst.press("Fit")
    analyst.explore()
    analyst.select(1)
    plot = analyst.page.locator("#sample-dots")
    expect(plot.locator(".point")).to_have_count(24)
    own = plot.locator(".trace").last.locator(".point")
    expect(own).to_have_count(6)
    plot.scroll_into_view_if_needed()
    own.first.hover(force=True)
    expect(plot.locator(".hovertext")).to_contain_text("bx0drug: btime: x")
