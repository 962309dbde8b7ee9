"""Terms that are commoner among a co-cluster's members than among all the labels analysed."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy
import xarray as xr
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from cocluster.errors import InputError, listing
from cocluster.evaluate.annotations import as_text, usable_annotations
from cocluster.evaluate.gene_sets import GeneSets, read_gmt
from cocluster.tensor import Ints, Tensor, annotations_of, display_labels, labelled, mode_index

GENE_SETS = "gene sets"
COLUMNS = ("source", "term", "hits", "size", "term_size", "background", "fold", "p", "q", "members")
_ENSEMBL_VERSION = r"^(ENS[A-Z]+\d+)\.\d+(?:_\d+)?(?:_PAR_Y)?$"
"""Such as ENSG00000141510.17. GENCODE adds a number when it maps to an older genome, and a mark for a copy on Y."""


def enrichment(
    x: Tensor, mode: str | int, indices: ArrayLike, gene_sets: GeneSets | str | PathLike[str] | None = None
) -> pd.DataFrame:
    """Test some indices of a mode for each group of its annotations, and for each gene set.

    Parameters
    ----------
    x : array or DataArray
        The tensor as analysed. Its labels are the background.
    mode : str or int
    indices : (n,) int array
        The members' positions, such as ``cocluster.indices[mode]``.
    gene_sets : mapping of name to members, or the path of a GMT file, optional
        Matched, ignoring case and the versions of Ensembl ids, to the labels or to whichever annotation matches best.

    Returns
    -------
    DataFrame
        A row a term, best first. Of the `size` members, `hits` have the term and are listed in `members`; of the
        `background`, `term_size` have it. `p` is hypergeometric, and `q` is Benjamini-Hochberg's over all rows.
        ``attrs["notes"]`` says what was matched.

    Warns
    -----
    UserWarning
        If no member of any gene set is among the labels or their annotations.

    Examples
    --------
    >>> table = enrichment(xr.DataArray(np.ones((4, 2)), {"kind": ("a", list("uuvv"))}, ("a", "b")), "a", [0, 1])
    >>> table.loc[0, ["term", "hits", "fold"]].tolist() == ["u", 2, 2.0]
    True
    """
    index = TermIndex.of(x, mode, gene_sets)
    if index.mismatch:
        warnings.warn(index.mismatch, stacklevel=2)
    return index.test(indices)


def mismatch(indices: Sequence["TermIndex"]) -> str:
    """Say so if the gene sets match none of a tensor's modes. The longest, likely that of the genes, is quoted."""
    is_lost = bool(indices) and all(index.mismatch for index in indices)
    return max(indices, key=lambda index: len(index.labels)).mismatch if is_lost else ""


@dataclass(frozen=True, eq=False)
class _Source:
    """Terms over units, which are labels or genes. `units` holds each index's unit, or -1 if it has none."""

    name: str
    terms: NDArray[Any]
    holds: sparse.csr_array
    units: Ints

    def test(self, indices: Ints, labels: NDArray[Any]) -> pd.DataFrame:
        indices = indices[self.units[indices] >= 0]
        units, first = np.unique(self.units[indices], return_index=True)
        found, background = self.holds[:, units], self.holds.shape[1]
        hits, term_sizes = np.diff(found.indptr).astype(np.int64), np.diff(self.holds.indptr).astype(np.int64)
        names = labels[indices[first]][found.indices].tolist()
        # Many terms share their counts, and the tail sum is the slow step.
        pairs, pair_of = np.unique(hits * (background + 1) + term_sizes, return_inverse=True)
        n_hits, n_holders = np.divmod(pairs, background + 1)
        columns = {
            "source": self.name,
            "term": self.terms,
            "hits": hits,
            "size": len(units),
            "term_size": term_sizes,
            "background": background,
            "fold": hits * background / (term_sizes * max(len(units), 1)),
            "p": scipy.stats.hypergeom.sf(n_hits - 1, background, n_holders, len(units))[pair_of],
            "members": [tuple(names[start:end]) for start, end in pairwise(found.indptr.tolist())],
        }
        return pd.DataFrame(columns)


