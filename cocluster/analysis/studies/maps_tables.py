"""Tucker and correspondence analysis as labelled tables."""

import numpy as np
import pandas as pd
import xarray as xr

from cocluster.decompose.correspondence.fit import Correspondence
from cocluster.decompose.tucker.model import TuckerModel
from cocluster.tensor import labels_of


def _numbered(prefix: str, columns: np.ndarray, width: int) -> dict[str, np.ndarray]:
    """Name the columns from 1, with NaN for those that a mode lacks."""
    blank = np.full(len(columns), np.nan)
    return {f"{prefix}_{a + 1}": columns[:, a] if a < columns.shape[1] else blank for a in range(width)}


def correspondence_tables(prefix: str, result: Correspondence) -> dict[str, pd.DataFrame]:
    """Return the points, the axes and the partition of chi-squared."""
    points, axes, width = [], [], max(result.core.shape)
    contributions, shares = result.contributions, result.shares
    for n, mode in enumerate(result.modes):
        numbers = _numbered("axis", result.coordinates[n], width) | _numbered("contribution", contributions[n], width)
        # The labels of an unfolding are combinations, whose symbols the exports could not look up.
        symbols = {} if np.array_equal(mode.labels, mode.display_labels) else {"symbol": mode.display_labels}
        points.append(pd.DataFrame({"mode": mode.name, "label": mode.labels, **symbols, "mass": mode.masses} | numbers))
        points.append(pd.DataFrame({"mode": mode.name, "label": mode.dropped, "mass": 0.0}))
        values = result.singular_values[n]
        sizes = {"singular_value": values, "inertia": values**2, "share": shares[n]}
        axes.append(pd.DataFrame({"mode": mode.name, "axis": np.arange(len(values)) + 1} | sizes))
    return {
        f"{prefix}-coordinates": pd.concat(points, ignore_index=True),
        f"{prefix}-inertias": pd.concat(axes, ignore_index=True),
        f"{prefix}-chi-squared": result.partition,
    }


def tucker_tables(x: xr.DataArray, model: TuckerModel) -> dict[str, pd.DataFrame]:
    """Return the loadings, the core, the variance by rank and any gene sets with the labels projected on them."""
    width = max(model.core.shape)
    loadings = [
        pd.DataFrame({"mode": name, "label": labels_of(x, n)} | _numbered("component", model.factors[n], width))
        for n, name in enumerate(model.modes)
    ]
    names = [f"{name} component" for name in model.modes]
    cells = pd.MultiIndex.from_product([model.components(n) for n in range(x.ndim)], names=names)
    tables = {
        "tucker-loadings": pd.concat(loadings, ignore_index=True),
        "tucker-core": pd.DataFrame({"value": model.core.ravel()}, index=cells).reset_index(),
        "tucker-variance": model.variance_by_rank(),
    }
    if model.sets:
        tables["tucker-sets"] = pd.DataFrame({"component": np.arange(len(model.sets)) + 1, "set": model.sets})
        points = [
            pd.DataFrame({"mode": name, "label": labels_of(x, n)} | _numbered("set", coordinates, len(model.sets)))
            for n, (name, coordinates) in enumerate(zip(model.modes, model.coordinates, strict=True))
            if n != model.guided_mode
        ]
        tables["tucker-projections"] = pd.concat(points, ignore_index=True)
    return tables
