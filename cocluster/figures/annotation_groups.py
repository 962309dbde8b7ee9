"""An annotation's groups, which have the same order and colours in every figure."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cocluster.evaluate.annotations import as_text
from cocluster.tensor import Ints

# Paul Tol's light colours, which cannot be taken for a co-cluster's; and steps of viridis for numbers.
COLOURS = ("#77aadd", "#ee8866", "#44bb99", "#ffaabb", "#bbcc33", "#99ddff", "#eedd88", "#aaaa00", "#888888")
_STEPS = ("#46327e", "#31688e", "#21a585", "#a0cf39")


class Groups(NamedTuple):
    """Each label's group (-1 where unknown), and the groups' names and colours. Too many groups have no colours."""

    codes: Ints
    names: tuple[str, ...]
    colours: tuple[str, ...]


def groups_of(values: NDArray[Any]) -> Groups:
    """Group text in the order in which it first appears, and numbers by size: by quarters if they take many values.

    >>> groups_of(np.array(["mild", "", "critical", "mild"]))[:2]
    (array([ 0, -1,  1,  0]), ('mild', 'critical'))
    """
    text = as_text(values)
    codes, levels = pd.factorize(text)
    sizes = pd.to_numeric(levels, errors="coerce").to_numpy(np.float64)
    if len(levels) < 2 or not np.isfinite(sizes).all():
        return Groups(codes, tuple(levels), COLOURS[: len(levels)] if len(levels) <= len(COLOURS) else ())
    numbers, edges = sizes[codes[codes >= 0]], np.unique(sizes)
    names = [f"{edge:.12g}" for edge in edges]
    if len(edges) > len(_STEPS):
        edges = np.unique(np.minimum(np.quantile(numbers, [0.25, 0.5, 0.75], method="lower"), edges[-2]))
        names = [*(f"≤ {edge:.4g}" for edge in edges), f"> {edges[-1]:.4g}"]
    codes[codes >= 0] = np.searchsorted(edges, numbers)
    shades = np.linspace(0, len(_STEPS) - 1, len(names)).round().astype(int)
    return Groups(codes, tuple(names), tuple(_STEPS[n] for n in shades))
