"""The parts of the first screen."""

import time

import humanize

from callbacks.loop.page import Tab
from callbacks.loop.paint import Screen, children
from cocluster.figures.style import counted
from cocluster.hosting.store.library import Saved
from cocluster.hosting.store.visitors import OwnersWorkspace
from layouts import home, ids


def screen(tab: Tab) -> Screen:
    """Return the first screen, with the visitor's analyses and files."""
    if tab.page.waiting and tab.page.waiting.action[0] == "visit":
        return Screen("opening", home.opening)
    library, config = tab.workspace.library, tab.workspace.config
    is_owner = isinstance(tab.workspace, OwnersWorkspace)
    rows = [_described(tab, saved) for saved in library.saved()]
    files = [(key, path.name, humanize.naturalsize(path.stat().st_size)) for key, path in library.files().items()]
    parts = [children(ids.SAVED, home.saved, rows), children(ids.FILES, home.files, sorted(files, key=lambda f: f[1]))]
    return Screen("home", lambda: home.layout(config.public, config.is_personal, is_owner, library.visitor), parts)


def _described(tab: Tab, saved: Saved) -> tuple[str, str, str]:
    analysis = saved.analysis
    key = analysis.recipe.data if tab.workspace.may_use(analysis.recipe) else tab.workspace.lender(analysis.recipe)
    data = tab.workspace.title(key) if key else "No longer shared, or its file is gone"
    facts = [data] * bool(analysis.title) + [counted(len(analysis.layers), "layer"), ago(saved.time)]
    return saved.key, analysis.title or data, " · ".join(facts)


def ago(moment: float) -> str:
    """Say how long ago a moment was."""
    return humanize.naturaltime(time.time() - moment)
