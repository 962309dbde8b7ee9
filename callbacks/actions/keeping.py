"""Saved analyses and their links."""

from callbacks.loop.page import Tab
from cocluster.analysis.settings import Analysis
from cocluster.errors import InputError
from cocluster.hosting.store.disk import new_key

ONLY_OWNER = "Only the owner of the data can make a link to it. You can pass on the link that you were given."


def rename(tab: Tab, key: str, title: str) -> Tab:
    """Give a saved analysis another title."""
    tab.workspace.library.rename(key, title.strip())
    return tab


def delete(tab: Tab, key: str) -> Tab:
    """Delete a saved analysis."""
    tab.workspace.delete(key)
    return tab


def delete_file(tab: Tab, key: str) -> Tab:
    """Delete an upload and all that was derived from it."""
    tab.workspace.delete_file(key)
    return tab


def share(tab: Tab) -> Tab:
    """Make a link to the analysis as it is."""
    if not tab.workspace.owns(*tab.analysis.files):
        raise InputError(ONLY_OWNER)
    key = tab.page.key or new_key()
    tab.workspace.library.share(key, tab.analysis)
    return tab.with_page(key=key, n_link_changes=tab.page.n_link_changes + 1)


def revoke(tab: Tab, token: str) -> Tab:
    """Make a link stop working."""
    tab.workspace.library.revoke(token)
    return tab.with_page(n_link_changes=tab.page.n_link_changes + 1)


def restore(tab: Tab, analysis: Analysis) -> Tab:
    """Go to an earlier or later state from the browser's undo history."""
    return tab.with_page(analysis=analysis, draft=None, importing=False)
