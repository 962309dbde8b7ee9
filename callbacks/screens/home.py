"""The parts of the first screen."""

import time

import humanize

from callbacks.page import Tab
from callbacks.paint import Screen, children
from cocluster.figures.style import counted
from layouts import home, ids


def screen(tab: Tab) -> Screen:
    """Return the first screen, with the saved analyses."""
    rows = []
    for saved in tab.workspace.library.saved():
        analysis, data = saved.analysis, tab.workspace.title(saved.analysis.recipe.data)
        facts = [data] * bool(analysis.title) + [counted(len(analysis.layers), "layer"), ago(saved.time)]
        rows.append((saved.key, analysis.title or data, " · ".join(facts)))
    return Screen("home", home.layout, [children(ids.SAVED, home.saved, rows)])


def ago(moment: float) -> str:
    """Say how long ago a moment was."""
    return humanize.naturaltime(time.time() - moment)
