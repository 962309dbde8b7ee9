"""Which labels belong to which gene set, for a guided Tucker fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from cocluster.errors import InputError
from cocluster.evaluate.enrichment import GENE_SETS, TermIndex
from cocluster.evaluate.gene_sets import GeneSets, read_gmt
from cocluster.tensor import Tensor, labelled, mode_index

MAX_SETS = 200


@dataclass(frozen=True, eq=False)
class Membership:
    """The sets that have a member in one mode, and an (I, n_sets) array that flags the members."""

    mode: int
    names: tuple[str, ...]
    members: NDArray[np.bool_]


def membership(x: Tensor, gene_sets: GeneSets | str | PathLike[str], mode: str | int | None) -> Membership:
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
