"""Opening and closing analyses."""

from collections.abc import Callable
from urllib.parse import parse_qsl

from callbacks.actions.fitting import fit
from callbacks.actions.importing import upload
from callbacks.page import Tab
from cocluster.analysis import Recipe
from cocluster.store.workspace import example_analysis


def visit(tab: Tab, query: str, draft: Recipe | None = None, importing: bool = False) -> Tab:
    """Open what the address names, with the form as it was before a reload."""
    named, tab = dict(parse_qsl(query.removeprefix("?"))), home(tab)
    ways = {"analysis": saved, "share": _shared, "example": example, "import": upload, "file": _analysed}
    for name, action in ways.items():
        if name in named:
            tab = action(tab, named[name])
            return tab.with_page(draft=draft, importing=importing) if draft else tab
    return tab


def home(tab: Tab) -> Tab:
    """Go to the first screen."""
    return tab.opening(None)


def example(tab: Tab, name: str) -> Tab:
    """Open an example."""
    return tab.opening(example_analysis(name), origin=f"?example={name}")


def saved(tab: Tab, key: str) -> Tab:
    """Open a saved analysis."""
    return tab.opening(tab.workspace.library.analysis(key), key)


def dismiss(tab: Tab) -> Tab:
    """Clear the message, as every action does."""
    return tab


def cancel(tab: Tab) -> Tab:
    """Give up the action that waits for a job."""
    return tab.with_page(waiting=None)


def _shared(tab: Tab, token: str) -> Tab:
    return tab.opening(tab.workspace.library.open_link(token), origin=f"?share={token}")


def _analysed(tab: Tab, key: str) -> Tab:
    """Analyse a file at once, unless it raises a question."""
    tab.workspace.library.take_up(key)
    tab = upload(tab, key)
    return tab if tab.source.problem else fit(tab)


ACTIONS: tuple[Callable[..., Tab], ...] = (visit, home, example, saved, dismiss, cancel)
