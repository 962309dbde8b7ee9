"""Opening and closing analyses."""

from collections.abc import Callable
from urllib.parse import parse_qsl

from callbacks.actions.fitting import fit
from callbacks.actions.importing import upload
from callbacks.page import Tab
from cocluster.store.workspace import example_analysis


def visit(tab: Tab, query: str) -> Tab:
    """Open what the address names."""
    named = dict(parse_qsl(query.removeprefix("?")))
    for name, action in (("analysis", saved), ("example", example), ("import", upload), ("file", _analysed)):
        if name in named:
            return action(home(tab), named[name])
    return home(tab)


def home(tab: Tab) -> Tab:
    """Go to the first screen."""
    return tab.opening(None)


def example(tab: Tab, name: str) -> Tab:
    """Open an example."""
    return tab.opening(example_analysis(name))


def saved(tab: Tab, key: str) -> Tab:
    """Open a saved analysis."""
    return tab.opening(tab.workspace.library.analysis(key), key)


def dismiss(tab: Tab) -> Tab:
    """Clear the message, as every action does."""
    return tab


def _analysed(tab: Tab, key: str) -> Tab:
    """Analyse a file at once, unless it raises a question."""
    tab = upload(tab, key)
    return tab if tab.source.problem else fit(tab)


ACTIONS: tuple[Callable[..., Tab], ...] = (visit, home, example, saved, dismiss)
