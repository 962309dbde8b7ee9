"""The settings that describe a whole analysis. The page, its links and the command line all use this one object."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from cocluster.analysis.migrations import migrated
from cocluster.analysis.studies.base import AnyStudy, MethodView, Study
from cocluster.analysis.studies.maps import MapsView
from cocluster.analysis.studies.robust import RobustView
from cocluster.analysis.studies.stability import StabilityStudy
from cocluster.cluster.joint import MAX_GROUPS
from cocluster.cluster.settings import LayerSettings
from cocluster.data.plan import Plan
from cocluster.data.settings import ReadOptions
from cocluster.decompose.cp.settings import MAX_LAYERS, FitSettings
from cocluster.evaluate.settings import StabilitySettings
from cocluster.figures.slices import View
from cocluster.figures.style import counted
from cocluster.options import Digest, Options
from cocluster.prepare.settings import Preparation

MAX_EARLIER, MAX_NAMES = 4, 500


class Recipe(Options):
    """All that decides a fit. `data` is the name of an example or the key of an upload."""

    data: str = Field(max_length=64)
    reading: ReadOptions = ReadOptions()
    preparation: Preparation = Preparation()
    fit: FitSettings = FitSettings()

    @classmethod
    def start(cls, data: str) -> Self:
        """Return the recipe with which a file opens, on the page and on the command line."""
        return cls.of(data=data, fit={"n_layers": "auto"})

    @property
    def tests_layers(self) -> bool:
        """Whether the fit learns the noise, and tests each layer against chance."""
        return self.fit.decomposition == "sparse_cp" and self.fit.noise == "auto"

    @property
    def is_thesis(self) -> bool:
        """Whether the fit is the thesis's as printed."""
        fit = self.fit
        return fit.decomposition == "sparse_cp" and fit.noise == "equal" and not (fit.refine or fit.nonnegative)

    @property
    def files(self) -> list[str]:
        """The keys of the data set, its sample sheet and its annotation tables."""
        return [key for key in (self.data, self.reading.samples, *self.reading.annotations) if key]

    def basis(self, study: Study | None = None) -> Self:
        """Leave out what makes no difference to a study or, without one, to the fit."""
        if study is None:
            if not (self.reading.annotations or self.preparation.ordered or self.preparation.unordered):
                return self
            preparation = self.preparation.replace(ordered=(), unordered=())
            reading = self.reading if self.preparation.sum_by else self.reading.replace(annotations=())
            return self.replace(reading=reading, preparation=preparation)
        return self.replace(preparation=study.prepared(self.preparation), fit=self.fit if study.needs_fit else {})


class Focus(Options):
    """What the analyst is looking into.

    The selected co-cluster is whichever holds `cell` in the layer in view, so that it follows a moving line.
    """

    screen: str = Field(default="coclusters", max_length=20)
    panel: Literal["table", "find", "annotations", "groups"] = "table"
    all_layers: bool = False
    search: str = Field(default="", max_length=50_000)
    cell: tuple[NonNegativeInt, ...] | None = None
    detail: Literal["members", "enrichment"] = "members"
    mode: NonNegativeInt = 0
    annotation: str = ""
    grouped_mode: NonNegativeInt = 0
    n_groups: int | None = Field(default=None, ge=1, le=MAX_GROUPS)
    overview: Literal["layers", "annotations", "pair"] = "layers"
    layer_across: NonNegativeInt = 0
    layer_up: NonNegativeInt = 1
    by_group: bool | None = None


class Name(Options):
    """A name and a note for the co-cluster with exactly these `members`, and the layer and lines that gave it.

    `members` is the co-cluster's identity, and `labels` names the stored list of them.
    """

    members: str = Field(max_length=40)
    name: str = Field(default="", max_length=200)
    note: str = Field(default="", max_length=2000)
    layer: NonNegativeInt
    lines: LayerSettings
    labels: Digest | None = None


class Layer(Options):
    """One layer's lines, and the cells to which its colours are tied."""

    lines: LayerSettings = LayerSettings()
    anchors: tuple[tuple[NonNegativeInt, ...], ...] = Field(default=(), max_length=256)

    def fresh(self) -> "Layer":
        """Return a layer that is grouped and scored as this one is, with automatic lines."""
        kept = {"method", "linkage", "score", "score_on", "measures", "detail"}
        return Layer.of(lines=self.lines.model_dump(include=kept))


class HeldResult(Options):
    """A stored result, and what it is the result of: a study of a recipe or, without one, its fit."""

    recipe: Recipe
    study: AnyStudy | None = None
    digest: Digest


class EarlierLines(Options):
    """The lines that were set by hand on an earlier fit. They come back if its recipe does."""

    recipe: Recipe
    layers: tuple[Layer, ...]


