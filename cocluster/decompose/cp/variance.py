"""The cumulative proportion of variance (eq. 2.23)."""

from collections.abc import Sequence

import numpy as np

from cocluster.decompose.algebra.unfolding import Unfolding
from cocluster.tensor import Floats, Ints


def cumulative_variance(data: Unfolding, factors: Sequence[Floats]) -> Floats:
    """Return the (R,) shares of the sum of squares within the span of the first 1, ..., R loadings of each mode.

    With missing cells, the first r layers are fitted to the observed cells and the projection is applied to what they
    leave there. That is eq. 2.23 if nothing is missing, and otherwise never overstates the best fit within the span.
    """
    n_layers = factors[0].shape[1]
    if n_layers == 0:
        return np.zeros(0)
    bases, ranks = zip(*map(_nested_basis, factors), strict=True)
    corners = [tuple(slice(rank[r]) for rank in ranks) for r in range(n_layers)]
    core = data.project(bases)
    if data.has_missing:
        explained = _explained_where_observed(data, factors, bases, core, corners)
    else:
        explained = [float(np.sum(core[corner] ** 2)) for corner in corners]
    return np.maximum.accumulate(np.clip(np.array(explained) / data.total, 0.0, 1.0))


def _explained_where_observed(
    data: Unfolding, factors: Sequence[Floats], bases: Sequence[Floats], core: Floats, corners: list[tuple[slice, ...]]
) -> list[float]:
    products = np.sum(data.contract(factors, data.lead) * factors[data.lead], axis=0)
    gram = np.einsum("irs,ir,is->rs", data.gram(factors, data.lead), factors[data.lead], factors[data.lead])
    layer_cores = [
        data.project([basis * factor[:, [r]] for basis, factor in zip(bases, factors, strict=True)], mask=True)
        for r in range(len(corners))
    ]
    explained = []
    for count, corner in enumerate(corners, start=1):
        weights = np.linalg.lstsq(gram[:count, :count], products[:count])[0]
        left = core[corner] - sum(weight * layer_cores[r][corner] for r, weight in enumerate(weights))
        explained.append(weights @ products[:count] + np.sum(left**2))
    return explained


def _nested_basis(factor: Floats) -> tuple[Floats, Ints]:
    """Return orthonormal columns, and how many of them span the first 1, ..., R loadings, which may be dependent."""
    basis, ranks = factor[:, :0], []
    for column in factor.T:
        # A second pass restores the orthogonality that the first loses on nearly parallel loadings.
        for _ in range(2):
            column = column - basis @ (basis.T @ column)
        length = np.linalg.norm(column)
        if length > 1e-7:
            basis = np.column_stack([basis, column / length])
        ranks.append(basis.shape[1])
    return basis, np.array(ranks)
