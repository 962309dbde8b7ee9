"""Which screen a tab shows, and what each of its parts depends on."""

from itertools import chain

from callbacks.loop.page import Tab
from callbacks.loop.paint import Screen
from callbacks.screens import bar, checks, compare, home, importing, maps, robust, workbench
from layouts import bar as bar_layout

_SCREENS = {
    "coclusters": workbench.screen,
    "compare": compare.screen,
    "checks": checks.screen,
    "maps": maps.screen,
    "robust": robust.screen,
}


def screen_of(tab: Tab) -> Screen:
    """Return the screen for a tab."""
    if tab.page.importing:
        return importing.screen(tab)
    if tab.page.analysis is None:
        return home.screen(tab)
    findings, name = tab.findings, tab.analysis.focus.screen
    body = _SCREENS[name](tab, findings)
    inputs = (name, tab.analysis.recipe.data, findings.fitted.names, body.inputs)
    return Screen(inputs, lambda: [bar_layout.layout(), *body.layout()], chain(body.parts, bar.parts(tab, findings)))
