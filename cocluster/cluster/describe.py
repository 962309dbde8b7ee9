"""A layer or a co-cluster in one line, from its leading members in each mode."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from cocluster.cluster.core import leading
from cocluster.cluster.naming import Naming
from cocluster.cluster.partition import layer_errors, layer_loadings
from cocluster.cluster.result import Coclustering
from cocluster.decompose.cp.model import CPModel
from cocluster.prepare.ordering import ordering
from cocluster.tensor import Ints, display_labels


@dataclass(frozen=True, eq=False)
class Wording:
    """A tensor's labels as they are drawn, its modes' names, and their orders."""

    labels: Sequence[np.ndarray]
    modes: Sequence[str]
    orders: Sequence[Ints | None]

    @classmethod
    def of(cls, x: xr.DataArray) -> "Wording":
        """Gather what describing takes."""
        modes = range(x.ndim)
        return cls([display_labels(x, m) for m in modes], [*map(str, x.dims)], [ordering(x, m) for m in modes])

    def coclusters(self, result: Coclustering) -> list[str]:
        """Describe each co-cluster, as in "PLK1, CCNA2 and 37 more: down under trametinib, from 1.11 um"."""
        ranked = ([result.blocks.ranked(m, at) for m, at in enumerate(c.indices)] for c in result.coclusters)
        return [
            f"{self._named(self.subject, members[self.subject])}: {_way(c.effect)}{self._where(members)}"
            for c, members in zip(result.coclusters, ranked, strict=True)
        ]

    def layer(self, model: CPModel, layer: int) -> str:
        """Describe a layer by its leading loadings, without cutting it."""
        if not model.weights[layer]:
            return "Empty"
        loadings, subject, sides = layer_loadings(model, layer), self.subject, []
        for mode, (vector, errors) in enumerate(zip(loadings, layer_errors(model, layer), strict=True)):
            core = np.flatnonzero(leading(vector, errors))
            core = core[np.argsort(-np.abs(vector[core]) / errors[core], kind="stable")]
            # Elsewhere the positive side comes first, so that "up" and "down" are the subject's colours in a figure.
            is_like_first = (vector[core] > 0) == (vector[core[0]] > 0 if mode == subject else vector[core].max() > 0)
            sides.append((core[is_like_first], core[~is_like_first]))
        first = [like for like, _ in sides]
        sign = np.prod([np.sign(vector[at[0]]) for vector, at in zip(loadings, first, strict=True)])
        ways = zip(sides[subject], (sign, -sign), strict=True)
        (names, way), *opposite = ((self._named(subject, at), _way(way)) for at, way in ways if len(at))
        words = f"{names} {way}, and {' '.join(opposite[0])}," if opposite else f"{names}: {way}"
        others = [self._place(m, unlike, "in") for m, (_, unlike) in enumerate(sides) if m != subject and len(unlike)]
        return words + self._where(first) + (f"; the reverse {' or '.join(others)}" if others else "")

    @property
    def subject(self) -> int:
        """The mode that is spoken of: the longest that has no order, if there is one."""
        return max(range(len(self.modes)), key=lambda m: (self.orders[m] is None, len(self.labels[m])))

    @cached_property
    def namings(self) -> list[Naming]:
        """How each mode's members are named."""
        return [
            Naming(mode, labels, [other for m, other in enumerate(self.labels) if m != n])
            for n, (mode, labels) in enumerate(zip(self.modes, self.labels, strict=True))
        ]

    def _where(self, members: Sequence[Ints]) -> str:
        modes = [m for m, at in enumerate(members) if m != self.subject and len(at) < len(self.labels[m])]
        modes.sort(key=lambda m: self.orders[m] is not None)
        places = [
            self._place(m, members[m], "under" if len(self.labels[m]) > 2 and not n else "in", follows=n > 0)
            for n, m in enumerate(modes)
        ]
        return " " + (", ".join(places) or "throughout")

    def _place(self, mode: int, members: Ints, word: str, follows: bool = False) -> str:
        """Say where members lie. "From" and "up to" only follow another place, since "down up to" reads badly."""
        if (order := self.orders[mode]) is None:
            return f"{word} {self._named(mode, members)}"
        at = np.flatnonzero(np.isin(order, members))
        # A few labels that are missing from a long stretch do not part it.
        runs = [at] if np.ptp(at) + 1 < 1.25 * len(at) else np.split(at, np.flatnonzero(np.diff(at) > 1) + 1)
        if follows and len(runs) == 1 < len(at) and (at[0] == 0 or at[-1] == len(order) - 1):
            return f"from {self._named(mode, order[at[:1]])}" if at[0] else f"up to {self._named(mode, order[at[-1:]])}"
        return f"at {self.namings[mode].of_runs([order[run] for run in runs])}"

    def _named(self, mode: int, members: Ints) -> str:
        return self.namings[mode].of(members)


def _way(effect: float) -> str:
    return "up" if effect > 0 else "down"


def describe_coclusters(x: xr.DataArray, result: Coclustering) -> list[str]:
    """Describe each co-cluster of a layer."""
    return Wording.of(x).coclusters(result)


def describe_layer(x: xr.DataArray, model: CPModel, layer: int) -> str:
    """Describe a layer."""
    return Wording.of(x).layer(model, layer)
