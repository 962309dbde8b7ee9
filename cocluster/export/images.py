"""Every figure as SVG and PNG, drawn by the machine's Chromium."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import kaleido
from choreographer.browsers import Chromium
from kaleido import errors

from cocluster.export.figures import figures, method_figures
from cocluster.export.subject import ExportSubject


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
        drawn = {f"layer-{f.layer + 1}-{name}": draw for f in subject.layers for name, draw in figures(f).items()}
        for name, draw in (drawn | method_figures(subject)).items():
            figure = draw()
            for ending, scale in (("svg", 1), ("png", 2)):
                options: Any = {"format": ending, "scale": scale}
                (folder / f"{name}.{ending}").write_bytes(await browser.calc_fig(figure, opts=options))
