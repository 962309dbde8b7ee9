"""Some members of a mode, in a few words."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cocluster.tensor import Ints

_N_NAMED, _LONGEST, _SHORT_MODE = 2, 40, 50
_REPEAT = re.compile(r" \(\d+\)$")  # how the reader tells repeated names apart
_VAGUE = re.compile(r"[\d.]+|.|yes|no|true|false", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Naming:
    """A mode's name and labels, and the labels of the `others`."""

    mode: str
    labels: np.ndarray
    others: Sequence[np.ndarray] = ()

    @cached_property
    def are_numbers(self) -> bool:
        """Whether the labels are whole numbers."""
        return all(map(str.isdigit, self.labels))

    @cached_property
    def is_numbered(self) -> bool:
        """Whether the labels only count off the places, as 1, 2, 3 or X1, X2, X3 do."""
        stem, first = re.fullmatch(r"(.*?)(\d{0,9})", self.labels[0], re.DOTALL).groups()  # type: ignore[union-attr]
        return bool(first) and all(label == f"{stem}{n}" for n, label in enumerate(self.labels, int(first)))

    @cached_property
    def kinds(self) -> np.ndarray | None:
        """What each label is one of, where a few names repeat, as those of tissues over a matrix's columns."""
        if 2 * sum(label.endswith(")") for label in self.labels) < len(self.labels):
            return None
        kinds = [_REPEAT.sub("", label) for label in self.labels]
        return np.array(kinds, object) if 1 < len(set(kinds)) <= len(kinds) / 2 else None

    def of(self, members: Ints) -> str:
        """Name the first members and count the rest, unless they are all, a run of numbers, or of a few kinds.

        >>> Naming("row", np.array(list("123456"))).of(np.array([2, 1, 4, 3]))
        'row 2 to 5'
        """
        if len(members) > _N_NAMED + 1:
            if len(members) == len(self.labels):
                return f"All of {self.mode}" if self.mode[-1:].isdigit() else f"Every {self.mode}"
            if self.is_numbered and np.ptp(members) < len(members):
                return self.of_runs([np.sort(members)])
            if self.kinds is not None:
                counts = Counter(self.kinds[members]).most_common(_N_NAMED)
                names = [f"{kind[:_LONGEST]} ({n:,} of {np.sum(self.kinds == kind):,})" for kind, n in counts]
                return _listed(names, len(members) - sum(n for _, n in counts))
        named = self.labels[members if len(members) <= _N_NAMED + 1 else members[:_N_NAMED]]
        return self._start(named) + _listed([str(label)[:_LONGEST] for label in named], len(members) - len(named))

    def of_runs(self, runs: Sequence[Ints]) -> str:
        """Name the longest few runs of neighbours by their ends, and count the rest."""
        longest = sorted(sorted(range(len(runs)), key=lambda n: -len(runs[n]))[: _N_NAMED + 1])
        ends = [self.labels[runs[n][:: max(len(runs[n]) - 1, 1)]] for n in longest]
        names = [" to ".join(label[:_LONGEST] for label in pair) for pair in ends]
        n_more = sum(len(run) for n, run in enumerate(runs) if n not in longest)
        return self._start(np.concatenate(ends)) + _listed(names, n_more)

    def _start(self, named: np.ndarray) -> str:
        """Return the mode's name if labels say too little without it: a number, "No", or one that another mode has."""
        if all(label.replace(".", "").isdigit() for label in named):
            return f"{self.mode}{' =' * self.mode[-1:].isdigit()} "
        return f"{self.mode} = " * (all(map(_VAGUE.fullmatch, named)) or self._shares_labels)

    @cached_property
    def _shares_labels(self) -> bool:
        short = (other for other in self.others if max(len(other), len(self.labels)) <= _SHORT_MODE)
        return any(not set(other).isdisjoint(self.labels) for other in short)


def _listed(names: list[str], n_more: int) -> str:
    names = names + [f"{n_more:,} more"] * bool(n_more)
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]
