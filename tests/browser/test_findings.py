import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.stats import hypergeom

import cocluster

CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


def test_the_first_covid_layer_goes_with_patient_status(analyst):
    analyst.open("?example=covid")
    expect(analyst.page.locator("#slice-heatmaps")).to_contain_text("status:")
    analyst.press("Annotations")
    (row,) = analyst.rows("list")
    assert (row["Annotation"], row["q"] < 1e-6) == ("status", True)
    expect(analyst.page.locator("#association")).to_contain_text("Severe")


def test_an_l1000_cocluster_is_enriched_for_the_cell_cycle_as_scipy_says(analyst, shared_data):
    plate, sets = shared_data / "l1000_plate" / "test_l1000.gct", shared_data / "gene_sets" / "h.all.v7.0.symbols.gmt"
    analyst.open().upload(plate)
    analyst.choose("Replicates", "Mean")
    analyst.press("Subtract DMSO")
    analyst.press("Fit")
    analyst.explore()
    analyst.select(min(analyst.rows("cocluster-table"), key=lambda row: row["mean"])["#"])
    members = {row["gene"] for row in analyst.rows("members")}
    analyst.press("Enrichment")
    analyst.upload(sets, "Add gene sets")
    expect(analyst.page.locator("#enrichment")).to_contain_text("HALLMARK")
    best = analyst.rows("enrichment")[0]
    assert best["Term"] in ("HALLMARK_E2F_TARGETS", "HALLMARK_G2M_CHECKPOINT")
    genes = set(cocluster.read_tensor(plate, aggregate="mean")["pr_gene_symbol"].values)
    term = next(set(line.split("\t")[2:]) for line in sets.read_text().splitlines() if line.startswith(best["Term"]))
    expected = hypergeom.sf(len(members & term) - 1, len(genes), len(genes & term), len(members))
    assert best["p"] == pytest.approx(expected, rel=1e-9)
    assert best["q"] < 0.001


def test_heatmap_and_table_select_each_other_and_members_can_be_copied(visit, server):
    analyst = visit(server, **CLIPBOARD).open("?example=covid")
    analyst.press("Co-clusters")
    box = analyst.page.locator("#slice-heatmaps .hm image").first.bounding_box()
    analyst.page.mouse.move(box["x"] + 10, box["y"] + box["height"] * 0.8)
    number = int(analyst.page.locator("#slice-heatmaps .hovertext").text_content().split()[1].removesuffix("sample:"))
    analyst.page.mouse.down()
    analyst.page.mouse.up()
    expect(analyst.page.locator("#cocluster-table .ag-row.selected [col-id=number]")).to_have_text(str(number))
    analyst.select(2)
    expect(analyst.page.locator("#slice-heatmaps .shapelayer path[style*='2.5px']")).to_have_count(1)
    expect(analyst.page.locator("#own-heatmap .hm image")).to_be_attached()
    expect(analyst.page.locator("#profiles .barlayer .trace")).to_have_count(3)
    analyst.press("Copy members")
    x = cocluster.load_example("covid")
    expected = cocluster.find_coclusters(x, cocluster.sparse_cp(x)).coclusters[1].indices[0]
    copied = analyst.page.evaluate("navigator.clipboard.readText()").split("\n")
    assert sorted(copied) == sorted(x["sample"].values[expected])


def test_a_pasted_list_is_found_in_every_layer(visit, server):
    analyst = visit(server, **CLIPBOARD).open("?example=covid")
    analyst.press("Find labels")
    analyst.page.evaluate("navigator.clipboard.writeText('igg1\\r\\nS1 Trimer\\r\\nnonesuch\\r\\n')")
    box = analyst.page.get_by_role("textbox", name="Find")
    box.press("Control+v")
    box.press("Enter")
    expect(analyst.page.locator("#list-note .hint")).to_have_text("2 labels found. 1 not in this data: nonesuch")
    rows = analyst.rows("list")
    assert [(row["Label"], row["Mode"]) for row in rows] == [("IgG1", "receptor"), ("S1 Trimer", "antigen")]
    x = cocluster.load_example("covid")
    members = cocluster.find_coclusters(x, cocluster.sparse_cp(x)).members().query("label == 'IgG1'")
    assert rows[0]["Layer 1"].endswith("in " + ", ".join(f"#{n}" for n in members["cocluster"]))


def test_zooming_reaches_labelled_cells(analyst):
    analyst.open("?example=covid")
    box = analyst.page.locator("#slice-heatmaps .hm image").first.bounding_box()
    top = box["y"] + 0.89 * box["height"]  # among the samples whose loading is zero
    analyst.page.mouse.move(box["x"] + 4, top)
    analyst.page.mouse.down()
    analyst.page.mouse.move(box["x"] + 80, top + 22, steps=5)
    analyst.release()
    ticks = analyst.page.locator("#slice-heatmaps .y2tick")
    expect(ticks.nth(15)).to_be_attached()
    assert set(ticks.all_text_contents()) <= set(cocluster.load_example("covid")["sample"].values)
    analyst.press("Zoom out")
    expect(ticks.last).to_contain_text("others")


def test_the_scores_side_by_side_and_the_checks(analyst):
    analyst.open("?example=covid")
    count = analyst.count
    analyst.press("Compare")
    expect(analyst.page.locator("#compare-msr-title")).to_have_text(f"MSR: {count} co-clusters")
    expect(analyst.page.locator("#compare-msq-graph .hm image").first).to_be_attached()
    analyst.press("Checks")
    for box, words in zip(analyst.page.locator("#stability input").all(), ("2, 20", "2"), strict=True):
        box.fill(words)
        box.press("Enter")
    analyst.press("Run the stability study")
    expect(analyst.page.locator("#stability .scatterlayer .trace").first).to_be_attached()
    analyst.press("Explore")
    analyst.wait_for_heatmap()
    assert analyst.count == count


def test_labels_stay_text_wherever_they_are_shown(analyst, tmp_path):
    label = "<img src=x onerror=alert(1)>"
    values = np.outer([1, 2, 3, 9], [1, 5, 6]) + np.random.default_rng(0).normal(0, 0.01, (4, 3))
    rows = [f"{label}{i},=1+{j},{value}" for (i, j), value in np.ndenumerate(values)]
    (tmp_path / "odd.csv").write_text("\n".join(["<b>x</b>,a.b,value", *rows]))
    analyst.open_file(tmp_path / "odd.csv").select(1)
    analyst.type("Name", label)
    for place in ("#members", "#cocluster-table"):
        expect(analyst.page.locator(place)).to_contain_text(label)
    box = analyst.page.locator("#slice-heatmaps .hm image").first.bounding_box()
    analyst.page.mouse.move(box["x"] + 20, box["y"] + 20)
    expect(analyst.page.locator("#slice-heatmaps .hovertext")).to_contain_text(f"<b>x</b>: {label}")
    assert analyst.page.locator("#app img, #app b").count() == 0
