import numpy as np
import xarray as xr
from playwright.sync_api import expect


def test_outlying_genes_are_ranked_enriched_and_sent_on(analyst, tmp_path):
    rng, genes = np.random.default_rng(0), [f"G{n}" for n in range(200)]
    cells = np.einsum("ir,jr,kr->ijk", *(rng.normal(size=(n, 2)) for n in (200, 40, 3)))
    cells[:10] += (rng.random((10, 40, 3)) < 0.1) * 8
    coords = {"gene": genes, "sample": [f"s{n}" for n in range(40)], "tissue": ["a", "b", "c"]}
    xr.DataArray(cells, coords, name="value").to_dataframe().to_csv(tmp_path / "x.csv")
    (tmp_path / "sets.gmt").write_text("\t".join(["planted", "", *genes[:10]]) + "\nother\t\tG50\tG51\n")
    page = analyst.open_file(tmp_path / "x.csv").page
    analyst.press("Robust PCA")
    analyst.press("Run robust PCA")
    expect(page.locator(".robust .hm image")).to_have_count(3)
    analyst.type("Top", "10")
    assert {row["Robust PCA"] for row in analyst.rows("robust-ranking-table")} == set(genes[:10])

    analyst.upload(tmp_path / "sets.gmt", "Add gene sets (GMT)")
    expect(page.locator("#robust-terms-table .ag-row").first).to_contain_text("10 of 10")
    expect(page.locator("#plain-terms-table")).to_contain_text("planted")

    analyst.press("Co-cluster the sparse part")
    analyst.wait_for_heatmap()
    expect(page.get_by_text("Keep the sparse part of a robust PCA")).to_be_attached()
    analyst.press("Robust PCA")
    analyst.press("Go back to the whole data")
    expect(page.get_by_role("button", name="Co-cluster the sparse part")).to_be_enabled()


def test_the_size_of_the_cancer_atlas_shows_progress_and_can_be_cancelled(analyst, tmp_path):
    rng = np.random.default_rng(0)
    cells = rng.standard_normal((20_502, 192, 3), np.float32)
    cells[:2000, :50] += 3
    np.save(tmp_path / "atlas.npy", cells)
    page = analyst.open_file(tmp_path / "atlas.npy").page
    analyst.press("Robust PCA")
    page.get_by_role("button", name="Run robust PCA").click()
    expect(page.locator("#job-step")).to_contain_text("Robust PCA, iteration")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#job-step")).to_be_hidden()
    expect(page.get_by_role("button", name="Run robust PCA")).to_be_visible()
