"""Choosing a method for the maps, its settings, and the axes to draw."""

from typing import Any, Literal

from callbacks.loop.page import Tab
from cocluster.analysis.studies.maps import MapsStudy, MapsView, mapped
from cocluster.figures.map_axes import offered_axes


def map_method(tab: Tab, method: Literal["correspondence", "tucker"]) -> Tab:
    """Map the data by a method."""
    return _asking(tab, None, method=method)


def map_setting(
    tab: Tab, name: Literal["centred", "missing_as_zero", "unfold", "solver", "penalty"], value: Any
) -> Tab:
    """Change a setting of the method. Centring renumbers the axes."""
    return _asking(tab, None if name == "centred" else tab.analysis.maps.axes, **{name: value})


def map_rank(tab: Tab, mode: int, rank: int) -> Tab:
    """Change one mode's number of Tucker components."""
    ranks = _study(tab).ranks_for(tab.findings.fitted.x.shape)
    return _asking(tab, tab.analysis.maps.axes, ranks=[rank if m == mode else r for m, r in enumerate(ranks)])


def map_axis(tab: Tab, direction: Literal[0, 1], axis: int | str) -> Tab:
    """Draw an axis across or up. Choosing the one already drawn the other way swaps the two."""
    view = tab.analysis.maps
    result = tab.results.of(tab.analysis, _study(tab))
    axes = [offered_axes(mapped(result))[position] for position in view.shown_axes(result)]
    if axis == axes[1 - direction]:
        axes.reverse()
    axes[direction] = axis
    return tab.with_analysis(tab.analysis.replace(maps=view.replace(axes=axes)))


def _study(tab: Tab) -> MapsStudy:
    return tab.analysis.maps.asked or MapsStudy()


def _asking(tab: Tab, axes: tuple[int | str, int | str] | None, **changes: Any) -> Tab:
    study = _study(tab).replace(**changes, tolerant=True)
    view = MapsView.of(asked=study, axes=axes).with_gene_sets(tab.analysis.gene_sets)
    return tab.with_analysis(tab.analysis.replace(maps=view))
