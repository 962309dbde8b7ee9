"""The preparation that a tensor seems to call for. Nothing is applied unless the analyst agrees."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from cocluster.decompose.algebra.means import observed_mean, observed_sum, other_modes
from cocluster.decompose.algebra.streams import count
from cocluster.prepare.settings import Preparation
from cocluster.tensor import annotations_of, labels_of, mode_names

_CONTROL = re.compile(r"dmso|ctrl|control|vehicle|untreated|unstimulated|mock|placebo|pbs", re.IGNORECASE)
_DONOR = re.compile(r"donor|patient|subject|individual|participant|animal|mouse|sample|^ind$", re.IGNORECASE)
_SAMPLE_CELLS = 500_000
_MANY_FEATURES = 1000
_UNEVEN_DEPTH = 20
"""Bulk libraries differ in depth by a few times. Sums of cells differ by far more."""


@dataclass(frozen=True)
class Suggestion:
    """Why a step is suggested, what to call it, and the fields of `Preparation` that take it."""

    reason: str
    action: str
    changes: dict[str, Any]

    def is_open(self, preparation: Preparation) -> bool:
        """Tell whether the preparation has yet to take this step, or another that does the same job."""
        if "control" in self.changes:
            return not preparation.control
        if preparation.pseudobulk:
            return False
        if self.changes.keys() == {"center_within"}:
            return not (preparation.center_within or preparation.center or preparation.control)
        return not preparation.log2 and preparation.clr is None


def suggest(x: xr.DataArray) -> list[Suggestion]:
    """Look for a kind of study with a usual preparation, or else for raw counts, a control and a baseline."""
    names, longest = mode_names(x), int(np.argmax(x.shape))
    step = max(1, x.size // _SAMPLE_CELLS)
    values = x.isel({x.dims[longest]: slice(None, None, step)}).values
    seen = values[np.isfinite(values)].astype(float)
    if not seen.any() or np.isinf(values).any():
        return []
    if seen.min() >= 0 and (usual := _for_taxa(x) or _for_cells(x, bool((seen == np.rint(seen)).all()))):
        return [usual, *_controls(x)]
    suggestions, feature = [], names[longest]
    # Means of replicate counts are not whole numbers, so the long tail tells, not the digits.
    if seen.min() >= 0 and seen.max() >= 10 and seen.max() > 10 * np.median(seen[seen > 0]):
        if x.shape[longest] >= _MANY_FEATURES:
            reason = "These look like raw counts, where sample depth and a few large values would rule the fit."
            suggestions.append(Suggestion(reason, "Use log2 counts per million", {"cpm": feature, "log2": True}))
        else:
            reason = "A few values are far larger than the rest, as in raw counts, and would rule the fit."
            suggestions.append(Suggestion(reason, "Use log2(x + 1)", {"log2": True}))
    suggestions += _controls(x)
    means = np.broadcast_to(observed_mean(values, other_modes(values, longest)), values.shape)[np.isfinite(values)]
    if (share := float(means @ means / (seen @ seen))) > 0.5:
        reason = f"The mean of each {feature} holds {share:.0%} of the signal, and would take up the first layer."
        suggestions.append(Suggestion(reason, f"Centre within {feature}", {"center_within": (feature,)}))
    return suggestions


def feature_mode(x: xr.DataArray) -> int:
    """Return the mode that lists what was counted: that of the taxa or the genes, or else the longest."""
    marked = (m for m, name in enumerate(x.dims) if name in ("feature", "gene") or "lineage" in annotations_of(x, m))
    return next(marked, int(np.argmax(x.shape)))


def _controls(x: xr.DataArray) -> list[Suggestion]:
    return [
        Suggestion(f"{label} in {name} looks like a control.", f"Subtract {label}", {"control": (name, label)})
        for mode, name in enumerate(mode_names(x))
        if x.shape[mode] < _MANY_FEATURES
        for label in labels_of(x, mode).tolist()
        if _CONTROL.fullmatch(label)
    ]


def _for_taxa(x: xr.DataArray) -> Suggestion | None:
    if x.attrs.get("kind") != "taxa":
        return None
    taxa = mode_names(x)[feature_mode(x)]
    reason = (
        "Abundances of taxa tell only their ratios. It is usual to drop those that are in under 10% of samples, "
        "take the centred log-ratio, and subtract each one's mean."
    )
    changes = {"min_prevalence": ((taxa, 0.1),), "clr": taxa, "center_within": (taxa,)}
    return Suggestion(reason, "Use log-ratios of the common taxa", changes)


def _for_cells(x: xr.DataArray, is_whole: bool) -> Suggestion | None:
    genes, names = feature_mode(x), mode_names(x)
    if not is_whole or not count(x.data, lambda cells: cells >= 100):
        return None
    if x.attrs.get("kind") != "cells":
        depths = observed_sum(x.data, (genes,))
        low, high = np.quantile(depths[depths > 0], [0.05, 0.95])
        if x.ndim < 3 or x.shape[genes] < _MANY_FEATURES or high < _UNEVEN_DEPTH * low:
            return None
    others = other_modes(x.data, genes)
    named = [mode for mode in others if _DONOR.search(names[mode])]
    donors = names[min(named or others, key=lambda mode: _unlikeness(x, genes, mode))]
    reason = (
        "These look like counts summed over cells. It is usual to drop the weak genes, take log2 counts per million, "
        f"and centre across {donors}."
    )
    changes = {"min_mean": ((names[genes], 5),), "pseudobulk": (names[genes], donors)}
    return Suggestion(reason, "Prepare as pseudobulk", changes)


def _unlikeness(x: xr.DataArray, genes: int, mode: int) -> float:
    """Return how far the profiles of a mode's labels differ (Hellinger). Donors are more alike than cell types."""
    counts = observed_sum(x.data, tuple(m for m in range(x.ndim) if m not in (genes, mode)))
    counts = np.moveaxis(counts, genes, 0).reshape(x.shape[genes], -1)
    counts = counts[:, counts.any(0)]
    return float(np.sqrt(counts / counts.sum(0)).var(1).sum()) if counts.shape[1] > 1 else np.inf
