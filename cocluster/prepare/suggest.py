"""The preparation that a tensor seems to call for. Nothing is applied unless the analyst agrees."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from cocluster.decompose.algebra.means import observed_mean, other_modes
from cocluster.prepare.settings import Preparation
from cocluster.tensor import labels_of, mode_names

_CONTROL = re.compile(r"dmso|ctrl|control|vehicle|untreated|unstimulated|mock|placebo|pbs", re.IGNORECASE)
_SAMPLE_CELLS = 500_000
_MANY_FEATURES = 1000


@dataclass(frozen=True)
class Suggestion:
    """Why a step is suggested, what to call it, and the fields of `Preparation` that take it."""

    reason: str
    action: str
    changes: dict[str, Any]

    def is_open(self, preparation: Preparation) -> bool:
        """Tell whether the preparation has yet to take this step, or another that does the same job."""
        if "center_within" in self.changes:
            return not (preparation.center_within or preparation.center or preparation.control)
        return not (preparation.control if "control" in self.changes else preparation.log2 or preparation.clr)


def suggest(x: xr.DataArray) -> list[Suggestion]:
    """Look for raw counts, a control, and a baseline that would take up the first layer."""
    names, longest = mode_names(x), int(np.argmax(x.shape))
    step = max(1, x.size // _SAMPLE_CELLS)
    values = x.isel({x.dims[longest]: slice(None, None, step)}).values
    seen = values[np.isfinite(values)].astype(float)
    if not seen.any() or np.isinf(values).any():
        return []
    suggestions, feature = [], names[longest]
    # Means of replicate counts are not whole numbers, so the long tail tells, not the digits.
    if seen.min() >= 0 and seen.max() >= 10 and seen.max() > 10 * np.median(seen[seen > 0]):
        if x.shape[longest] >= _MANY_FEATURES:
            reason = "These look like raw counts, where sample depth and a few large values would rule the fit."
            suggestions.append(Suggestion(reason, "Use log2 counts per million", {"cpm": feature, "log2": True}))
        else:
            reason = "A few values are far larger than the rest, as in raw counts, and would rule the fit."
            suggestions.append(Suggestion(reason, "Use log2(x + 1)", {"log2": True}))
    for mode, name in enumerate(names):
        for label in labels_of(x, mode).tolist() if x.shape[mode] < _MANY_FEATURES else ():
            if _CONTROL.fullmatch(label):
                reason = f"{label} in {name} looks like a control."
                suggestions.append(Suggestion(reason, f"Subtract {label}", {"control": (name, label)}))
    means = np.broadcast_to(observed_mean(values, other_modes(values, longest)), values.shape)[np.isfinite(values)]
    if (share := float(means @ means / (seen @ seen))) > 0.5:
        reason = f"The mean of each {feature} holds {share:.0%} of the signal, and would take up the first layer."
        suggestions.append(Suggestion(reason, f"Centre within {feature}", {"center_within": (feature,)}))
    return suggestions
