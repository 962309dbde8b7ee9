from itertools import combinations

import numpy as np
import pytest
import xarray as xr
from playwright.sync_api import expect

import cocluster


def labels(analyst, graph):
    """Return the box of each label on a map, none of which may cover another."""
    expect(analyst.page.locator(f"#{graph} .annotation-text").first).to_be_visible()
    analyst.settle()
    boxes = analyst.page.locator(f"#{graph} .annotation-text").evaluate_all(
        "texts => texts.map(text => [text.textContent, text.getBoundingClientRect().toJSON()])"
    )
    for (_, a), (_, b) in combinations(boxes, 2):
        across, down = (
            min(a[high], b[high]) - max(a[low], b[low]) for low, high in (("left", "right"), ("top", "bottom"))
        )
        assert min(across, down) <= 1
    return dict(boxes)


def test_the_health_survey_opens_on_its_map(analyst):
    page = analyst.page
    page.goto(analyst.server.url + "?example=health")
    at = labels(analyst, "ca-map")
    assert len(at) == 14
    assert at["16-24"]["x"] < at["45-54"]["x"] < at["75+"]["x"]
    assert at["Men"]["x"] < at["Women"]["x"]
    assert "Men · Very bad" in labels(analyst, "ca-unfolded-map")
    expect(page.locator("#maps-partition")).to_contain_text("sex × age × health")
    analyst.choose("Up", "1")
    expect(page.locator("#ca-map .ytitle")).to_have_text("Axis 1")
    analyst.press("Tucker")
    expect(page.locator("#maps-notes")).to_contain_text("A 2 × 3 × 3 core")
    expect(page.locator("#tucker-core .hm image")).to_be_attached()


def test_a_tight_cloud_is_labelled_and_inertias_are_written_out(analyst, shared_data):
    path = shared_data / "meaudret" / "meaudret_species.derived.csv"
    analyst.open_file(path).press("Maps")
    analyst.press("Correspondence analysis")
    assert len(labels(analyst, "ca-map")) == 4 + 5 + 13
    assert len(labels(analyst, "ca-unfolded-map")) > 13 + 4 * 5 / 2
    assert "%" in analyst.page.locator("#ca-map .xtitle").text_content()
    for inertias in cocluster.correspondence_analysis(cocluster.read_tensor(path)).inertias:
        expect(analyst.page.locator("#ca-inertias")).to_contain_text(f"{inertias[1]:.4f}")


@pytest.mark.parametrize("shape", [(3539, 4, 2, 4), (17_500, 3, 2)])
def test_a_large_table_draws_every_point_with_readable_labels_and_takes_gene_sets(analyst, tmp_path, shape):
    rng, page = np.random.default_rng(0), analyst.page
    coords = {
        mode: [f"{mode}{i}" for i in range(n)]
        for mode, n in zip(("otu", "site", "depth", "season"), shape, strict=False)
    }
    xr.DataArray(1 + rng.poisson(rng.gamma(0.5, 20, shape)), coords, name="reads").to_netcdf(tmp_path / "otus.nc")
    analyst.open_file(tmp_path / "otus.nc").press("Maps")
    analyst.press("Correspondence analysis")
    assert 10 < len(labels(analyst, "ca-map")) <= 40
    drawn = page.locator("#ca-map .js-plotly-plot").evaluate("plot => plot._fullData.map(trace => trace.x.length)")
    assert sorted(drawn) == sorted(shape)
    expect(page.locator(".no-webgl")).to_have_count(0)
    (tmp_path / "sets.gmt").write_text("first\t\totu1\totu2\totu3\nsecond\t\totu4\totu5\n")
    analyst.press("Tucker")
    expect(page.locator("#tucker-map")).to_be_visible()
    analyst.press("Silenced")
    analyst.upload(tmp_path / "sets.gmt", "Add gene sets")
    expect(page.locator("#tucker-core")).to_contain_text("second")
    analyst.choose("Across", "first")
    analyst.choose("Up", "first")
    expect(page.locator("#tucker-map .xtitle")).to_have_text("second")
    expect(page.locator("#tucker-map .ytitle")).to_have_text("first")
