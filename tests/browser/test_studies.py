"""Whole studies, from their files to a finding, with no code."""

import re

from playwright.sync_api import expect

from tests.cells import single_cells, write_h5ad


def least_q(analyst, annotation):
    """Fit, and return the smallest q that the Overview gives for an annotation."""
    analyst.press("Fit")
    found = analyst.page.locator(".overview .match", has_text=f"{annotation}:")
    expect(found.first).to_be_visible(timeout=120_000)
    texts = (text.replace("\N{MINUS SIGN}", "-") for text in found.all_inner_texts())
    return min(float(re.search(r"q\s=\s([\d.e-]+)", text)[1]) for text in texts)


def test_the_infant_gut_from_its_files_to_a_layer_that_goes_with_delivery(analyst, shared_data):
    folder, outcome = shared_data / "infant_gut", analyst.page.locator("#outcome")
    analyst.open().upload(folder / "table.qza")
    analyst.upload(folder / "metadata.derived.tsv", "Add a sample sheet")
    expect(analyst.page.locator("#reading .warning")).to_be_visible()
    analyst.choose("Replicates", "Sum")
    expect(analyst.page.locator("#reading .warning")).to_contain_text("mom_child")
    analyst.page.locator("#reading .asked button").first.click()
    analyst.page.get_by_placeholder("Search").fill("mom")
    analyst.page.get_by_role("option", name="mom_child = C", exact=True).click()
    analyst.page.keyboard.press("Escape")
    expect(outcome).to_contain_text("3,382 × 42 × 21")
    analyst.upload(folder / "taxonomy.qza", "Add annotations")
    expect(outcome).to_contain_text("genus")
    analyst.press("Use log-ratios of the common taxa")
    expect(outcome).to_contain_text("That leaves 130 × 42 × 21")
    analyst.choose("Sum by", "genus")
    expect(outcome).to_contain_text("Sum feature by genus")
    analyst.type("Present in, %", "50%")
    expect(outcome).to_contain_text("present in under 50%")
    analyst.type("Present in, %", "10")
    analyst.choose("Sum by", "Nothing")
    expect(outcome).to_contain_text("That leaves 130 × 42 × 21")
    assert least_q(analyst, "delivery") < 0.01
    analyst.settle()
    expect(analyst.page.locator(".overview")).to_contain_text("Bacteroides")


def test_single_cells_to_their_programme_in_one_click(analyst, tmp_path):
    analyst.open().upload(write_h5ad(tmp_path / "study.h5ad", *single_cells(0, 2.8)[:2]))
    expect(analyst.page.locator("#outcome")).to_contain_text("gene × cell_type × donor")
    analyst.press("Prepare as pseudobulk")
    expect(analyst.page.locator(".suggestion")).to_have_count(0)
    assert least_q(analyst, "status") < 0.01
    analyst.explore()
