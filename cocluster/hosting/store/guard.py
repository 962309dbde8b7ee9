"""The workspace as one visitor may use it. Every key from a browser passes through here before it is looked up."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import xarray as xr

from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.results import Results
from cocluster.analysis.settings import Analysis, Recipe
from cocluster.analysis.studies.base import Context, Study
from cocluster.data.examples import EXAMPLES
from cocluster.errors import InputError
from cocluster.evaluate.enrichment import TermIndex
from cocluster.evaluate.gene_sets import GeneSets
from cocluster.export.subject import ExportSubject
from cocluster.hosting.store.library import Library
from cocluster.hosting.store.uploads import GONE
from cocluster.hosting.store.workspace import Job, Source, Workspace

NOT_LENT = "Only the owner of this data can change how it is read, or which of its labels are kept."


class GuardedWorkspace:
    """Lasts for one request. The lookups are `Workspace`'s, refused unless the visitor may use the files."""

    def __init__(self, workspace: Workspace, visitor: str, also: Sequence[str] = ()) -> None:
        self._workspace, self.config = workspace, workspace.config
        self.library = Library(workspace.config, visitor, also, workspace.store)

    def owns(self, *keys: str) -> bool:
        """Tell whether these are all examples or the visitor's own uploads."""
        return all(key in EXAMPLES or self.library.owns(key) for key in keys)

    def may_read(self, key: str) -> bool:
        """Tell whether a file is the visitor's own, or part of a link that they have opened."""
        return self.owns(key) or any(key in lent.files for lent in self._lent)

    def may_use(self, recipe: Recipe) -> bool:
        """Tell whether the visitor may fit a recipe. A link lends no other sheet, and no label that was left out."""
        return self.owns(*recipe.files) or any(_extent(lent.recipe) == _extent(recipe) for lent in self._lent)

    def admit(self, job: Job) -> None:
        """Refuse a job on files that the visitor may not use."""
        self._allowed(job.recipe, job.study.gene_sets if job.study else None)

    def title(self, key: str) -> str:
        """Return the name by which people know a file."""
        return self._allowed(None, key).title(key)

    def source(self, recipe: Recipe) -> Source:
        """Return how a recipe's file was read."""
        return self._allowed(recipe).source(recipe)

    def preview(self, recipe: Recipe) -> xr.DataArray | None:
        """Return the prepared tensor if it is quick to make."""
        return self._allowed(recipe).preview(recipe)

    def raw(self, recipe: Recipe) -> xr.DataArray:
        """Return a recipe's tensor as it was read."""
        return self._allowed(recipe).raw(recipe)

    def findings(self, analysis: Analysis) -> LayerFindings:
        """Apply an analysis to its fit."""
        return self._allowed(analysis.recipe).findings(analysis)

    def results(self, data: str) -> Results:
        """Return the stored results of a data set. Only those whose digests the visitor has been told can be found."""
        return self._allowed(None, data).store.of(data)

    def context(self, recipe: Recipe) -> Context:
        """Return what a study of a fitted recipe works on."""
        return replace(self._allowed(recipe).context(recipe), path=self.path)

    def path(self, key: str) -> Path:
        """Return where an upload is."""
        return self._allowed(None, key).uploads.path(key)

    def require(self, recipe: Recipe, study: Study | None = None) -> Any:
        """Return the result of a study, or else the fit, asking for a job if it has not been done."""
        return self._allowed(recipe, study.gene_sets if study else None).require(recipe, study)

    def gene_sets(self, key: str) -> GeneSets:
        """Return the sets of a GMT file."""
        return self._allowed(None, key).gene_sets(key)

    def terms(self, recipe: Recipe, mode: int, gene_sets: str | None) -> TermIndex:
        """Return what a mode's labels can be tested for."""
        return self._allowed(recipe, gene_sets).terms(recipe, mode, gene_sets)

    def subject(self, analysis: Analysis) -> ExportSubject:
        """Gather what the exports of an analysis are made from."""
        subject = self._allowed(analysis.recipe, *analysis.files).subject(analysis)
        return replace(subject, is_lent=not self.owns(analysis.recipe.data))

    def delete_file(self, key: str) -> None:
        """Delete an upload and all that was derived from it."""
        users = {saved.analysis.recipe.data for saved in self.library.saved() if key in saved.analysis.files}
        self.library.delete_file(key)
        self._workspace.forget({key, *users} - EXAMPLES.keys())

    def delete(self, key: str) -> None:
        """Delete a saved analysis, its links, and the uploads that no other analysis uses."""
        files = set(self.library.analysis(key).files)
        self.library.delete(key)
        used = {file for saved in (*self.library.saved(), *self.library.links()) for file in saved.analysis.files}
        for file in (files - used) & self.library.files().keys():
            self.delete_file(file)

    @cached_property
    def _lent(self) -> list[Analysis]:
        return self.library.lent()

    def _allowed(self, recipe: Recipe | None, *keys: str | None) -> Workspace:
        if not all(map(self.may_read, filter(None, (*keys, recipe.data if recipe else None)))):
            raise InputError(GONE)
        if recipe and not self.may_use(recipe):
            raise InputError(GONE if self.owns(recipe.data) else NOT_LENT)
        return self._workspace


def _extent(recipe: Recipe) -> tuple[object, ...]:
    """Return all that decides which cells a recipe sees. A control is seen even if it is dropped."""
    steps = recipe.preparation
    return recipe.data, recipe.reading, steps.keep, steps.drop, (steps.keep or steps.drop) and steps.control
