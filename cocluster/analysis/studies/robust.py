"""Robust PCA as the page and the exports use it: rankings beside plain PCA's, and the cells of the top rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import NonNegativeInt, PositiveInt

from cocluster.analysis.mode_map import ModeMap
from cocluster.analysis.studies.base import Context, MethodView, Study
from cocluster.decompose.algebra.threads import one_thread
from cocluster.decompose.robust.fit import robust_pca
from cocluster.decompose.robust.ranking import N_COMPONENTS, Slicing, best_first, principal_part, ranking_table
from cocluster.decompose.robust.settings import RobustSettings
from cocluster.evaluate.enrichment import TermIndex
from cocluster.figures.robust import TITLES, Picture, part_figure
from cocluster.figures.style import Figure
from cocluster.prepare.settings import Preparation
from cocluster.tensor import Floats, Ints, display_labels

RANKINGS = {"robust": "Robust PCA", "plain": "Plain PCA"}


@dataclass(frozen=True, eq=False)
class RobustResult:
    """A robust PCA without its two tensors.

    `scores` holds a (1 + n_slices, n_rows) array for each of `RANKINGS`. It and `pictures` run overall, then by slice.
    """

    slicing: Slicing
    scores: dict[str, Floats]
    pictures: tuple[Picture, ...]
    rank: int
    weight: float
    sparse_share: float
    n_iter: int
    notices: tuple[str, ...]


class RobustStudy(Study):
    """A robust PCA of the prepared tensor."""

    stored: ClassVar = {"robust": RobustResult, "slicing": Slicing, "picture": Picture}
    kind: Literal["robust"] = "robust"
    settings: RobustSettings = RobustSettings()

    def prepared(self, steps: Preparation) -> Preparation:
        """While one part is co-clustered, the split is still of the whole."""
        return steps.whole()

    def run(self, context: Context) -> RobustResult:
        """Split the tensor, and keep what is shown of it."""
        x = context.x
        model = robust_pca(x, **dict(self.settings), progress=lambda at, step: context.progress(0.9 * at, step))
        slicing = model.slicing
        context.progress(0.9, "Plain PCA")
        with one_thread():
            plain = slicing.magnitudes(principal_part(x.values, slicing.rows))
        scores = {"robust": slicing.magnitudes(model.sparse), "plain": plain}
        pictures = tuple(Picture.of(model, best_first(row), n) for n, row in enumerate(scores["robust"]))
        share = float(np.count_nonzero(np.abs(model.sparse) > 0) / np.count_nonzero(~np.isnan(model.sparse)))
        return RobustResult(slicing, scores, pictures, model.rank, model.weight, share, model.n_iter, model.notices)


class RobustView(MethodView):
    """The robust PCA screen.

    `slice` counts from 1, and 0 is all slices together. `gene_sets` is the key of an uploaded GMT file.
    """

    asked: bool = False
    settings: RobustSettings = RobustSettings()
    slice: NonNegativeInt = 0
    n_top: PositiveInt = 500
    gene_sets: str | None = None

    def study(self) -> RobustStudy | None:
        """Return the computation, once it has been asked for."""
        return RobustStudy(settings=self.settings) if self.asked else None

    def with_gene_sets(self, key: str | None) -> Self:
        """Test the rankings against another GMT file."""
        return self.replace(gene_sets=key)

    def refitted(self, moves: ModeMap, changed: Preparation | None) -> tuple[Self, str]:
        """Keep the slices' modes. The split is too slow to run again unasked, unless the fit has just needed it."""
        modes, is_lost = [moves.position(mode) for mode in self.settings.modes], changed and not changed.part
        view = self.replace(settings=self.settings.replace(modes=() if None in modes else modes))
        words = "Robust PCA was of the data as it was before. Run it again to see it."
        return (view.replace(asked=False), words) if is_lost else (view, "")

    def shown_slice(self, result: RobustResult) -> int:
        """Return the slice in view, or 0 if this result has no such slice."""
        return self.slice if self.slice < len(result.pictures) else 0

    def top(self, result: RobustResult, ranking: str) -> Ints:
        """Return the first `n_top` rows of a ranking, less any that score 0, since only their order would pick them."""
        scores = result.scores[ranking][self.shown_slice(result)]
        return best_first(scores)[: min(self.n_top, np.count_nonzero(scores))]

    def side_by_side(self, x: xr.DataArray, result: RobustResult) -> pd.DataFrame:
        """Return the top of both rankings, a row a rank."""
        labels, columns = display_labels(x, result.slicing.rows), {}
        for ranking, name in RANKINGS.items():
            top = self.top(result, ranking)
            columns[name] = pd.Series(labels[top], dtype=object)
            columns[f"{name} score"] = pd.Series(result.scores[ranking][self.shown_slice(result), top])
        table = pd.DataFrame(columns)
        table.insert(0, "Rank", table.index + 1)
        return table

    def tables(self, context: Context, result: RobustResult) -> dict[str, pd.DataFrame]:
        """Return both rankings in full, and the enrichment of their tops where there are terms to test."""
        terms = TermIndex.of(context.x, result.slicing.rows, context.path(self.gene_sets) if self.gene_sets else None)
        tables = {}
        for ranking, scores in result.scores.items():
            table = ranking_table(context.x, result.slicing, scores)
            tables[f"{ranking}-pca-ranking"] = table.reset_index(allow_duplicates=True)
            if terms.sources:
                found = terms.test(self.top(result, ranking))
                tables[f"{ranking}-pca-enrichment"] = found.assign(members=found["members"].map(", ".join))
        return tables

    def figures(self, context: Context, result: RobustResult) -> dict[str, tuple[str, Callable[[], Figure]]]:
        """Return the heatmaps of the data and of its two parts."""
        draw = partial(part_figure, context.x, result.slicing, result.pictures[self.shown_slice(result)])
        return {
            f"robust-pca-{part.replace('_', '-')}": (f"Robust PCA: {title.lower()}", partial(draw, part))
            for part, title in TITLES.items()
        }

    def paragraph(self, result: RobustResult) -> str:
        """Describe the split and the rankings."""
        slicing, shown = result.slicing, self.shown_slice(result)
        words = (
            "Robust PCA split the prepared data into a low-rank and a sparse part, minimising the t-SVD nuclear norm "
            f"of the first plus λ = {result.weight:.4g} ({self.settings.penalty:g} times the standard weight) times "
            f"the summed magnitude of the second, with modes {slicing.rows + 1} and {slicing.columns + 1} as the rows "
            f"and columns of each slice. After {result.n_iter:,} iterations the tubal rank was {result.rank:,}, and "
            f"{result.sparse_share:.1%} of the observed cells had a sparse part. Rows were ranked by the summed "
            f"magnitude of that part and, for comparison, of the first {N_COMPONENTS} principal components of the "
            f"centred rows. Enrichment takes up to {self.n_top:,} rows from the top of each ranking "
            f"{f'in slice {shown}' if shown else 'over all slices'}."
        )
        return " ".join([words, *result.notices])

    def script(self, file_name: Callable[[str], str]) -> list[str]:
        """Return the lines that split ``x`` and rank its rows."""
        keywords = "".join(f", {k}={v!r}" for k, v in self.settings.model_dump(exclude_defaults=True).items())
        return [f"robust = cocluster.robust_pca(x{keywords})", f"print(robust.ranking().head({self.n_top}))"]
