import base64
import itertools

import numpy as np
import pytest
from playwright.sync_api import expect


def greens(page, box):
    """Return the green of each pixel in a box, as it is on screen."""
    rows = page.evaluate(
        """async (png) => {
            const image = await createImageBitmap(new Blob([Uint8Array.from(atob(png), (c) => c.charCodeAt(0))]));
            const { width, height } = image, pen = new OffscreenCanvas(width, height).getContext("2d");
            pen.drawImage(image, 0, 0);
            const green = pen.getImageData(0, 0, width, height).data.filter((_, n) => n % 4 === 1);
            return Array.from({ length: height }, (_, y) => green.slice(y * width, (y + 1) * width).join());
        }""",
        base64.b64encode(page.screenshot(clip=box)).decode(),
    )
    return np.loadtxt(rows, delimiter=",")


@pytest.mark.parametrize("width", [390, 820, 1100, 1366, 1920])
def test_every_box_keeps_its_whole_label(visit, server, width):
    analyst = visit(server, viewport={"width": width, "height": 768}).open("?example=covid")
    if width > 390:  # A phone has no room for the lists beside the inspector.
        analyst.select(2)
    analyst.press("Annotations")
    labels = analyst.page.locator("#association .xtick text:visible")
    expect(labels).to_have_text(["Negative", "Mild", "Moderate", "Deceased", "Severe"])
    analyst.settle()
    plot = analyst.page.locator("#association").bounding_box()
    for box in (label.bounding_box() for label in labels.all()):
        assert plot["x"] <= box["x"] < box["x"] + box["width"] <= plot["x"] + plot["width"]


def test_compare_says_that_there_are_more_slices(analyst, tmp_path):
    np.save(tmp_path / "many.npy", np.random.default_rng(0).normal(5, 1, size=(20, 16, 14, 5)))
    analyst.open_file(tmp_path / "many.npy").press("Compare")
    for score in ("msr", "msq"):
        expect(analyst.page.locator(f"#compare-{score}-graph")).to_contain_text("1–12 of 14 across, and 1–4 of 5 down")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_missing_cells_and_the_selection_stand_out_from_zero(visit, server, tmp_path, theme):
    x = np.random.default_rng(0).normal(0, 0.01, size=(10, 10))
    x[:4, :4] += 5
    x[:, 9] = np.nan
    np.save(tmp_path / "holes.npy", x)
    analyst = visit(server, color_scheme=theme).open_file(tmp_path / "holes.npy")
    analyst.select(1)
    expect(analyst.page.locator("#slice-heatmaps .colorbar")).to_be_attached()
    analyst.settle()
    box = analyst.page.locator("#slice-heatmaps .hm image").first.bounding_box()
    lightness = greens(analyst.page, box)
    height, width = lightness.shape
    cells = lightness[int(0.85 * height), (np.arange(10) * width + width // 2) // 10]
    assert ((cells > 220).sum(), (cells < 70).sum()) == (9, 1)
    edge = int(0.4 * height)
    assert (lightness[edge - 3 : edge + 4, int(0.25 * width)] < 170).sum() >= 2


def texts_of(analyst, svg):
    """Return the size of a saved figure in millimetres, and the words, size in points and box of each text in it."""
    page = analyst.context.new_page()
    page.goto(svg.as_uri())
    return page.evaluate(
        """() => {
            const { width, height } = document.documentElement.getBoundingClientRect();
            const texts = [...document.querySelectorAll("text")].filter((text) => text.textContent).map((text) => {
                const { a, b } = text.getScreenCTM(), { left, right, top, bottom } = text.getBoundingClientRect();
                const pixels = parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
                const slanted = Math.abs(a * b) > 0.01;
                return { words: text.textContent, points: pixels * 0.75, left, right, top, bottom, slanted };
            });
            return [width, height, texts];
        }"""
    )


@pytest.mark.parametrize(("example", "mm", "points"), [("covid", 85, 6), ("il2", 180, 8)])
def test_a_saved_figure_has_its_size_and_no_text_is_cut_off_or_overprinted(analyst, tmp_path, example, mm, points):
    analyst.open(f"?example={example}").press("Export")
    analyst.type("Width (mm)", str(mm))
    analyst.type("Font size (pt)", str(points))
    analyst.type("Colour range", "-1 to 3")
    assert analyst.page.evaluate("document.querySelector('#slice-heatmaps .js-plotly-plot').data[0].zmax") == 3
    saved = [analyst.download("heatmap as SVG", tmp_path)]
    analyst.page.keyboard.press("Escape")
    analyst.select(1)
    for kind in ("data", "profiles"):
        with analyst.page.expect_download() as download:
            analyst.press(f"Co-cluster 1: {kind} as SVG")
        download.value.save_as(path := tmp_path / f"{kind}.svg")
        saved.append(path)
    for path in saved:
        width, height, texts = texts_of(analyst, path)
        assert width / 96 * 25.4 == pytest.approx(mm, abs=0.1)
        assert min(text["points"] for text in texts) == pytest.approx(points, rel=0.01)
        assert [t for t in texts if min(t["left"], t["top"], width - t["right"], height - t["bottom"]) < 0] == []
        leading = 0.3 * points  # the pixels of a text's box that hold no ink
        for a, b in itertools.combinations([text for text in texts if not text["slanted"]], 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) < leading, (path.name, a, b)


def test_a_pdf_is_printed_on_a_page_of_the_figures_size(analyst):
    analyst.open("?example=covid").press("Export")
    analyst.press("heatmap as PDF")
    sheet = analyst.page.frame_locator("#printed")
    expect(sheet.locator("body > svg")).to_have_attribute("width", "180mm")
    assert "size: 180mm" in sheet.locator("head style").text_content()
    assert analyst.errors == []
