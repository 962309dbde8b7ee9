"""The workspace as one visitor may use it. Every key from a browser passes through here before it is looked up."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import xarray as xr

from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.lending import Loan
from cocluster.analysis.results import Results
from cocluster.analysis.settings import Analysis, Recipe
from cocluster.analysis.studies.base import Context, Study
from cocluster.data.examples import EXAMPLES
from cocluster.errors import InputError
from cocluster.evaluate.enrichment import TermIndex, mismatch
from cocluster.export.catalogue import EXPORTS
from cocluster.export.subject import ExportSubject
from cocluster.hosting.store.errands import Drawing, Exporting, Opening
from cocluster.hosting.store.library import Library
from cocluster.hosting.store.uploads import GONE
from cocluster.hosting.store.workspace import Job, Source, Workspace


class GuardedWorkspace:
    """Lasts for one request. The lookups are `Workspace`'s, refused unless the visitor may use the files."""

    def __init__(self, workspace: Workspace, visitor: str, also: Sequence[str] = ()) -> None:
        workspace.cache.on_damage(lambda: workspace.forget(()))
        self._workspace, self.config = workspace, workspace.config
        self.library = Library(workspace.config, visitor, also, workspace.store)

    def owns(self, *keys: str) -> bool:
        """Tell whether these are all examples or the visitor's own uploads."""
        return all(key in EXAMPLES or self.library.owns(key) for key in keys)

    def may_use(self, recipe: Recipe) -> bool:
        """Tell whether the visitor may fit a recipe. A link lends a data set of its own, and none of its owner's."""
        return all(self.owns(key) or self.library.borrows(key) for key in recipe.files)

    def may_test(self, gene_sets: str) -> bool:
        """Tell whether the visitor may read a file as gene sets: their own, or the one that a link uses as such."""
        return self.owns(gene_sets) or any(gene_sets == snapshot.gene_sets for snapshot in self._borrowed.values())

    def admit(self, job: Job) -> None:
        """Refuse a job from a browser on files that the visitor may not use. Errands are only made here, below."""
        if job.errand:
            raise InputError(GONE)
        self._allowed(job.recipe, job.gene_sets, job.study.gene_sets if job.study else None)

    def exports(self, analysis: Analysis) -> list[str]:
        """Return the names of the files that the visitor may save an analysis as."""
        return [name for name, export in EXPORTS.items() if not export.needs_originals or self.owns(*analysis.files)]

    def exporting(self, analysis: Analysis, name: str) -> Job:
        """Return the job that writes an export."""
        if name not in self.exports(analysis):
            raise InputError("This file needs the original data, so only its owner can export it.")
        return self._errand_on(Exporting.of(visitor=self.library.visitor, name=name, analysis=analysis))

    def drawing(self, analysis: Analysis, name: str) -> Job:
        """Return the job that draws a figure."""
        return self._errand_on(Drawing.of(visitor=self.library.visitor, name=name, analysis=analysis))

    def opening(self, keys: Sequence[str]) -> Job:
        """Return the job that opens an uploaded bundle, or several files together."""
        errand = Opening.of(visitor=self.library.visitor, also=self.library.visitors, uploads=keys)
        if not all(map(self.library.owns, errand.uploads)):
            raise InputError(GONE)
        return Job(task="nothing", recipe=Recipe(data=errand.uploads[0]), errand=errand)

    def title(self, key: str) -> str:
        """Return the name by which people know a data set or a file."""
        return (self._workspace if self.may_use(Recipe(data=key)) else self._allowed(None, key)).title(key)

    def open_link(self, token: str) -> Analysis:
        """Return a link's snapshot as its guests have it."""
        self.library.open_link(token)
        self.__dict__.pop("_borrowed", None)
        return self._workspace.lent(token)

    def lender(self, recipe: Recipe) -> str | None:
        """Return the link of a guest's copy that names the owner's file, as those saved in version 1 do."""
        if self.owns(recipe.data):
            return None
        lenders = {token: one.recipe for token, one in self._borrowed.items() if one.recipe.data == recipe.data}
        same = (token for token, lent in lenders.items() if Loan(token, lent).origin == Loan(token, recipe).origin)
        return next(chain(same, lenders), None)

    def adopted(self, analysis: Analysis) -> Analysis:
        """Move such a copy to the data set that its link lends."""
        return self._workspace.lent(token, analysis) if (token := self.lender(analysis.recipe)) else analysis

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
        return self._allowed(Recipe(data=data)).store.of(data)

    def context(self, recipe: Recipe) -> Context:
        """Return what a study of a fitted recipe works on."""
        return replace(self._allowed(recipe).context(recipe), path=self.path)

    def path(self, key: str) -> Path:
        """Return where the visitor's upload, or a link's file of gene sets, is."""
        return self._allowed(None, key).uploads.path(key)

    def require(self, recipe: Recipe, study: Study | None = None) -> Any:
        """Return the result of a study, or else the fit, asking for a job if it has not been done."""
        return self._allowed(recipe, study.gene_sets if study else None).require(recipe, study)

    def terms(self, recipe: Recipe, mode: int, gene_sets: str | None) -> TermIndex:
        """Return what a mode's labels can be tested for."""
        return self._allowed(recipe, gene_sets).terms(recipe, gene_sets)[mode]

    def mismatch(self, recipe: Recipe, gene_sets: str) -> str:
        """Match a GMT file to a recipe's labels, and say so if it has none of them."""
        return mismatch(self._allowed(recipe, gene_sets).terms(recipe, gene_sets))

    def subject(self, analysis: Analysis) -> ExportSubject:
        """Gather what the exports of an analysis are made from."""
        return self._allowed(analysis.recipe, analysis.gene_sets).subject(analysis)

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
    def _borrowed(self) -> dict[str, Analysis]:
        return self.library.borrowed()

    def _errand_on(self, errand: Exporting | Drawing) -> Job:
        self._allowed(errand.analysis.recipe, errand.analysis.gene_sets)
        return Job(task="prepare", recipe=errand.analysis.recipe, errand=errand)

    def _allowed(self, recipe: Recipe | None, *gene_sets: str | None) -> Workspace:
        if (recipe and not self.may_use(recipe)) or not all(map(self.may_test, filter(None, gene_sets))):
            raise InputError(GONE)
        return self._workspace
