"""`tucker`, which matches any gene sets to the labels, as enrichment does, and then fits."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Literal

from cocluster.decompose.tucker.fit import Membership, TuckerSettings, fit_tucker
from cocluster.decompose.tucker.model import TuckerModel
from cocluster.errors import InputError
from cocluster.evaluate.enrichment import GENE_SETS, TermIndex
from cocluster.evaluate.gene_sets import GeneSets, read_gmt
from cocluster.tensor import Progress, Tensor, labelled, mode_index

MAX_SETS = 200


def tucker(
    x: Tensor,
    ranks: int | Sequence[int],
    *,
    method: Literal["hooi", "hosvd"] = "hooi",
    gene_sets: GeneSets | str | PathLike[str] | None = None,
    guide: Literal["gift", "silenced"] = "gift",
    penalty: float = 10.0,
    mode: str | int | None = None,
    tol: float = 1e-6,
    max_iter: int = 1000,
    progress: Progress = lambda *_: None,
) -> TuckerModel:
    """Fit a small core and a matrix of loadings for each mode to the observed cells.

    Parameters
    ----------
    x : array or DataArray
        Of order 2 to 6, with NaN for a missing cell.
    ranks : int or one int a mode
        The number of components. A single number is cut to the length of each shorter mode.
    method : {"hooi", "hosvd"}
        HOOI refines the HOSVD into a least-squares fit.
    gene_sets : mapping of name to members, or the path of a GMT file, optional
        Gives one mode a component for each set, in place of its rank. Such a fit ignores `method`.
    guide : {"gift", "silenced"}
        Whether loadings outside a set are penalised or held at zero.
    penalty : float
        GIFT divides a loading outside its set by ``1 + penalty``, whatever the units of the data.
    mode : str or int, optional
        The mode to guide; by default, the one that holds the most members.
    tol, max_iter
        The fit ends when a sweep changes the loss by less than `tol` of itself, or after `max_iter` sweeps.
    progress : callable, optional

    Warns
    -----
    ConvergenceWarning
        If the fit was still improving after `max_iter` sweeps.

    Examples
    --------
    >>> import numpy as np
    >>> model = tucker(np.arange(24.0).reshape(2, 3, 4), 2)
    >>> model.core.shape, round(model.explained, 9)
    ((2, 2, 2), 1.0)
    """
    settings = TuckerSettings.of(ranks=ranks, method=method, guide=guide, penalty=penalty, tol=tol, max_iter=max_iter)
    return fit_tucker(x, settings, None if gene_sets is None else _membership(x, gene_sets, mode), progress)


def _membership(x: Tensor, gene_sets: GeneSets | str | PathLike[str], mode: str | int | None) -> Membership:
    """Match the sets as enrichment does, to the mode given or else to the one that holds the most members."""
    tensor = labelled(x)
    sets = gene_sets if isinstance(gene_sets, Mapping) else read_gmt(gene_sets)
    modes = range(tensor.ndim) if mode is None else [mode_index(tensor, mode)]
    indices = {m: TermIndex.of(tensor, m, sets) for m in modes}
    found = {m: source for m, index in indices.items() for source in index.sources if source.name == GENE_SETS}
    if not found:
        raise InputError(indices[modes[0]].notes[-1])
    best = max(found, key=lambda m: found[m].holds.nnz)
    source = found[best]
    if len(source.terms) > MAX_SETS:
        raise InputError(
            f"A guided fit has a component for each gene set, and takes at most {MAX_SETS}; {len(source.terms):,} "
            "match the data. Use a smaller collection, such as the Hallmark sets."
        )
    members = source.holds.toarray().T[source.units] & (source.units >= 0)[:, None]
    return Membership(best, tuple(source.terms), members)
