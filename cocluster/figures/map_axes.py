"""The axes of a Tucker fit or a correspondence analysis, and its map on two of them."""

import numpy as np
import xarray as xr

from cocluster.decompose.correspondence.fit import Correspondence
from cocluster.decompose.tucker.model import TuckerModel
from cocluster.figures import maps, style
from cocluster.tensor import display_labels


def offered_axes(result: Correspondence | TuckerModel) -> list[int | str]:
    """List the axes: the gene sets, or else numbers. A map has two, even if every point is at zero on the second."""
    sets = result.sets if isinstance(result, TuckerModel) else ()
    return [*sets, *range(len(sets), max(2, len(sets) or max(result.core.shape)))]


def axis_position(result: Correspondence | TuckerModel, axis: int | str) -> int | None:
    """Find an axis by its name or its position. None means that the result has no such axis."""
    return next((n for n, name in enumerate(offered_axes(result)) if axis in (n, name)), None)


def shown_axes(result: Correspondence | TuckerModel, axes: tuple[int | str, int | str] | None) -> tuple[int, int]:
    """Return the positions of some axes or, if it lacks them, of the first two that tell anything."""
    across, up = (axis_position(result, axis) for axis in axes) if axes else (None, None)
    if across is not None and up is not None:
        return across, up
    has_margins = isinstance(result, Correspondence) and not result.centred
    return (1, 2) if has_margins and len(offered_axes(result)) > 2 else (0, 1)


def correspondence_map(result: Correspondence, axes: tuple[int, int], tones: list[int]) -> style.Figure:
    """Draw every mode's points on two axes, each mode in its tone of the palette."""
    clouds = []
    for mode, coordinates, tone in zip(result.modes, result.coordinates, tones, strict=True):
        points = maps.on_axes(coordinates, axes)
        clouds.append(maps.Cloud(mode.name, mode.display_labels, points, mode.masses * (points**2).sum(axis=1), tone))
    return maps.map_figure(clouds, [f"Axis {axis + 1}{_share_words(result, axis)}" for axis in axes])


def _share_words(result: Correspondence, axis: int) -> str:
    """Give an axis's share of the inertia. Only the two modes of a matrix agree on it; others give a range."""
    shares = [share[axis] for share in result.shares if axis < len(share) and share[axis] > 0]
    if not shares:
        return ""
    least, most = f"{min(shares):.1%}", f"{max(shares):.1%}"
    return f" ({most})" if least == most else f" ({least} to {most}, by mode)"


def tucker_map(x: xr.DataArray, model: TuckerModel, axes: tuple[int, int]) -> style.Figure:
    """Draw every mode's labels on two components or gene sets, each mode scaled to the same reach."""
    clouds = []
    for n, coordinates in enumerate(model.coordinates):
        points = maps.on_axes(coordinates, axes)
        points /= np.abs(points).max() or 1
        clouds.append(maps.Cloud(model.modes[n], display_labels(x, n), points, (points**2).sum(axis=1), n))
    sets = dict(enumerate(model.sets))
    titles = [style.text(sets.get(a, f"Component {a + 1}"), 50) for a in axes]
    return maps.map_figure(clouds, titles)
