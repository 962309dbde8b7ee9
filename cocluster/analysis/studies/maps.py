"""Tucker and correspondence analysis as the page of maps asks for them, shows them and exports them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal, Self, TypeAlias

import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt

from cocluster.analysis.mode_map import ModeMap
from cocluster.analysis.studies.base import Context, MethodView, Study
from cocluster.analysis.studies.maps_tables import correspondence_tables, tucker_tables
from cocluster.decompose.correspondence.fit import Correspondence, correspondence_analysis
from cocluster.decompose.correspondence.table import Categories
from cocluster.decompose.tucker.model import TuckerModel
from cocluster.errors import ConvergenceWarning, InputError
from cocluster.evaluate.guided_tucker import tucker
from cocluster.figures import maps, style
from cocluster.figures.map_axes import correspondence_map, shown_axes, tucker_map
from cocluster.prepare.settings import Preparation
from cocluster.tensor import shape_text

N_AXES = 8
_COMBINATIONS_TONE = 9
GUIDES = {"gift": "GIFT", "silenced": "Silenced Tucker"}
AS_READ = "The counts are taken as read, for the labels kept: no transform, centring, scaling or robust PCA applies."


@dataclass(frozen=True, eq=False)
class Correspondences:
    """The analysis of the whole table and, above order 2, of the unfolding whose rows are the mode `rows`."""

    whole: Correspondence
    ordinary: Correspondence | None
    rows: int


@dataclass(frozen=True)
class Refusal:
    """Why the method cannot be used on this tensor."""

    reason: str


Result: TypeAlias = Correspondences | TuckerModel | Refusal


class MapsStudy(Study):
    """The arguments of `correspondence_analysis` or of `tucker`. `unfold` defaults to the longest mode.

    A `tolerant` study returns a `Refusal` instead of raising. The page needs that: were a later change to the data to
    make the study fail, its screen, and so the controls that could mend it, would be out of reach.
    """

    stored: ClassVar = {"tucker": TuckerModel, "correspondences": Correspondences, "refusal": Refusal}
    stored |= {"correspondence": Correspondence, "categories": Categories}
    kind: Literal["maps"] = "maps"
    method: Literal["correspondence", "tucker"] = "correspondence"
    centred: bool = False
    missing_as_zero: bool = False
    unfold: NonNegativeInt | None = None
    ranks: PositiveInt | tuple[PositiveInt, ...] = 3
    solver: Literal["hooi", "hosvd", "gift", "silenced"] = "hooi"
    penalty: float = Field(default=10.0, gt=0)
    tolerant: bool = False

    def run(self, context: Context) -> Result:
        """Compute the result."""
        try:
            return self._tucker(context) if self.method == "tucker" else self._correspondences(context)
        except InputError as error:
            if not self.tolerant:
                raise
            return Refusal(str(error))

    @property
    def keywords(self) -> dict[str, Any]:
        """The keyword arguments of the method's function, other than the unfolding and the gene sets."""
        if self.method == "correspondence":
            return {"centred": self.centred, "missing_as_zero": self.missing_as_zero, "n_axes": N_AXES}
        how = {"guide": self.solver, "penalty": self.penalty} if self.solver in GUIDES else {"method": self.solver}
        return {"ranks": self.ranks} | how

    def rows(self, shape: tuple[int, ...]) -> int:
        """Return the mode whose labels are the rows of the ordinary CA."""
        return shape.index(max(shape)) if self.unfold is None else self.unfold

    def ranks_for(self, shape: tuple[int, ...]) -> list[int]:
        """Return a rank for each mode, within its length."""
        ranks = (self.ranks,) * len(shape) if isinstance(self.ranks, int) else self.ranks
        return [min(ranks[m] if m < len(ranks) else 1, n) for m, n in enumerate(shape)]

    def _tucker(self, context: Context) -> TuckerModel:
        if self.solver in GUIDES and self.gene_sets is None:
            raise InputError(f"{GUIDES[self.solver]} is guided by gene sets. Add a GMT file, then fit with it.")
        sets = context.path(self.gene_sets) if self.gene_sets and self.solver in GUIDES else None
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # The model's notices repeat it.
            return tucker(context.x, **self.keywords, gene_sets=sets, progress=context.progress)

    def _correspondences(self, context: Context) -> Correspondences:
        x, rows = context.counts(), self.rows(context.x.shape)
        context.progress(0.1, "Correspondence analysis")
        whole = correspondence_analysis(x, **self.keywords)
        if x.ndim == 2 or (rows < x.ndim and len(whole.modes[rows].labels) == 1):
            return Correspondences(whole, None, rows)
        context.progress(0.6, "Ordinary correspondence analysis")
        return Correspondences(whole, correspondence_analysis(x, unfold=rows, **self.keywords), rows)