@dataclass(frozen=True, eq=False)
class TermIndex:
    """The terms of one mode, matched once so that any number of co-clusters can be tested.

    If gene sets were given and none matched, `mismatch` is the note that says so.
    """

    labels: NDArray[Any]
    sources: tuple[_Source, ...]
    notes: tuple[str, ...]
    mismatch: str = ""

    @classmethod
    def of(cls, x: Tensor, mode: str | int, gene_sets: GeneSets | str | PathLike[str] | None = None) -> Self:
        """Prepare the terms; the arguments are those of `enrichment`."""
        tensor = labelled(x, lazy=True)
        position = mode_index(tensor, mode)
        annotations = usable_annotations(tensor, position).items()
        sources = [_groups(name, values) for name, values in annotations if isinstance(values, pd.Categorical)]
        notes = [f"Annotations tested: {', '.join(source.name for source in sources)}."] if sources else []
        labels, unmatched = display_labels(tensor, position).astype(object), ""
        if gene_sets is not None:
            sets = gene_sets if isinstance(gene_sets, Mapping) else read_gmt(gene_sets)
            matched, note = _sets(_namings(tensor, position), sets)
            if not matched:
                unmatched = note = f"{note} The labels of {tensor.dims[position]} are {listing(labels.tolist(), 3)}."
            sources += matched
            notes.append(note)
        notes = notes or [f"No annotation puts the labels of {tensor.dims[position]} in groups."]
        return cls(labels, tuple(sources), tuple(notes), unmatched)

    def test(self, indices: ArrayLike) -> pd.DataFrame:
        """Return the table of `enrichment` for these members."""
        members = _checked(indices, len(self.labels))
        table = pd.DataFrame()
        if self.sources:
            table = pd.concat([source.test(members, self.labels) for source in self.sources])
            table["q"] = scipy.stats.false_discovery_control(table["p"])
            table = table.sort_values(["p", "fold"], ascending=[True, False], ignore_index=True)
        table = table.reindex(columns=COLUMNS)
        table.attrs["notes"] = list(self.notes)
        return table


def _checked(indices: ArrayLike, length: int) -> Ints:
    given = np.asarray(indices)
    if given.ndim != 1 or (given.size and (given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= length)):
        raise InputError(f"The members must be one list of whole numbers from 0 to {length - 1:,}.")
    return np.unique(given.astype(np.intp))


def _incidence(terms: Ints, units: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(terms), dtype=bool), (terms, units)), shape=shape)


def _groups(name: str, groups: pd.Categorical) -> _Source:
    """Make a term of each group. A label whose group is unknown is left out of the background."""
    known = groups.codes >= 0
    holds = _incidence(groups.codes[known], np.arange(known.sum()), (len(groups.categories), int(known.sum())))
    return _Source(name, groups.categories.to_numpy(), holds, np.where(known, np.cumsum(known) - 1, -1))


def _comparable(names: NDArray[Any]) -> "pd.Series[str]":
    return as_text(names).str.upper().str.replace(_ENSEMBL_VERSION, r"\1", regex=True)


def _namings(x: xr.DataArray, mode: int) -> dict[str, pd.Categorical]:
    """Return the labels and each annotation as compared, but no mere row numbers, which would pass for Entrez ids."""
    dim = x.dims[mode]
    columns = {f"the labels of {dim}": x[dim].values} | annotations_of(x, mode)
    texts = {name: _comparable(values) for name, values in columns.items()}
    counting = [np.arange(start, start + x.shape[mode]).astype(str).tolist() for start in (0, 1)]
    return {name: pd.Categorical(text) for name, text in texts.items() if text.tolist() not in counting}


def _sets(namings: dict[str, pd.Categorical], sets: GeneSets) -> tuple[list[_Source], str]:
    """Match the sets to the naming that shares the most genes with them, and say how that went."""
    if any(isinstance(members, str) for members in sets.values()):
        raise InputError("The members of a gene set must be a list of names, not one text.")
    entries, distinct = pd.factorize(np.array([*chain.from_iterable(sets.values())], object), use_na_sentinel=False)
    genes = _comparable(distinct)
    shared = {name: int(naming.categories.isin(genes).sum()) for name, naming in namings.items()}
    if not any(shared.values()):
        examples = ", ".join(str(gene)[:30] for gene in distinct[:3])
        return [], f"No label or annotation matches the members of the gene sets, such as {examples}."
    best = max(shared, key=shared.__getitem__)
    naming = namings[best]
    units = naming.categories.get_indexer(pd.Index(genes))[entries]
    terms = np.repeat(np.arange(len(sets)), [len(members) for members in sets.values()])
    holds = _incidence(terms[units >= 0], units[units >= 0], (len(sets), len(naming.categories)))
    tested = np.flatnonzero(np.diff(holds.indptr))
    note = (
        f"Gene sets were matched to {best}: {shared[best]:,} of the {len(naming.categories):,} genes analysed are in "
        f"a set, and {len(tested):,} of {len(sets):,} sets were tested."
    )
    return [_Source(GENE_SETS, np.array(list(sets), object)[tested], holds[tested], naming.codes)], note
