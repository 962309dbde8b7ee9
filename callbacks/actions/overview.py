"""The ways from the Overview into Explore."""

from pydantic import NonNegativeInt

from callbacks.actions import viewing
from callbacks.loop.page import Tab


def open_layer(tab: Tab, number: NonNegativeInt) -> Tab:
    """Explore a layer. The one in view stays as it was left."""
    if number != tab.analysis.view.layer:
        tab = viewing.layer(tab, number)
    return tab.with_analysis(tab.analysis.with_focus(screen="coclusters"))


def show_groups(tab: Tab) -> Tab:
    """List the groups over all layers."""
    return tab.with_analysis(tab.analysis.with_focus(screen="coclusters", panel="groups", cell=None))
