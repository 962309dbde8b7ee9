import subprocess
import sys

import pandas as pd
from playwright.sync_api import expect

import cocluster
from tests.browser.driving import Server


def work_on(analyst):
    analyst.type("Clusters of sample", "6")
    analyst.press("Layer 2", exact=False)
    analyst.grab("MSQ merge threshold")(0.6)
    analyst.release()
    analyst.choose("Columns", "antigen")
    analyst.select(analyst.count)
    analyst.type("Name", "responders")
    return analyst


def state(analyst):
    values = [line.get_attribute("aria-valuenow") for line in analyst.page.get_by_role("slider").all()]
    name = analyst.page.get_by_role("textbox", name="Name").input_value()
    return (
        values,
        name,
        analyst.rows("cocluster-table"),
        analyst.rows("members"),
        analyst.page.locator("#arrange").inner_text(),
    )


def share(analyst):
    analyst.press("Share")
    analyst.press("Make a link to it as it is now")
    return "?" + analyst.page.locator("#links a").first.inner_text().partition("?")[2]


def test_a_link_restores_everything_in_a_fresh_browser_after_a_restart(visit, tmp_path):
    with Server(tmp_path) as server:
        first = work_on(visit(server).open("?example=covid"))
        before, link = state(first), share(first)
    with Server(tmp_path) as server:
        second = visit(server).open(link)
        assert state(second) == before
        second.press("Layer 1", exact=False)
        assert second.value("Cut: sample") == 6
        assert state(visit(server).open(link)) == before


def test_undo_redo_and_the_form_survive_a_reload(analyst):
    analyst.open("?example=covid")
    automatic = analyst.value("Cut: sample")
    analyst.type("Clusters of sample", "7")
    analyst.grab("Cut: sample")(0.98, steps=10)
    analyst.release()
    analyst.type("Layers", "5")
    analyst.page.reload()
    analyst.wait_for_heatmap()
    expect(analyst.page.get_by_role("textbox", name="Layers")).to_have_value("5")
    for button, n_clusters in (("Undo", 7), ("Undo", automatic), ("Redo", 7), ("Redo", 1)):
        analyst.press(button)
        assert analyst.value("Cut: sample") == n_clusters


def test_the_exported_script_gives_the_members_on_the_page(analyst, tmp_path):
    work_on(analyst.open("?example=covid"))
    on_page = {row["sample"] for row in analyst.rows("members")}
    subprocess.run([sys.executable, analyst.download("reproduce.py", tmp_path)], cwd=tmp_path, check=True)
    selected = f"layer == 2 and cocluster == {analyst.count} and mode == 'sample'"
    members = pd.read_csv(tmp_path / "members.csv").query(selected)
    assert on_page
    assert set(members["label"]) == on_page


def test_figures_download_with_their_lines(analyst, tmp_path):
    analyst.open("?example=covid").press("Export")
    name = analyst.page.locator(
        "[data-figure*=msr][data-figure*=filter], [data-figure*=msr][data-figure*=found]"
    ).first.get_attribute("data-figure")
    assert "rgb(59, 91, 219)" in analyst.download(f"{name} as SVG", tmp_path).read_text()
    assert analyst.download("heatmap as PNG", tmp_path).read_bytes().startswith(b"\x89PNG")


def test_one_file_carries_an_analysis_to_another_installation(analyst, visit, tmp_path):
    cocluster.load_example("covid").to_dataframe().to_csv(tmp_path / "sérum.csv")
    analyst.open().upload(tmp_path / "sérum.csv")
    analyst.type("Layers", "3")
    analyst.press("Fit")
    analyst.explore()
    before = state(work_on(analyst))
    bundle = analyst.download("analysis.cocluster", tmp_path)
    with Server(tmp_path / "elsewhere") as server:
        other = visit(server).open()
        other.upload(bundle)
        other.wait_for_heatmap()
        assert state(other) == before


def test_saved_analyses_are_listed_renamed_and_deleted(visit, tmp_path):
    cocluster.load_example("constant").to_series().to_csv(tmp_path / "blocks.csv", header=["value"])
    with Server(tmp_path / "home") as server:
        analyst = visit(server).open_file(tmp_path / "blocks.csv")
        analyst.press("cocluster")
        analyst.type("Title", "Eight blocks")
        analyst.press("Open Eight blocks")
        expect(analyst.page.locator("#title h1")).to_have_text("Eight blocks")
        analyst.page.go_back()
        analyst.page.once("dialog", lambda dialog: dialog.accept())
        analyst.press("Delete Eight blocks")
        expect(analyst.page.locator("#saved .saved")).to_have_count(0)
        assert not list((tmp_path / "home").rglob("blocks.csv"))
