"""From a recipe to its fit, doing only the steps that the cache does not hold."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, Literal, Self

import xarray as xr

from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.fitted import FittedTensor
from cocluster.analysis.settings import Analysis, AnyStudy, Recipe
from cocluster.analysis.studies.base import Context, Study
from cocluster.analysis.studies.maps import MapsStudy, MapsView
from cocluster.analysis.studies.stability import StabilityStudy
from cocluster.data.examples import EXAMPLES, example_named, load_example
from cocluster.data.inspection import Inspection, inspect_file
from cocluster.decompose.cp.fit import fit_model
from cocluster.decompose.cp.settings import FitSettings
from cocluster.errors import InputError
from cocluster.evaluate.enrichment import TermIndex
from cocluster.evaluate.gene_sets import read_gmt
from cocluster.export.saved import with_side_files
from cocluster.export.subject import ExportSubject
from cocluster.hosting.config import Config
from cocluster.hosting.store.cache import Cache, key_of
from cocluster.hosting.store.results import ResultStore
from cocluster.hosting.store.uploads import Uploads
from cocluster.options import Options
from cocluster.prepare.preprocess import preprocess
from cocluster.prepare.settings import Preparation
from cocluster.prepare.suggest import Suggestion, suggest
from cocluster.tensor import Progress, labelled, labels_of, mode_names

MAX_LISTED_LABELS = 500
_MAX_PREVIEW_CELLS = 5_000_000


class Job(Options):
    """Work that takes too long for a request. Each task includes those before it, and a study comes last."""

    task: Literal["read", "prepare", "fit"]
    recipe: Recipe
    study: AnyStudy | None = None

    @property
    def kind(self) -> str:
        """What sort of job it is."""
        return self.study.kind if self.study else self.task

    def parts(self) -> list[Self]:
        """Return the jobs that workers can do side by side before this one."""
        return [self.replace(study=part) for part in self.study.parts()] if self.study else []


class NotComputedError(Exception):
    """The cache lacks the result of a job."""

    def __init__(self, job: Job) -> None:
        self.job = job


@dataclass(frozen=True, eq=False)
class Source:
    """A data set as it was read, without its cells. `labels` lists those of each mode that is short enough to."""

    inspection: Inspection | None
    labels: dict[str, list[str]] = field(default_factory=dict)
    suggestions: list[Suggestion] = field(default_factory=list)

    @property
    def modes(self) -> dict[str, str]:
        """Each mode's name, by its name in the file."""
        return dict(zip(self.inspection.read_modes if self.inspection else self.labels, self.labels, strict=False))

    @property
    def problem(self) -> str:
        """Why the file gives no tensor, or empty."""
        return self.inspection.problem if self.inspection else ""


