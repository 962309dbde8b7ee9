"""The noise that a fit has learnt: how it differs between rows and between samples, and the cells far outside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from cocluster.decompose.cp.model import CPModel
from cocluster.decompose.cp.noise import Scales
from cocluster.figures import checks, style
from cocluster.tensor import Floats, Ints, mode_names

N_NAMED = 10


@dataclass(frozen=True, eq=False)
class LearntNoise:
    """A fit's scales, with the tensor and the labels that they are of."""

    x: xr.DataArray
    model: CPModel
    scales: Scales
    labels: Sequence[Any]

    @classmethod
    def of(cls, x: xr.DataArray, model: CPModel, labels: Sequence[Any]) -> Self | None:
        """Return the noise, if the fit learnt it."""
        return cls(x, model, model.scales, labels) if model.scales else None

    def figures(self) -> list[tuple[str, style.Figure]]:
        """Draw the rows' scales and the samples', each with its title."""
        (row, sample), labels = self._nouns, self.labels[self.scales.mode]
        return [
            (f"Noise of each {row}", _ranked(self.scales.rows, lambda at: labels[at].tolist(), "Standard deviation")),
            (f"Noise of each {sample}", _ranked(self._samples, self._sample_names, "Times the typical")),
        ]

    @property
    def words(self) -> str:
        """Say what the scales are."""
        row, sample = self._nouns
        return f"A cell's noise is that of its {row} times that of its {sample}. The fit trusts noisy cells less."

    @property
    def gross_words(self) -> str:
        """Say how many cells are gross, and which of them are listed."""
        n, listed = self.scales.n_gross, len(self.scales.gross[:N_NAMED])
        if not n:
            return "No cell lies grossly outside its noise."
        which = f" These are the worst {listed}." * (listed < n)
        return f"The fit was not steered by {style.counted(n, 'cell')} far outside the noise.{which}"

    def noisiest(self) -> pd.DataFrame:
        """Return the noisiest samples, worst first."""
        worst = _falling(self._samples)[:N_NAMED]
        names = {f"Noisiest {self._nouns[1]}": self._sample_names(worst)}
        return pd.DataFrame(names).assign(**{"Times the typical": self._samples[worst]})

    def gross(self) -> pd.DataFrame:
        """Return the grossest cells, worst first, with their values, what the fit gives there, and their noise."""
        cells, model = self.scales.gross[:N_NAMED], self.model
        at = tuple(cells.T)
        loadings = np.prod([factor[i] for factor, i in zip(model.factors, at, strict=True)], axis=0)
        return pd.DataFrame(
            {
                "Cell": self._named(at, range(self.x.ndim)),
                "Value": self.x.variable[tuple(xr.Variable("_cell", index) for index in at)].values.astype(float),
                "Fitted": loadings @ model.weights,
                "Noise": [self.scales.of(tuple(cell[:, None])).item() for cell in cells],
            }
        )

    @property
    def _nouns(self) -> tuple[str, str]:
        """What a row and a sample are called. The rows may themselves be called samples."""
        others = [*mode_names(self.x)]
        return others.pop(self.scales.mode), "replicate sample" if self.scales.samples else " × ".join(others)

    @property
    def _samples(self) -> Floats:
        return np.array(self.scales.sample_scales) if self.scales.samples else self.scales.columns.ravel()

    def _sample_names(self, places: Ints) -> list[str]:
        if self.scales.samples:
            return [self.scales.samples[place] for place in places]
        modes = [mode for mode in range(self.x.ndim) if mode != self.scales.mode]
        return self._named(np.unravel_index(places, self.scales.columns.shape), modes)

    def _named(self, at: Sequence[Ints], modes: Sequence[int]) -> list[str]:
        return [" · ".join(map(str, one)) for one in zip(*(self.labels[m][at[m]] for m in modes), strict=True)]


def number_text(value: float) -> str:
    """Write a value so that a code for a missing one can be recognised.

    >>> number_text(2147483647.0), number_text(-999.0), number_text(0.12345)
    ('2,147,483,647', '-999', '0.123')
    """
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def _falling(scales: Floats) -> Ints:
    """Return the places of the known scales, largest first."""
    return np.argsort(-scales, kind="stable")[: np.count_nonzero(~np.isnan(scales))]


def _ranked(scales: Floats, names: Callable[[Ints], list[str]], unit: str) -> style.Figure:
    order = _falling(scales)
    if not order.size:
        return style.message("There is no noise to measure")
    ranks = checks.first_and_spread(order.size)
    trace = checks.line(ranks + 1, scales[order[ranks]], "", style.ACCENT, "%{hovertext}: %{y:.3g}")
    trace["hovertext"] = [style.text(name, 60) for name in names(order[ranks])]
    across = checks.titled(f"All {order.size:,}, noisiest first", showticklabels=False)
    up = checks.titled(unit, showgrid=True, rangemode="tozero")
    return style.figure([trace], xaxis=across, yaxis=up, margin=checks.MARGIN | {"t": 8})
