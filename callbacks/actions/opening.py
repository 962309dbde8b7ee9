"""Opening and closing analyses."""

from urllib.parse import parse_qsl

from callbacks.actions.fitting import fit
from callbacks.actions.importing import upload
from callbacks.loop.page import Tab
from cocluster.analysis.settings import Analysis, Recipe
from cocluster.hosting.store.workspace import example_analysis


def visit(
    tab: Tab, query: str, draft: Recipe | None = None, importing: bool = False, seen: Analysis | None = None
) -> Tab:
    """Open what the address names as this tab left it: with its form and, if nothing was saved, as it was `seen`."""
    named, tab = dict(parse_qsl(query.removeprefix("?"))), home(tab)
    ways = {"analysis": saved, "share": _shared, "example": example, "import": upload, "file": _analysed}
    for name, action in ways.items():
        if name in named:
            tab = action(tab, named[name])
            if seen and tab.page.analysis and tab.page.key is None and seen.work == tab.analysis.work:
                tab = tab.with_analysis(seen)
            return tab.with_page(draft=draft or tab.page.draft, importing=importing or tab.page.importing)
    return tab


def home(tab: Tab) -> Tab:
    """Go to the first screen."""
    return tab.opening(None)


def example(tab: Tab, name: str) -> Tab:
    """Open an example."""
    return tab.opening(example_analysis(name), origin=f"?example={name}")


def saved(tab: Tab, key: str) -> Tab:
    """Open a saved analysis."""
    analysis, stamp = tab.workspace.library.stamped(key)
    adopted = tab.workspace.adopted(analysis)
    notice = "This copy of someone else's data now holds only what their link shares." * (adopted is not analysis)
    return tab.opening(adopted, key).with_page(as_saved=stamp, notice=notice)


def dismiss(tab: Tab) -> Tab:
    """Clear the message, as every action does."""
    return tab


def cancel(tab: Tab) -> Tab:
    """Give up the action that waits for a job."""
    return tab.with_page(waiting=None)


def _shared(tab: Tab, token: str) -> Tab:
    return tab.opening(tab.workspace.open_link(token), origin=f"?share={token}")


def _analysed(tab: Tab, key: str) -> Tab:
    """Analyse a file at once, unless it raises a question."""
    tab.workspace.library.take_up(key)
    tab = upload(tab, key)
    return tab if tab.source.problem else fit(tab)