class Workspace:
    """An installation's data sets and fits. Jobs call `compute`; requests only look up."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.uploads = Uploads(config)
        self.cache = Cache(config)
        self.store = ResultStore(config)
        self.fitted = lru_cache(32)(self._fitted)
        self.require = lru_cache(16)(self._require)
        self.preview = lru_cache(4)(self._preview)
        self.gene_sets = lru_cache(4)(lambda key: read_gmt(self.uploads.path(key)))
        self.terms = lru_cache(8)(self._terms)
        self._sources = lru_cache(32)(self._source)

    def title(self, data: str) -> str:
        """Return the name by which people know a data set."""
        return EXAMPLES[data].title if data in EXAMPLES else self.uploads.path(data).name

    def source(self, recipe: Recipe) -> Source:
        """Return how a recipe's file was read."""
        return self._sources(Recipe(data=recipe.data, reading=recipe.reading))

    def compute(self, job: Job, progress: Progress) -> None:
        """Do a job, and store each of its steps, unless its data is deleted meanwhile."""
        try:
            self._compute(job, progress)
        finally:
            if job.recipe.data not in EXAMPLES and not self.uploads.exists(job.recipe.data):
                self.cache.forget(job.recipe.data)

    def _compute(self, job: Job, progress: Progress) -> None:
        recipe = job.recipe
        x = self._read(recipe, progress)
        if job.task == "read":
            return
        if x is None:
            raise InputError(self.source(recipe).problem)
        prepared = self.cache.get_tensor(_tensor_key(recipe))
        if prepared is None:
            progress(0.08, "Preparing the data")
            prepared = preprocess(x, **dict(recipe.preparation), progress=progress)
            self.cache.put_tensor(_tensor_key(recipe), prepared, recipe.data)
        if job.task == "fit" and self.cache.get(key_of(recipe)) is None:
            model = fit_model(prepared, recipe.fit, lambda at, step: progress(0.1 + 0.9 * at, step))
            self.cache.put(key_of(recipe), model, recipe.data)
        if job.study and self.studied(recipe, job.study) is None:
            context = self.context(recipe, progress, job.study.fit if isinstance(job.study, StabilityStudy) else None)
            self.cache.put(key_of(recipe, job.study), job.study.run(context), recipe.data)

    def context(self, recipe: Recipe, progress: Progress = lambda *_: None, fit: str | None = None) -> Context:
        """Return what a study of a recipe works on. `fit` is the digest of a stored fit."""
        x, done, raw = self._prepared(recipe), partial(self.studied, recipe), partial(self.raw, recipe)
        return Context(x, recipe.fit, lambda: self.fitted(recipe, fit).model, self.uploads.path, progress, done, raw)

    def raw(self, recipe: Recipe) -> xr.DataArray:
        """Return a recipe's tensor as it was read."""
        if (x := self.cache.get_tensor(_raw_key(recipe))) is None:
            raise NotComputedError(Job(task="read", recipe=recipe))
        return x

    def findings(self, analysis: Analysis) -> LayerFindings:
        """Apply an analysis to the fit that it holds."""
        return LayerFindings(self.fitted(analysis.recipe, analysis.digest()), analysis)

    def studied(self, recipe: Recipe, study: Study) -> Any:
        """Return the result of a study, or None if it has not been done."""
        with suppress(NotComputedError):
            return self.require(recipe, study)
        return None

    def _require(self, recipe: Recipe, study: Study | None = None) -> Any:
        """Return the result of a study, or else the fit, asking for a job if it has not been done."""
        if (result := self.cache.get(key_of(recipe, study) if study else key_of(recipe))) is None:
            raise NotComputedError(Job.of(task="prepare" if study else "fit", recipe=recipe, study=study))
        return result

    def subject(self, analysis: Analysis) -> ExportSubject:
        """Gather what the exports of an analysis are made from."""
        files = {key: self.uploads.path(key) for key in analysis.files if key not in EXAMPLES}
        results, title = self.store.of(analysis.recipe.data), analysis.title or self.title(analysis.recipe.data)
        return ExportSubject(self.findings(results.complete(analysis, self.require)), title, files, results)

    def forget(self, data_sets: Iterable[str]) -> None:
        """Drop all that was derived from some data sets."""
        for data in data_sets:
            self.cache.forget(data)
        self.store.content.cache_clear()
        for remembered in (self.fitted, self.require, self.preview, self._sources, self.gene_sets, self.terms):
            remembered.cache_clear()

    def _read(self, recipe: Recipe, progress: Progress) -> xr.DataArray | None:
        x = self.cache.get_tensor(_raw_key(recipe))
        if x is not None and self.cache.get(_source_key(recipe)) is not None:
            return x
        progress(0.02, "Reading the data")
        if recipe.data in EXAMPLES:
            x, source = labelled(load_example(recipe.data)), Source(None)
        else:
            inspection = self._inspect(recipe)
            x, source = inspection.tensor, Source(replace(inspection, tensor=None))
        if x is not None:
            listed: list[list[str]]
            listed = [labels_of(x, m).tolist() if n <= MAX_LISTED_LABELS else [] for m, n in enumerate(x.shape)]
            source = replace(source, labels=dict(zip(mode_names(x), listed, strict=True)), suggestions=suggest(x))
            self.cache.put_tensor(_raw_key(recipe), x, recipe.data)
        self.cache.put(_source_key(recipe), source, recipe.data)
        return x

    def _inspect(self, recipe: Recipe) -> Inspection:
        """Read an upload. A recipe names its side files by their keys, never by a path."""
        paths = {key: self.uploads.path(key) for key in recipe.files}
        return inspect_file(paths[recipe.data], with_side_files(recipe.reading, paths), self.config)

    def _terms(self, recipe: Recipe, mode: int, gene_sets: str | None) -> TermIndex:
        return TermIndex.of(self._prepared(recipe), mode, self.gene_sets(gene_sets) if gene_sets else None)

    def _source(self, recipe: Recipe) -> Source:
        source = self.cache.get(_source_key(recipe))
        if source is None:
            raise NotComputedError(Job(task="read", recipe=recipe))
        return source

    def _preview(self, recipe: Recipe) -> xr.DataArray | None:
        """Return the prepared tensor if it is quick to make."""
        x = self.cache.get_tensor(_raw_key(recipe))
        if x is None or x.size > _MAX_PREVIEW_CELLS or recipe.preparation.part:
            return None
        return preprocess(x.drop_encoding(), **dict(recipe.preparation))  # without its samples

    def _prepared(self, recipe: Recipe) -> xr.DataArray:
        if (x := self.cache.get_tensor(_tensor_key(recipe))) is None:
            raise NotComputedError(Job(task="prepare", recipe=recipe))
        return x

    def _fitted(self, recipe: Recipe, digest: str | None = None) -> FittedTensor:
        """Return a recipe's tensor with a stored fit or, without one, with the fit that this release makes."""
        model = self.store.of(recipe.data).get(digest) or self.require(recipe)
        return FittedTensor(self._prepared(recipe), model)


def example_analysis(name: str) -> Analysis:
    """Return the analysis with which an example opens."""
    example = example_named(name)
    recipe = Recipe(data=name, preparation=example.preparation, fit=FitSettings(n_layers=example.n_layers))
    maps = MapsView(asked=MapsStudy(tolerant=True) if example.screen == "maps" else None)
    return Analysis.start(recipe, score=example.score).replace(maps=maps).with_focus(screen=example.screen)


def _source_key(recipe: Recipe) -> str:
    return key_of(recipe.data, recipe.reading)


def _tensor_key(recipe: Recipe) -> str:
    return key_of(recipe.data, recipe.reading, recipe.preparation)


def _raw_key(recipe: Recipe) -> str:
    return _tensor_key(recipe.replace(preparation=Preparation()))
