"""Which screen a tab shows, and what each of its parts depends on."""

from callbacks.page import Tab
from callbacks.paint import Screen
from callbacks.screens import importing, workbench
from layouts import home


def screen_of(tab: Tab) -> Screen:
    """Return the screen for a tab."""
    if tab.page.importing:
        return importing.screen(tab)
    return Screen("home", home.layout) if tab.page.analysis is None else workbench.screen(tab)
