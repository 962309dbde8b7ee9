"""Themes, small screens, the keyboard, touch, and what axe checks."""

import time

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

SWITCH = "Switch between light and dark"
TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True}


def serious_faults(analyst):
    """Return what axe holds against the page, in both themes. They differ only in colour."""
    faults = []
    for theme, rules in (("dark", {"runOnly": ["color-contrast", "link-in-text-block"]}), ("light", {})):
        analyst.page.emulate_media(color_scheme=theme)
        expect(analyst.page.locator("html")).to_have_attribute("data-theme", theme)
        analyst.settle()
        faults += [
            (theme, fault["id"], node["html"][:200], node["failureSummary"])
            for fault in Axe().run(analyst.page, options=rules | {"resultTypes": ["violations"]}).response["violations"]
            for node in fault["nodes"]
            if fault["impact"] in ("serious", "critical")
        ]
    return faults


def test_axe_finds_nothing_serious_on_the_way_in(analyst, tmp_path):
    (tmp_path / "twice.csv").write_text("gene,drug,value\na,x,1\na,x,2\na,y,3\nb,x,4\nb,y,6\n")
    analyst.open().upload(tmp_path / "twice.csv")
    expect(analyst.page.locator("#reading .warning")).to_be_visible()
    assert serious_faults(analyst) == []
    analyst.press("Back")
    expect(analyst.page.locator(".saved")).to_be_visible()
    assert serious_faults(analyst) == []


@pytest.mark.parametrize(
    ("buttons", "drawn"),
    [
        (["Export"], "#exports .file"),
        (["Annotations", "Share", "Make a link to it as it is now"], "#links a"),
        (["Overview"], ".glance .textpoint"),
        (["Overview", "Two layers"], "#overview-pair .point"),
        (["Compare"], ".compare .hm"),
        (["Checks", "Run the stability study"], "#recurrence-table"),
        (["Maps", "Tucker"], "#tucker-core .hm"),
        (["Robust PCA", "Run robust PCA"], ".robust .hm"),
    ],
)
def test_axe_finds_nothing_serious_in_an_analysis(analyst, buttons, drawn):
    analyst.open("?example=covid")
    if buttons == ["Export"]:
        analyst.select(1)
    for name in buttons:
        if name == "Run the stability study":
            analyst.type("Repeats", "1")
        analyst.press(name)
    expect(analyst.page.locator(drawn).first).to_be_visible(timeout=60_000)
    assert serious_faults(analyst) == []


def test_the_theme_follows_the_system_until_switched_and_exports_stay_light(visit, server):
    analyst = visit(server, color_scheme="dark").open("?example=covid")
    page, label = analyst.page, analyst.page.locator("#slice-heatmaps .x3tick text").first
    expect(label).to_have_css("fill", "rgb(195, 202, 219)")
    analyst.select(1)
    with page.expect_download() as download:
        analyst.press("Co-cluster 1: profiles as SVG")
    saved = download.value.path().read_text()
    assert all(part in saved for part in ("Layer 1, co-cluster 1", "rgb(71, 80, 102)", "fill: rgb(255, 255, 255)"))
    assert "rgb(195, 202, 219)" not in saved
    analyst.press(SWITCH)
    page.reload()
    expect(label).to_have_css("fill", "rgb(71, 80, 102)")
    expect(page.locator(".bar")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_finger_drags_a_line_and_picks_a_cocluster(visit, server):
    analyst = visit(server, **TABLET).open("?example=covid")
    count, box = analyst.count, analyst.line("MSR filter threshold").bounding_box()
    track = analyst.line("MSR filter threshold").locator("..").bounding_box()
    screen = analyst.context.new_cdp_session(analyst.page)
    start = time.time()  # the events carry their times, so the drag is as quick as a fling on any machine
    for n, y in enumerate(np.linspace(box["y"] + box["height"] / 2, track["y"] + 0.65 * track["height"], 5)):
        touch = {"touchPoints": [{"x": box["x"] + box["width"] / 2, "y": y}], "timestamp": start + n / 100}
        screen.send("Input.dispatchTouchEvent", touch | {"type": "touchMove" if n else "touchStart"})
    expect(analyst.page.locator("#cocluster-count")).not_to_have_text(str(count))
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": [], "timestamp": start + 0.05})
    analyst.settle()
    analyst.page.locator("#entry-msr_filter").get_by_role("button", name="Auto").tap()
    expect(analyst.page.locator("#cocluster-count")).to_have_text(str(count))
    analyst.settle()
    number = analyst.page.locator("#slice-heatmaps .shapelayer").get_by_text("2", exact=True).first.bounding_box()
    analyst.page.touchscreen.tap(number["x"] + number["width"] / 2, number["y"] + number["height"] / 2)
    expect(analyst.page.locator("#inspector h2").first).to_have_text("Co-cluster 2")


def test_the_keyboard_keeps_its_place_when_controls_are_redrawn(analyst):
    page = analyst.open("?example=covid").page
    for role, name in (("button", "Layer 2"), ("checkbox", "Refine jointly"), ("button", "Compare")):
        control = page.get_by_role(role, name=name)
        before = control.evaluate("control => control.outerHTML")
        control.press("Enter")
        analyst.settle()
        assert control.evaluate("control => control.outerHTML") != before
        expect(control).to_be_focused()


def test_a_menu_works_by_keyboard(analyst):
    page = analyst.open("?example=covid").page
    page.get_by_role("textbox", name="Clusters of sample").press("Shift+Tab")
    menu = page.locator("#method .menu button")
    expect(menu).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("input[value=ward]")).to_be_focused()
    page.keyboard.press("ArrowDown")
    expect(page.locator("input[value=average]")).to_be_focused()
    page.keyboard.press("Enter")
    analyst.settle()
    expect(menu).to_have_text("Average linkage")
    expect(menu).to_be_focused()


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (820, 1180)])
def test_a_small_screen_cuts_off_no_control_and_overlaps_no_label(visit, server, width, height):
    analyst = visit(server, viewport={"width": width, "height": height}).open("?example=covid")
    analyst.select(1)
    analyst.page.evaluate("scrollTo(0, 0)")
    for control in analyst.page.locator(".bar .button:visible, .slider").all():
        expect(control).to_be_in_viewport(ratio=0.99)
    analyst.page.wait_for_function(
        """() => {
            const shown = document.querySelectorAll("#slice-heatmaps .x2tick text:not(.crowded)");
            const boxes = [...shown].map((label) => label.getBoundingClientRect());
            return boxes.length > 10 && boxes.slice(1).every((box, n) => box.left - boxes[n].left > 6.5);
        }"""
    )


def test_noise_says_so_and_many_layers_get_a_menu(analyst, tmp_path):
    np.save(tmp_path / "noise.npy", np.random.default_rng(0).normal(size=(30, 20, 5)))
    analyst.open().upload(tmp_path / "noise.npy")
    analyst.type("Layers", "12")
    analyst.press("Fit")
    expect(analyst.page.locator(".overview")).to_contain_text("No layer does better than chance")
    analyst.press("Explore")
    expect(analyst.page.locator("#slice-heatmaps")).to_contain_text("No layer does better than chance")
    analyst.choose("Layer", "Layer 11 of 12: empty")
    analyst.press("Next layer")
    expect(analyst.page.locator("#layers")).to_contain_text("Layer 12 of 12")
