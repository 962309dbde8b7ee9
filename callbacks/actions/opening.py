"""Opening and closing analyses."""

from collections.abc import Callable
from urllib.parse import parse_qsl

from callbacks.page import Tab
from cocluster.analysis import Analysis, Recipe
from cocluster.store.library import new_key
from cocluster.store.workspace import example_analysis


def visit(tab: Tab, query: str) -> Tab:
    """Open what the address names."""
    named = dict(parse_qsl(query.removeprefix("?")))
    for name, action in (("analysis", saved), ("example", example), ("upload", upload)):
        if name in named:
            return action(tab, named[name])
    return home(tab)


def home(tab: Tab) -> Tab:
    """Go to the first screen."""
    return tab.with_page(document=None, waiting=None)


def example(tab: Tab, name: str) -> Tab:
    """Open an example."""
    return tab.opening(example_analysis(name))


def upload(tab: Tab, key: str) -> Tab:
    """Analyse an uploaded file."""
    return tab.opening(Analysis.start(Recipe.of(data=key)), new_key())


def saved(tab: Tab, key: str) -> Tab:
    """Open a saved analysis."""
    return tab.opening(tab.workspace.library.analysis(key), key)


def job_ended(tab: Tab, problem: str) -> Tab:
    """Show what the job was for, or why it failed."""
    if problem or tab.page.waiting is None:
        return tab.with_page(waiting=None, notice=problem)
    return tab.with_page(document=tab.page.waiting, waiting=None)


def dismiss(tab: Tab) -> Tab:
    """Clear the message, as every action does."""
    return tab


ACTIONS: tuple[Callable[..., Tab], ...] = (visit, home, example, upload, saved, job_ended, dismiss)