class MapsView(MethodView):
    """The study that was asked for, and the axes across and up; None means the first two that tell anything.

    An axis is a number from 0 or the name of a gene set, which holds when a refit puts the sets in another order.
    """

    asked: MapsStudy | None = None
    axes: tuple[NonNegativeInt | str, NonNegativeInt | str] | None = None

    def study(self) -> MapsStudy | None:
        """Return the computation that has been asked for, if any."""
        return self.asked

    def with_gene_sets(self, gene_sets: str | None) -> Self:
        """Give a guided fit the key of the analysis's gene sets. Any other study holds none."""
        if (study := self.asked) is None:
            return self
        is_guided = study.method == "tucker" and study.solver in GUIDES
        return self.replace(asked=study.replace(gene_sets=gene_sets if is_guided else None))

    def refitted(self, moves: ModeMap, changed: Preparation | None) -> tuple[Self, str]:
        """Keep each mode's rank, and the unfolding. Should the method refuse the new tensor, its screen says so."""
        if (study := self.asked) is None:
            return self, ""
        ranks = study.ranks if isinstance(study.ranks, int) else moves.each(study.ranks, MapsStudy().ranks)
        return self.replace(asked=study.replace(ranks=ranks, unfold=moves.position(study.unfold), tolerant=True)), ""

    def shown_axes(self, result: Correspondences | TuckerModel) -> tuple[int, int]:
        """Return the positions of the axes to draw."""
        return shown_axes(mapped(result), self.axes)

    def tables(self, context: Context, result: Result) -> dict[str, pd.DataFrame]:
        """Return the result as labelled tables."""
        if isinstance(result, TuckerModel):
            return tucker_tables(context.x, result)
        if isinstance(result, Refusal):
            return {}
        ordinary = correspondence_tables("ca-unfolded", result.ordinary) if result.ordinary else {}
        return correspondence_tables("ca", result.whole) | ordinary

    def figures(self, context: Context, result: Result) -> dict[str, tuple[str, Callable[[], style.Figure]]]:
        """Return the title of each figure and a function that draws it."""
        if isinstance(result, Refusal):
            return {}
        axes = self.shown_axes(result)
        if isinstance(result, TuckerModel):
            return {
                "tucker-map": ("Tucker map", partial(tucker_map, context.x, result, axes)),
                "tucker-core": ("Core", partial(maps.core_figure, result)),
                "tucker-variance": ("Variance by rank", partial(maps.variance_figure, result)),
            }
        whole, ordinary, order = result.whole, result.ordinary, len(result.whole.modes)
        title = "Multiway correspondence analysis" if order > 2 else "Correspondence analysis"
        drawn: dict[str, tuple[str, Callable[[], style.Figure]]]
        drawn = {"ca-map": (title, partial(correspondence_map, whole, axes, [*range(order)]))}
        if ordinary:
            title = f"Ordinary CA: {ordinary.modes[0].name} by the rest"
            drawn["ca-unfolded-map"] = (
                title,
                partial(correspondence_map, ordinary, axes, [result.rows, _COMBINATIONS_TONE]),
            )
        return drawn | {"ca-inertias": ("Inertias", partial(maps.inertia_figure, whole))}

    def paragraph(self, result: Result) -> str:
        """Describe the method and every setting."""
        study = self.asked or MapsStudy()
        if isinstance(result, Refusal):
            return f"No map was made. {result.reason}"
        words = _tucker_words(study, result) if isinstance(result, TuckerModel) else _ca_words(study, result)
        return " ".join([words, *notices(result)])

    def script(self, file_name: Callable[[str], str]) -> list[str]:
        """Return lines of Python that compute the result. `file_name` gives the expression for an upload's path."""
        if (study := self.asked) is None:
            return []
        keywords = ", ".join(f"{name}={value!r}" for name, value in study.keywords.items())
        if study.method == "tucker":
            sets = f", gene_sets={file_name(study.gene_sets)}" if study.gene_sets and study.solver in GUIDES else ""
            return [f"tucker = cocluster.tucker(x, {keywords}{sets})"]
        rows = "x.shape.index(max(x.shape))" if study.unfold is None else study.unfold
        return [
            "from cocluster.prepare.summing import as_read",
            "counts = as_read(raw, x)  # The values as read, for the labels that the preparation kept.",
            f"correspondence = cocluster.correspondence_analysis(counts, {keywords})",
            f"unfolded = cocluster.correspondence_analysis(counts, unfold={rows}, {keywords})",
        ]


def mapped(result: Correspondences | TuckerModel) -> Correspondence | TuckerModel:
    """Return the fit whose axes are chosen."""
    return result.whole if isinstance(result, Correspondences) else result


def notices(result: Correspondences | TuckerModel) -> list[str]:
    """Return what an analyst should know, such as the labels that were dropped."""
    if isinstance(result, TuckerModel):
        return list(result.notices)
    dropped = result.whole.dropped | (result.ordinary.dropped if result.ordinary else {})
    return [
        f"Left out of {mode} for having no counts: {', '.join(labels[:8])}"
        + (f" and {len(labels) - 8:,} more." if len(labels) > 8 else ".")
        for mode, labels in dropped.items()
    ]


def _tucker_words(study: MapsStudy, model: TuckerModel) -> str:
    how = {
        "hooi": "by higher-order orthogonal iteration (HOOI)",
        "hosvd": "by the higher-order singular value decomposition (HOSVD)",
        "gift": f"with a component for each gene set and a penalty of {study.penalty:g} on loadings outside it (GIFT)",
        "silenced": "with a component for each gene set and loadings outside it held at zero (Silenced Tucker)",
    }
    return (
        f"A Tucker decomposition with a {shape_text(model.core.shape)} core was fitted to the observed cells "
        f"{how[study.solver]}. It explains {model.explained:.2%} of their sum of squares."
    ) + " The map projects the other modes through the core on to the sets' axes." * bool(model.sets)


def _ca_words(study: MapsStudy, result: Correspondences) -> str:
    whole, ordinary = result.whole, result.ordinary
    words = (
        f"The {'centred' if study.centred else 'uncentred'} table (total {whole.total:,.10g}"
        f"{', missing cells counted as zero' * study.missing_as_zero}) was mapped by correspondence analysis through "
        f"the HOSVD (Iannacito, Coulaud and Franc 2022), in principal coordinates on up to {N_AXES} axes. Chi-squared "
        f"for the independence of all modes is {whole.chi_squared:,.2f} on {whole.partition['df'].sum():,} degrees of "
        f"freedom. {AS_READ}"
    )
    if ordinary:
        words += f" Ordinary correspondence analysis crossed {ordinary.modes[0].name} with {ordinary.modes[1].name}."
    return words
