"""Which screen a tab shows, and what each of its parts depends on."""

from itertools import chain

from callbacks.loop.page import Tab
from callbacks.loop.paint import Screen
from callbacks.screens import bar, checks, compare, home, importing, maps, overview, robust, workbench
from layouts import bar as bar_layout

_SCREENS = {
    "overview": (overview.screen, "Overview", "All layers at a glance."),
    "coclusters": (workbench.screen, "Explore", "Drag the lines and inspect the co-clusters."),
    "compare": (compare.screen, "Compare", "MSR's and MSQ's co-clusters side by side."),
    "checks": (checks.screen, "Checks", "How well the fit and the co-clusters hold up."),
    "maps": (maps.screen, "Maps", "Tucker decomposition and correspondence analysis."),
    "robust": (robust.screen, "Robust PCA", "A low-rank part, and the outliers that stand apart from it."),
}
_TABS = {name: words for name, (_, *words) in _SCREENS.items()}


def screen_of(tab: Tab) -> Screen:
    """Return the screen for a tab."""
    if tab.page.importing:
        return importing.screen(tab)
    if tab.page.analysis is None:
        return home.screen(tab)
    findings, name = tab.findings, tab.analysis.focus.screen
    body = _SCREENS.get(name, _SCREENS["coclusters"])[0](tab, findings)
    inputs = (name, tab.analysis.recipe.data, findings.fitted.names, body.inputs)
    parts = chain(body.parts, bar.parts(tab, findings, _TABS))
    return Screen(inputs, lambda: [bar_layout.layout(), *body.layout()], parts)
