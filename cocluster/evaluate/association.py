"""Whether a layer's loadings follow what is known of the labels."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from cocluster.cluster.partition import layer_loadings
from cocluster.decompose.cp.model import CPModel
from cocluster.evaluate.annotations import usable_annotations
from cocluster.evaluate.diagnostics import check_fitted
from cocluster.tensor import Floats, Tensor, labelled, mode_names

_MOST_EXACT = 8
"""Up to this many labels every order is tried, since the t approximation gives p = 0 to any three in order."""


class _Test(NamedTuple):
    kind: str
    test: str
    effect: float
    p: float
    summary: str


def association(x: Tensor, model: CPModel, layer: int = 0) -> pd.DataFrame:
    """Test a layer's loadings against each annotation of each mode.

    Parameters
    ----------
    x : array or DataArray
        The tensor that the model was fitted to. Its coordinates are the annotations.
    model : CPModel
    layer : int
        Counted from 0.

    Returns
    -------
    DataFrame
        A row an annotation, best first: mode, annotation, kind, test, effect, p, q and summary. Groups get the
        Kruskal-Wallis test, with ε² (0 to 1) as the effect; numbers get Spearman's correlation. `q` is
        Benjamini-Hochberg's over all rows. A mode whose loadings are all equal has no rows.
    """
    tensor = labelled(x, lazy=True)
    check_fitted(tensor.shape, model)
    annotations = [usable_annotations(tensor, mode) for mode in range(tensor.ndim)]
    return association_table(mode_names(tensor), annotations, layer_loadings(model, layer))


def association_table(
    names: Sequence[str], annotations: Sequence[dict[str, pd.Categorical | Floats]], vectors: Sequence[Floats]
) -> pd.DataFrame:
    """Return the table of `association`, given each mode's name, usable annotations and loadings."""
    rows = []
    for name, usable, loadings in zip(names, annotations, vectors, strict=True):
        for annotation, values in usable.items():
            known = ~pd.isna(values)
            if np.ptp(loadings[known]) > 1e-6 * np.abs(loadings).max():
                ranks, given = scipy.stats.rankdata(loadings[known]), values[known]
                test = _by_group(ranks, given) if isinstance(given, pd.Categorical) else _by_number(ranks, given)
                rows.append((name, annotation, *test))
    table = pd.DataFrame(rows, columns=["mode", "annotation", *_Test._fields]).astype({"effect": float, "p": float})
    table.insert(6, "q", scipy.stats.false_discovery_control(table["p"].to_numpy()))
    return table.sort_values("p", kind="stable", ignore_index=True)


def _by_group(ranks: Floats, groups: pd.Categorical) -> _Test:
    """Kruskal and Wallis's H, corrected for ties, is n - 1 times the share of the ranks' variance between groups."""
    counts = np.bincount(groups.codes)
    means = np.bincount(groups.codes, ranks - ranks.mean()) / counts
    effect = float(counts @ means**2 / (len(ranks) * ranks.var()))
    p = float(scipy.stats.chi2.sf((len(ranks) - 1) * effect, len(counts) - 1))
    order = groups.categories[np.argsort(means, kind="stable")]
    return _Test("categorical", "Kruskal-Wallis", effect, p, f"highest in {order[-1]}, lowest in {order[0]}")


def _by_number(ranks: Floats, numbers: Floats) -> _Test:
    rho, p = scipy.stats.spearmanr(ranks, numbers)
    if len(ranks) <= _MOST_EXACT:
        centred, others = ranks - ranks.mean(), scipy.stats.rankdata(numbers)
        p = np.mean(np.abs(np.array([*permutations(centred)]) @ others) >= abs(centred @ others) - 1e-9)
    summary = f"{'higher' if rho > 0 else 'lower'} at larger values" if rho else "no trend"
    return _Test("numeric", "Spearman", float(rho), float(p), summary)
