"""From a recipe to its fit, doing only the steps that the cache does not hold."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal, Self

import xarray as xr

from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.fitted import FittedTensor
from cocluster.analysis.lending import Loan
from cocluster.analysis.planning import planned
from cocluster.analysis.settings import Analysis, AnyStudy, Recipe
from cocluster.analysis.studies.base import Context, Study
from cocluster.analysis.studies.maps import MapsStudy, MapsView
from cocluster.analysis.studies.stability import StabilityStudy
from cocluster.data.examples import EXAMPLES, example_named, load_example
from cocluster.data.inspection import Inspection, inspect_file
from cocluster.decompose.cp.fit import fit_model
from cocluster.decompose.cp.settings import FitSettings
from cocluster.errors import DiskFullError, InputError
from cocluster.evaluate.enrichment import TermIndex
from cocluster.evaluate.gene_sets import read_gmt
from cocluster.export.saved import with_side_files
from cocluster.export.subject import ExportSubject
from cocluster.hosting.config import Config
from cocluster.hosting.store.cache import Cache, key_of
from cocluster.hosting.store.errands import Errand, deliver
from cocluster.hosting.store.links import Links
from cocluster.hosting.store.results import ResultStore
from cocluster.hosting.store.uploads import Uploads
from cocluster.options import Options
from cocluster.prepare.preprocess import preprocess
from cocluster.prepare.settings import Preparation
from cocluster.prepare.suggest import Suggestion, suggest
from cocluster.prepare.summing import as_read
from cocluster.tensor import Progress, labelled, labels_of, mode_names, noted

MAX_LISTED_LABELS = 500
# Enrichment is tested in the request, so what it works on is bounded.
MAX_SETS, MAX_SET_LETTERS = 100_000, 100_000_000
_MAX_PREVIEW_CELLS = 5_000_000
_REREAD = "This link was made by release 0.1.0, which read its file otherwise."
_UNLENT = "The data of this link can no longer be read. Ask its owner to open the analysis, and to make a new link."


class Job(Options):
    """Work that takes too long for a request. Each task includes those before it.

    After the task comes a study, the matching of a GMT file to the labels, or an errand.
    """

    task: Literal["nothing", "read", "prepare", "fit"]
    recipe: Recipe
    study: AnyStudy | None = None
    gene_sets: str | None = None
    errand: Errand | None = None

    @property
    def kind(self) -> str:
        """What sort of job it is."""
        last = self.study or self.errand
        return last.kind if last else "gene sets" if self.gene_sets else self.task

    def parts(self) -> list[Self]:
        """Return the jobs that workers can do side by side before this one."""
        return [self.replace(study=part) for part in self.study.parts()] if self.study else []


class NotComputedError(Exception):
    """The cache lacks the result of a job."""

    def __init__(self, job: Job) -> None:
        self.job = job


class UnreadableSetsError(InputError):
    """A file cannot be used as gene sets."""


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
        self.links = Links(config)
        self.cache = Cache(config)
        self.store = ResultStore(config)
        self.fitted = lru_cache(32)(self._fitted)
        self.require = lru_cache(16)(self._require)
        self.preview = lru_cache(4)(self._preview)
        self.terms = lru_cache(32)(self._terms)
        self._sources = lru_cache(32)(self._source)

    def title(self, data: str) -> str:
        """Return the name by which people know a data set."""
        if loan := self.loan(data):
            data = loan.recipe.data
        return EXAMPLES[data].title if data in EXAMPLES else self.uploads.path(data).name

    def loan(self, data: str) -> Loan | None:
        """Return what a data set is made from, if a link lends it."""
        is_lent = data not in EXAMPLES and self.links.exists(data)
        return Loan(data, self.links.snapshot(data).recipe) if is_lent else None

    def lent(self, token: str, analysis: Analysis | None = None) -> Analysis:
        """Return a link's snapshot, or another analysis of its owner's data, as the link's guests may have it."""
        stored, recipe = self.links.snapshot(token), Recipe(data=token)
        if (data := stored.recipe.data) in EXAMPLES:
            return stored
        if (snapshot := self.cache.get(_snapshot_key(token))) is None:
            raise NotComputedError(Job(task="read", recipe=recipe))
        results = map(self.store.of, (data, token))
        return Loan(token, snapshot.recipe).restated(analysis or snapshot, self.raw(recipe), *results)

    def source(self, recipe: Recipe) -> Source:
        """Return how a recipe's file was read."""
        return self._sources(Recipe(data=recipe.data, reading=recipe.reading))

    def compute(self, job: Job, progress: Progress) -> None:
        """Do a job, and store each of its steps, unless its data is deleted meanwhile."""
        try:
            if job.task != "nothing":
                self._compute(job, progress)
            if job.errand:
                deliver(job.errand, self, progress)
        except NotComputedError:
            raise InputError("The server's cache has lost what this needs. Reload the page, and try again.") from None
        finally:
            data = job.recipe.data
            if not (data in EXAMPLES or self.uploads.exists(data) or self.links.exists(data)):
                self.cache.forget(data)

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
        if job.gene_sets:
            progress(0.5, "Reading the gene sets")
            # An example is never deleted, so what is matched to one goes with the GMT file.
            owner = job.gene_sets if recipe.data in EXAMPLES else recipe.data
            self.cache.put(_terms_key(recipe, job.gene_sets), self._matched(prepared, job.gene_sets), owner)

    def context(self, recipe: Recipe, progress: Progress = lambda *_: None, fit: str | None = None) -> Context:
        """Return what a study of a recipe works on. `fit` is the digest of a stored fit."""
        x, done, raw = self._prepared(recipe), partial(self.studied, recipe), partial(self._as_read, recipe)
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
        data = analysis.recipe.data
        loan, results, name = self.loan(data), self.store.of(data), self.title(data)
        keys = [key for key in analysis.files if key not in EXAMPLES]
        files = {key: Path(name) if loan and key == data else self.uploads.path(key) for key in keys}
        findings = self.findings(results.complete(analysis, self.require))
        return ExportSubject(findings, analysis.title or name, files, results, loan.steps if loan else None)

    def forget(self, data_sets: Iterable[str]) -> None:
        """Drop all that was derived from some data sets."""
        self.store.content.cache_clear()
        for remembered in (self.fitted, self.require, self.preview, self._sources, self.terms):
            remembered.cache_clear()
        for data in data_sets:  # last, since Windows cannot delete a file that is mapped
            self.cache.forget(data)

    def _read(self, recipe: Recipe, progress: Progress) -> xr.DataArray | None:
        x = self.cache.get_tensor(_raw_key(recipe))
        is_lent = self.loan(recipe.data) is not None
        needed = [_source_key(recipe), *[_snapshot_key(recipe.data)] * is_lent]
        if x is not None and all(self.cache.get(key) is not None for key in needed):
            return x
        progress(0.02, "Reading the data")
        if recipe.data in EXAMPLES:
            x, source = labelled(load_example(recipe.data)), Source(None)
        elif is_lent:
            (snapshot, x), source = self._lend(recipe.data), Source(None)
            self.cache.put(_snapshot_key(recipe.data), snapshot, recipe.data)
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
        paths = {key: self.uploads.unchanged(key) for key in recipe.files}
        return inspect_file(paths[recipe.data], with_side_files(recipe.reading, paths), self.config)

    def _lend(self, token: str) -> tuple[Analysis, xr.DataArray]:
        """Return a link's snapshot as its file is now read, and the tensor that it lends.

        What goes wrong with the owner's data is not repeated, since it may quote any label.
        """

        def inspect(recipe: Recipe) -> Inspection | None:
            self._read(recipe, lambda *_: None)
            return self.source(recipe).inspection

        try:
            stored = self.links.snapshot(token)
            snapshot, changes = planned(stored, inspect, self.raw)
            loan = Loan(token, snapshot.recipe)
            # A step that no longer applies may be the one that kept labels back.
            is_whole = loan.origin.preparation == Loan(token, stored.recipe).origin.preparation
            if is_whole and (raw := self._read(loan.origin, lambda *_: None)) is not None:
                return snapshot, noted(loan.tensor(raw), _REREAD) if changes else loan.tensor(raw)
        except DiskFullError:
            raise
        except InputError:
            pass
        raise InputError(_UNLENT)

    def _as_read(self, recipe: Recipe) -> xr.DataArray:
        """Return the values before any transform. For a link these are the owner's, at the labels that it lends."""
        if not self.loan(recipe.data):
            return self.raw(recipe)
        snapshot, x = self._lend(recipe.data)
        return as_read(self.raw(snapshot.recipe), x)

    def _terms(self, recipe: Recipe, gene_sets: str | None) -> list[TermIndex]:
        """Return what each mode can be tested for. Only a job reads a GMT file."""
        if gene_sets is None:
            x = self._prepared(recipe)
            return [TermIndex.of(x, mode) for mode in range(x.ndim)]
        found = self.cache.get(_terms_key(recipe, gene_sets))
        if found is None:
            raise NotComputedError(Job(task="prepare", recipe=recipe, gene_sets=gene_sets))
        if isinstance(found, str):
            raise UnreadableSetsError(found)
        return found

    def _matched(self, x: xr.DataArray, gene_sets: str) -> list[TermIndex] | str:
        """Match a GMT file to each mode, or say what is wrong with it."""
        try:
            sets = read_gmt(self.uploads.path(gene_sets))
        except InputError as error:
            return str(error)
        n_letters = sum(len(name) + sum(map(len, members)) for name, members in sets.items())
        if len(sets) > MAX_SETS or n_letters > MAX_SET_LETTERS:
            return f"The dashboard tests at most {MAX_SETS:,} gene sets, with {MAX_SET_LETTERS:,} characters in all."
        return [TermIndex.of(x, mode, sets) for mode in range(x.ndim)]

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


def _snapshot_key(token: str) -> str:
    return key_of(token, "snapshot")


def _tensor_key(recipe: Recipe) -> str:
    return key_of(recipe.data, recipe.reading, recipe.preparation)


def _terms_key(recipe: Recipe, gene_sets: str) -> str:
    return key_of(_tensor_key(recipe), gene_sets)


def _raw_key(recipe: Recipe) -> str:
    return _tensor_key(recipe.replace(preparation=Preparation()))
