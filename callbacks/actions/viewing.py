"""Choosing what the heatmap shows."""

from typing import Any, Literal

from pydantic import NonNegativeInt

from callbacks.loop.page import Tab

_UNZOOMED = {"x_range": None, "y_range": None}
_FIRST_PAGE = {"page_across": 0, "page_down": 0, **_UNZOOMED}


def layer(tab: Tab, number: int) -> Tab:
    """Show another layer."""
    return tab.with_analysis(tab.analysis.with_view(layer=number, **_FIRST_PAGE).with_focus(cell=None))


def view(tab: Tab, name: Literal["show", "page_across", "page_down"], value: int | str) -> Tab:
    """Show other values, or another page of panels."""
    return tab.with_analysis(tab.analysis.with_view(**{name: value}, **({} if name == "show" else _UNZOOMED)))


def arrange(tab: Tab, place: NonNegativeInt, mode: NonNegativeInt) -> Tab:
    """Draw a mode as the rows, columns or slices; the mode that was there takes its old place."""
    modes = list(tab.findings.modes)
    modes[modes.index(mode)], modes[place] = modes[place], mode
    return tab.with_analysis(tab.analysis.with_view(modes=modes, **_FIRST_PAGE))


def tracks(tab: Tab, names: list[str] | Literal[""]) -> Tab:
    """Choose the annotations beside the heatmap."""
    return tab.with_analysis(tab.analysis.with_view(tracks=names or ()))


def zoom(tab: Tab, relayout: dict[str, Any]) -> Tab:
    """Follow a zoom that Plotly reports, so that what is in view is binned more finely."""
    if any(name.endswith("autorange") for name in relayout):
        return tab.with_analysis(tab.analysis.with_view(**_UNZOOMED))
    ranges = {
        f"{axis}_range": sorted(max(0.0, relayout[f"{axis}axis.range[{end}]"]) for end in (0, 1))
        for axis in "xy"
        if f"{axis}axis.range[0]" in relayout and f"{axis}axis.range[1]" in relayout
    }
    return tab.with_analysis(tab.analysis.with_view(**ranges))