class Analysis(Options):
    """A fit, the lines of each of its layers, and all else that the page shows.

    Once it holds its fit, it has as many `layers` as that has. `gene_sets` is the key of an uploaded GMT file, and
    `stability` the study that was asked for. `plan` is how its file was read.
    """

    version: Literal[2] = 2
    recipe: Recipe
    plan: Plan | None = None
    layers: tuple[Layer, ...] = Field(min_length=1, max_length=max(MAX_LAYERS.values()))
    view: View = View()
    focus: Focus = Focus()
    title: str = Field(default="", max_length=200)
    names: tuple[Name, ...] = Field(default=(), max_length=MAX_NAMES)
    gene_sets: str | None = None
    stability: StabilitySettings | None = None
    maps: MapsView = MapsView()
    robust: RobustView = RobustView()
    results: tuple[HeldResult, ...] = Field(default=(), max_length=16)
    earlier: tuple[EarlierLines, ...] = Field(default=(), max_length=MAX_EARLIER)

    _migrated = model_validator(mode="before")(staticmethod(migrated))

    @model_validator(mode="after")
    def _has_layer_in_view(self) -> Self:
        if self.view.layer >= len(self.layers):
            raise ValueError(f"This analysis has {counted(len(self.layers), 'layer')}.")
        return self

    @classmethod
    def start(cls, recipe: Recipe, **lines: Any) -> Self:
        """Return an analysis whose layers all have the same `lines`, automatic unless given."""
        n_layers = 1 if recipe.fit.n_layers == "auto" else recipe.fit.n_layers
        return cls(recipe=recipe, layers=(Layer(lines=LayerSettings.of(**lines)),) * n_layers)

    def with_n_layers(self, n_layers: int) -> Self:
        """Drop the last layers, or add some that are grouped and scored as the last is."""
        if n_layers == len(self.layers):
            return self
        shown = self if self.view.layer < n_layers else self.with_view(layer=n_layers - 1).with_focus(cell=None)
        return shown.replace(layers=[*self.layers, *[self.layers[-1].fresh()] * n_layers][:n_layers])

    @property
    def layer(self) -> Layer:
        """The layer in view."""
        return self.layers[self.view.layer]

    def with_layer(self, **changes: Any) -> Self:
        """Change the layer in view."""
        layers = list(self.layers)
        layers[self.view.layer] = self.layer.replace(**changes)
        return self.replace(layers=layers)

    def with_lines(self, **changes: Any) -> Self:
        """Change the lines of the layer in view."""
        return self.with_layer(lines=self.layer.lines.replace(**changes))

    def with_view(self, **changes: Any) -> Self:
        """Change the view."""
        return self.replace(view=self.view.replace(**changes))

    def with_focus(self, **changes: Any) -> Self:
        """Change what is being looked into."""
        return self.replace(focus=self.focus.replace(**changes))

    @property
    def methods(self) -> dict[str, MethodView]:
        """The settings of the other methods, by the name of their screen."""
        return {name: value for name, value in self if isinstance(value, MethodView)}

    @property
    def studies(self) -> dict[str, Study]:
        """The computations that those methods have been asked for, by the same names."""
        return {name: study for name, method in self.methods.items() if (study := method.study())}

    def with_gene_sets(self, key: str | None) -> Self:
        """Use another GMT file, or none, in every method."""
        return self.replace(
            gene_sets=key, **{name: method.with_gene_sets(key) for name, method in self.methods.items()}
        )

    def held(self, study: Study | None = None) -> HeldResult | None:
        """Return the entry for the result of a study, or for the fit, if there is one."""
        recipe = self.recipe.basis(study)
        return next((held for held in self.results if held.study == study and held.recipe == recipe), None)

    def digest(self, study: Study | None = None) -> str | None:
        """Return the digest of the result of a study, or of the fit, if the analysis holds it."""
        return held.digest if (held := self.held(study)) else None

    @property
    def held_stability(self) -> HeldResult | None:
        """The entry for the last stability study of this fit."""
        studies = (h for h in self.results if isinstance(h.study, StabilityStudy) and h.study.fit == self.digest())
        return next(studies, None)

    def with_result(self, new: HeldResult) -> Self:
        """Hold a result, and let go of those that nothing in the analysis needs any more."""
        grown = self.replace(results=[new, *self.results][:16])
        needed = [grown.held(), grown.held_stability, *map(grown.held, grown.studies.values())]
        for one in self.earlier:
            needed.append(next((h for h in self.results if not h.study and h.recipe == one.recipe.basis()), None))
        return self.replace(results=[*dict.fromkeys(filter(None, needed))])

    @property
    def digests(self) -> set[str]:
        """The digests of all that is stored for the analysis."""
        return {held.digest for held in self.results} | {name.labels for name in self.names if name.labels}

    @property
    def work(self) -> dict[str, Any]:
        """All that an analyst has decided, as against where they are looking and what follows by itself."""
        looks: dict[str, Any] = dict.fromkeys(("view", "focus", "results", "plan"), True)
        looks |= {"maps": {"axes"}, "robust": {"slice"}, "layers": {"__all__": {"anchors"}}}
        return self.model_dump(exclude=looks) | {"studied": self.held_stability is not None}

    def snapshot(self) -> Self:
        """Return what a link shows: not the earlier fits, which may have labels that are now left out."""
        shown = self.replace(earlier=())
        return shown.with_result(held) if (held := shown.held()) else shown

    def name_of(self, members: str) -> Name | None:
        """Return the name of the co-cluster with this identity, if it has one."""
        return next((name for name in self.names if name.members == members), None)

    @property
    def files(self) -> list[str]:
        """The keys of the data set and of every side file."""
        return [*self.recipe.files, *filter(None, [self.gene_sets])]
