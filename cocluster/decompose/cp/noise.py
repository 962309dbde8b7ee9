"""What a fit has learnt of the noise, and how each of its layers stands against chance."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cocluster.tensor import Floats, Ints


@dataclass(frozen=True, eq=False)
class Scales:
    """The noise of each cell: its standard deviation, in the data's units, is its row's scale times its column's.

    Attributes
    ----------
    mode : int
        The mode of the rows. Each combination of the other modes' labels is a column, or sample.
    rows : (I_mode,) array
        In the data's units.
    columns : array with the tensor's shape, but for length 1 in `mode`
        About 1 for a typical column, and NaN for one with no observed cell.
    gross : (G, N) int array
        The cells that lie furthest out of their noise, worst first. `n_gross` counts them all.
    samples, sample_scales : (S,) arrays
        Where the noise was learnt from replicates: each one's name, and its scale, about 1 for a typical one.
    """

    mode: int
    rows: Floats
    columns: Floats
    gross: Ints
    n_gross: int
    samples: tuple[str, ...] = ()
    sample_scales: tuple[float, ...] = ()

    def of(self, indices: tuple[Ints, ...]) -> Floats:
        """Return the standard deviation of each cell of a box."""
        across = tuple(np.zeros(1, int) if mode == self.mode else at for mode, at in enumerate(indices))
        rows = self.rows[indices[self.mode]].reshape([-1 if m == self.mode else 1 for m in range(len(indices))])
        return rows * self.columns[np.ix_(*across)]


@dataclass(frozen=True)
class Standing:
    """How a layer stands against chance.

    Attributes
    ----------
    verdict : {"passed", "failed", "untested"}
    ratio : float
        What the layer explains, over what a layer of its size must explain to pass.
    rests_on : tuple of str
        The one or two replicate samples that carry most of it, if so few do.
    """

    verdict: Literal["passed", "failed", "untested"]
    ratio: float = 0.0
    rests_on: tuple[str, ...] = ()

    def __str__(self) -> str:
        """Say it in plain words.

        >>> str(Standing("passed", 12.3)), str(Standing("failed", 0.6))
        ('12 times what chance gives', 'no better than chance')
        """
        times = f"{self.ratio:,.{0 if self.ratio >= 10 else 1}f} times what chance gives"
        words = {"passed": times if self.ratio >= 1.1 else "just above chance", "failed": "no better than chance"}
        few = f", but rests on {' and '.join(self.rests_on)}" * bool(self.rests_on)
        return words.get(self.verdict, "too little data to test against chance") + few
