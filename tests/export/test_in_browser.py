import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from choreographer.browsers import Chromium
from playwright.sync_api import sync_playwright

from cocluster.export.images import write_images
from tests.browser.driving import launch

pytestmark = pytest.mark.skipif(not Chromium.find_browser(skip_local=False), reason="there is no Chromium")


def apart(function, *arguments):
    """Run in a new thread, since the page's tests leave an event loop running in this one."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(function, *arguments).result()


def test_the_report_opens_offline_and_labels_stay_text(exported, hostile):
    def read():
        with sync_playwright() as playwright:
            check_report(launch(playwright), exported, hostile)

    apart(read)


def check_report(browser, exported, hostile):
    page, problems, requests = browser.new_page(offline=True), [], []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((exported / "report.html").as_uri())
    page.wait_for_selector("#checks .main-svg")
    assert page.locator("figure.js-plotly-plot").count() == 2 + 3 * 9 + 3  # the Overview, the layers and the checks
    words = page.inner_text("body")
    for text in ("A <i>title</i>", "=<u>named</u>", "<i>PLANTED</i>", "above 1.05 were", "Drop g28 from gene"):
        assert text in words
    assert sum(label in page.inner_text("article") for label in hostile) >= 10
    assert (page.evaluate("window.hacked"), page.locator("body i, body u").count(), problems) == (None, 0, [])
    assert [url for url in requests if not url.startswith(("file:", "data:", "blob:"))] == []


def test_images_are_drawn_with_their_titles(subject, tmp_path):
    write_images(subject, tmp_path)
    n_overview = len([*tmp_path.glob("overview*.svg")])
    assert n_overview >= 2
    n_own = sum(min(3, len(findings.result.coclusters)) for findings in subject.layers)
    assert ElementTree.parse(tmp_path / "layer-1-heatmap.svg").getroot().get("width") == "180mm"
    pdf = (tmp_path / "layer-1-heatmap.pdf").read_bytes()
    assert b"/FontName" in pdf
    (points,) = re.findall(rb"/MediaBox \[0 0 ([\d.]+)", pdf)
    assert float(points) / 72 * 25.4 == pytest.approx(180, abs=0.5)
    assert len([*tmp_path.glob("*.svg")]) == len([*tmp_path.glob("*.png")]) == n_overview + 3 * 9 + 2 * n_own
    assert "Layer 2: MSQ filter at 1.05" in ElementTree.parse(tmp_path / "layer-2-msq-filter.svg").getroot().itertext()
    assert (tmp_path / "layer-1-heatmap.png").read_bytes().startswith(b"\x89PNG")
