"""Which loadings are zero, and whether a layer is more than noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cocluster.decompose.algebra.unfolding import ROUNDING
from cocluster.tensor import Floats

FALSE_ALARM = 1e-3
_SHORT = 500  # scores, which are quicker to sort than to sift


def soft_threshold(scores: Floats, bandwidth: float | Floats) -> Floats:
    """Shrink towards zero (eq. 2.20)."""
    return scores - np.clip(scores, -bandwidth, bandwidth)


def bic_bandwidth(scores: Floats, unexplained: float, n_cells: int, floor: float, *, shrink: bool) -> float:
    """Return the bandwidth that minimises BIC (eqs. 2.21 and 2.22) and keeps at least one loading.

    Parameters
    ----------
    scores : (I,) array
        The tensor multiplied by the other modes' unit loadings.
    unexplained : float
        The residual sum of squares without this layer.
    n_cells : int
        The number of observed cells.
    floor : float
        The least residual sum of squares, which keeps the logarithm finite on noise-free data.
    shrink : bool
        Whether the loadings that stay are shrunk by the bandwidth or left as they are.
    """
    sizes, price, rest = np.abs(scores), math.log(n_cells), 0.0
    if not shrink and len(sizes) > _SHORT:
        # Unshrunk, a loading must repay its price even in the least residual that any bandwidth leaves. Most cannot.
        least = math.sqrt(max(unexplained - sizes.dot(sizes), 0.0) * price / n_cells)
        hopeless = sizes < min(least, sizes.max() / 2)
        sizes, rest = sizes.compress(~hopeless), (sizes * hopeless).max()
    # Between two neighbouring magnitudes the count is fixed and less shrinkage fits better, so only they can be best.
    steps = np.empty(len(sizes) + 1)
    steps[0], steps[1:] = rest, sizes
    steps.sort()
    sizes, bandwidths = steps[:0:-1], steps[-2::-1]
    gaps, counts = sizes - bandwidths, np.arange(1.0, len(steps))
    if shrink:
        # The sum and the sum of squares of the shrunk magnitudes, built from the gaps so that nothing cancels.
        sums = (counts * gaps).cumsum()
        squares = (gaps * (2 * sums - counts * gaps)).cumsum()
        explained = ((squares + bandwidths * sums) / np.sqrt(np.where(squares > 0, squares, 1.0))) ** 2
    else:
        explained = np.add.accumulate(sizes * sizes)
    bic = np.log(np.maximum(unexplained - explained, floor)) + price / n_cells * counts
    bic[gaps <= ROUNDING * sizes[0]] = np.inf
    return float(bandwidths[bic.argmin()])


def reviewed_bandwidth(
    scores: Floats, bandwidth: float, unexplained: float, n_cells: int, errors: Floats | None = None
) -> float | Floats:
    """Move BIC's bandwidth towards the midway point, where a score is as likely to be a kept loading as to be noise.

    BIC asks about 4 standard deviations of every loading. So it loses half of a block whose loadings are that size,
    and now and then adds a stray index to a strong one. The bandwidth rises only past strays: scores that noise could
    reach, and no more of them than it would give.

    `errors` is the loading that a score of 1 stands for at each index. A noisy member of a block scores less than a
    quiet one, so each index then has its own midway point.
    """
    sizes = np.abs(scores)
    kept = sizes[sizes > bandwidth]
    n_zero, variance = len(sizes) - len(kept), (unexplained - kept @ kept) / n_cells
    if len(kept) == 0 or n_zero == 0 or variance <= 0:
        return bandwidth
    odds = variance * math.log(max(n_zero / len(kept), 1.0))
    typical: float | Floats = float(kept.mean())
    if errors is not None:
        precisions = errors[sizes > bandwidth] ** -2.0
        typical = np.average(kept * errors[sizes > bandwidth], weights=precisions) / errors
    midway = typical / 2 + odds / typical
    reach = np.minimum(typical / 2, math.sqrt(2 * variance * math.log(n_zero / FALSE_ALARM)))
    expected = n_zero * math.erfc(math.sqrt(math.log(n_cells) / 2))
    are_strays = np.count_nonzero((sizes > bandwidth) & (sizes <= reach)) <= 2 + 3 * expected
    return np.where(midway <= bandwidth, midway, np.maximum(bandwidth, reach) if are_strays else bandwidth)


def share_bandwidth(scores: Floats, share: float) -> float:
    """Return the bandwidth that zeroes a share of the loadings. One always stays, and so do all that tie with it."""
    sizes = np.sort(np.abs(scores))
    smallest_kept = sizes[min(round(share * len(sizes)), len(sizes) - 1)]
    return float(sizes.max(initial=0.0, where=sizes < smallest_kept - ROUNDING * sizes[-1]))


@dataclass(frozen=True)
class Rule:
    """How one mode's loadings are made sparse. A share, if given, overrides the bandwidth."""

    bandwidth: Literal["bic"] | float
    share: float | None
    shrink: bool
    nonnegative: bool = False
    review: bool = False
    """Whether BIC's bandwidth gives way to `reviewed_bandwidth`."""

    @property
    def automatic(self) -> bool:
        """Whether the data choose the sparsity."""
        return self.share is None and self.bandwidth == "bic"

    def apply(
        self, scores: Floats, unexplained: float, n_cells: int, floor: float, errors: Floats | None = None
    ) -> Floats:
        """Threshold the scores; `bic_bandwidth` and `reviewed_bandwidth` describe the arguments."""
        bandwidth: float | Floats
        if self.nonnegative:
            scores = np.maximum(scores, 0.0)
        if self.share is not None:
            bandwidth = share_bandwidth(scores, self.share)
        elif self.bandwidth == "bic":
            bandwidth = bic_bandwidth(scores, unexplained, n_cells, floor, shrink=self.shrink)
            if self.review:
                bandwidth = reviewed_bandwidth(scores, bandwidth, unexplained, n_cells, errors)
        else:
            return soft_threshold(scores, self.bandwidth)
        return soft_threshold(scores, bandwidth) if self.shrink else scores * (np.abs(scores) > bandwidth)


@dataclass(frozen=True)
class Evidence:
    """A layer's likelihood-ratio statistic, and the `price` that a search of Gaussian noise stays under."""

    statistic: float
    price: float
    gain: float
    rounds: int | None = None
    """The rounds of starts that the search for it took."""

    @property
    def excess(self) -> float:
        """How far the layer beats the empty layer."""
        return self.statistic - self.price


def evidence(loadings: Sequence[Floats], gain: float, residual: float, n_cells: int) -> Evidence:
    """Set a layer against the empty layer.

    The layer lowers the residual sum of squares of `n_cells` cells by `gain`, to `residual`. Its likelihood-ratio
    statistic is set against what a search finds in Gaussian noise: up to (Σ √k)² on a fixed support of k indices
    a mode, and twice the logarithm of the number of such supports for the freedom to pick one. The first bound is
    nearly reached in a matrix, which is therefore given room as if it had a third mode of length 1.
    """
    kept = [(len(v), int(np.count_nonzero(v))) for v in loadings if len(v) > 1]
    freedom = n_cells - 1 - sum(k - 1 for _, k in kept)
    supports = sum(math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1) for n, k in kept)
    reach = sum(math.sqrt(k) for _, k in kept) + (len(kept) < 3)
    chance = reach**2 + 2 * (supports - math.log(FALSE_ALARM))
    return Evidence(max(freedom, 0) * math.log1p(max(gain, 0.0) / residual), chance, gain)
