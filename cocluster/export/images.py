"""Every figure as SVG and PNG, and the heatmaps as PDF too, drawn by the machine's Chromium."""

import asyncio
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import kaleido
from choreographer.browsers import Chromium
from kaleido import errors

from cocluster.export.figures import cocluster_figures, figures, method_figures
from cocluster.export.overview import overview_figures
from cocluster.export.subject import ExportSubject
from cocluster.figures.style import Figure

_DRAWN_COCLUSTERS = 3
_MM_PER_INCH, _DPI, _CSS_DPI = 25.4, 300, 96


class NoBrowserError(Exception):
    """There is no browser that can draw the figures."""


class _Offline(Chromium):
    """A Chromium that can find no host, for its own services either."""

    def get_cli(self) -> Sequence[str]:
        return [*super().get_cli(), "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


def write_images(subject: ExportSubject, folder: Path) -> None:
    """Write ``layer-1-heatmap.svg`` and so on into a folder."""
    try:
        # In a thread of its own, since the caller may be inside an event loop, as in a notebook.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, _draw(subject, folder)).result()
    except errors.ChromeNotFoundError:
        raise NoBrowserError("Chrome or Chromium was not found; install one, or set BROWSER_PATH.") from None
    except (errors.BrowserFailedError, errors.BrowserClosedError, TimeoutError):
        raise NoBrowserError("The browser did not start, or stopped; BROWSER_PATH can name another.") from None


async def _draw(subject: ExportSubject, folder: Path) -> None:
    async with kaleido.Kaleido(mathjax=False, browser_cls=_Offline) as browser:
        folder.mkdir(exist_ok=True)
        drawn = {
            f"layer-{findings.layer + 1}-{name}": draw
            for findings in subject.layers
            for name, draw in (figures(findings) | cocluster_figures(findings, _DRAWN_COCLUSTERS)).items()
        }
        for name, draw in (overview_figures(subject) | drawn | method_figures(subject)).items():
            figure = draw()
            for ending in ("svg", "png", "pdf") if name.endswith(("-heatmap", "-data", "overview")) else ("svg", "png"):
                (folder / f"{name}.{ending}").write_bytes(await _image(browser, figure, ending))


async def _image(browser: kaleido.Kaleido, figure: Figure, ending: str) -> bytes:
    """Draw a figure at its width on paper."""
    layout = figure["layout"]
    mm = layout["meta"]["width_mm"] / layout["width"]
    scale = {"svg": 1, "png": mm / _MM_PER_INCH * _DPI, "pdf": mm / _MM_PER_INCH * _CSS_DPI}[ending]
    options: Any = {"format": ending, "scale": scale}
    image: bytes = await browser.calc_fig(figure, opts=options)
    if ending != "svg":
        return image
    size = f'width="{layout["width"] * mm:g}mm" height="{layout["height"] * mm:g}mm"'
    return re.sub(rb'width="[\d.]+" height="[\d.]+"', size.encode(), image, count=1)
