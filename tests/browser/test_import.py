import json

import pandas as pd
from playwright.sync_api import expect

from tests.browser.driving import Server


def largest_loadings(analyst, graph, n):
    bars = json.loads(
        analyst.page.evaluate(f"JSON.stringify(document.querySelector('#{graph} .js-plotly-plot').data)")
    )[-1]
    return set(pd.Series(bars["y"], bars["text"]).abs().nlargest(n).index)


def test_the_l1000_plate_from_upload_to_its_known_first_layer(analyst, shared_data):
    analyst.open().upload(shared_data / "l1000_plate" / "test_l1000.gct")
    expect(analyst.page.locator("#reading .warning")).to_contain_text("DMSO")
    expect(analyst.page.get_by_role("button", name="Fit", exact=True)).to_be_disabled()
    lead = analyst.page.locator(".import > :first-child")
    expect(lead).to_contain_text("gene × pert_iname × pert_idose")
    expect(lead.locator(".field > span:first-child")).to_have_text(["Replicates"])
    expect(analyst.page.get_by_text("Text encoding", exact=True)).to_be_hidden()
    analyst.choose("Replicates", "Mean")
    analyst.press("Subtract DMSO")
    expect(analyst.page.locator("#outcome")).to_contain_text("That leaves 978 × 59 × 6")
    analyst.press("Fit")
    analyst.explore()
    expect(analyst.page.locator("#standing")).to_contain_text("times what chance gives")
    analyst.choose("Noise", "Equal in all cells")
    analyst.type("Layers", "3")
    analyst.press("Fit")
    expect(analyst.page.locator("#layers")).to_contain_text("Layer 1 18%")
    analyst.settle()
    expect(analyst.page.locator("#data-notes")).to_contain_text("Subtract the control DMSO")
    analyst.select(1)
    analyst.page.locator("#inspector").get_by_role("button", name="pert_iname").click()
    analyst.settle()
    assert {"AZD-8330", "trametinib"} <= {row["pert_iname"] for row in analyst.rows("members")}
    assert largest_loadings(analyst, "graph-cut_1", 4) == {"AZD-8330", "PD-0325901", "PD-184352", "trametinib"}


def test_counts_with_a_sample_sheet_take_the_suggested_preparation(analyst, shared_data):
    folder = shared_data / "mouse_flu_rnaseq"
    analyst.open().upload(folder / "GSE96870_counts_cerebellum.csv")
    analyst.upload(folder / "GSE96870_coldata_all.csv", "Add a sample sheet")
    expect(analyst.page.locator("#reading .warning")).to_be_visible()
    analyst.choose("Replicates", "Mean")
    expect(analyst.page.locator("#outcome")).to_contain_text("41,786 × 2 × 3")
    expect(analyst.page.locator("#outcome")).to_contain_text("23 samples")
    analyst.press("Use log2 counts per million")
    analyst.page.get_by_role("button", name="Centre within").click()
    analyst.press("Fit")
    analyst.explore()
    expect(analyst.page.locator("#data-notes li")).to_have_count(4)
    assert analyst.count > 0
    analyst.press("Layer 2", exact=False)
    expect(analyst.page.locator("#score").get_by_role("button", name="MSQ")).to_have_attribute("aria-pressed", "true")
    assert any("Xist" in row["description"] for row in analyst.rows("cocluster-table"))
    expect(analyst.page.locator("#fit-notices")).to_be_empty()


def test_a_question_is_asked_and_a_role_can_be_changed(analyst, tmp_path):
    rows = [f"g{g},d{d},{g * d + 0.5},{g + d / 7:.3f}" for g in range(1, 7) for d in range(1, 5)]
    (tmp_path / "two.csv").write_text("\n".join(["gene,drug,fold,p", *rows]))
    analyst.open().upload(tmp_path / "two.csv")
    analyst.choose("Layout", "One column of values")
    expect(analyst.page.locator("#reading .warning")).to_contain_text("'fold', 'p'")
    analyst.choose("fold", "Value")
    expect(analyst.page.locator("#outcome .size")).to_have_text("6 × 4")


def test_a_tensor_past_the_limit_is_refused(analyst, shared_data):
    analyst.open().upload(shared_data / "format_only" / "med.tns")
    expect(analyst.page.locator("#reading .warning")).to_contain_text("775,506,929,600 cells; the limit is 250,000,000")


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(visit, tmp_path):
    (tmp_path / "big.csv").write_bytes(b"0" * 3_000_000)
    with Server(tmp_path / "home", COCLUSTER_MAX_UPLOAD_BYTES="2000000") as server:
        analyst = visit(server).open()
        analyst.upload(tmp_path / "big.csv")
        expect(analyst.notice).to_have_text("big.csv has 3 MB; the limit is 2 MB.")


def test_a_file_named_on_the_command_line_opens_analysed(visit, tmp_path, shared_data):
    with Server(tmp_path, shared_data / "ra_cytokines" / "RA_DataFrame.csv") as server:
        analyst = visit(server)
        analyst.page.goto(server.address)
        analyst.explore()
        expect(analyst.page.locator("#title")).to_contain_text("Stimulant × Inhibitor")
        assert analyst.count > 0


def test_samples_are_chosen_and_cut_into_bins(analyst, tmp_path):
    samples = [(f"s{p}x{day}", f"P{p}", day + p, "child") for p in range(6) for day in range(0, 120 if p else 60, 10)]
    sheet = pd.DataFrame([*samples, ("m", "P0", 0, "mother")], columns=["id", "subject", "day", "who"])
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    counts = pd.DataFrame([range(n, n + len(sheet)) for n in (1, 5, 3)], ["é", "b", "c"], sheet.id.tolist())
    counts.rename_axis("taxon").to_csv(tmp_path / "counts.csv", encoding="cp1252")
    analyst.open().upload(tmp_path / "counts.csv")
    expect(analyst.page.locator("#choices")).to_contain_text("a label reads 'é'")
    analyst.upload(tmp_path / "sheet.csv", "Add a sample sheet")
    analyst.choose("Cut into bins", "day")
    analyst.type("Bins of day", "0, 30, 60, 200")
    analyst.choose("Replicates", "Mean")
    expect(analyst.page.locator("#reading .warning")).to_contain_text("differ in 'who'")
    analyst.choose("Only where", "who = child")
    expect(analyst.page.locator("#outcome .size")).to_have_text("3 × 6 × 3")
    analyst.type("Fewest samples", "4")
    expect(analyst.page.locator("#outcome")).to_contain_text("Missing: 72.2%")
    expect(analyst.page.locator("#previews .roles")).to_contain_text("Modes in sheet.csv: 'subject', 'day'")
