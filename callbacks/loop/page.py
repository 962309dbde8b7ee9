"""The state that a browser tab holds. It is sent with every request, so the server keeps nothing for a tab."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.results import Results
from cocluster.analysis.settings import Analysis, Recipe
from cocluster.errors import InputError
from cocluster.hosting.store.guard import GuardedWorkspace
from cocluster.hosting.store.workspace import Job, Source
from cocluster.options import Options

_NOTICE_LETTERS = 5000  # it may quote what was typed


class Waiting(Options):
    """An action that is tried again when its job ends, on the form as it was, and those that come after it.

    `run` tells this wait from any other, and `notice` is the message that was showing when it began.
    """

    action: tuple[Any, ...]
    draft: Recipe | None
    job: Job
    run: str
    notice: str = ""
    then: tuple[tuple[Any, ...], ...] = Field(default=(), max_length=200)


class Page(Options):
    """What a tab shows.

    Attributes
    ----------
    analysis, key
        The open analysis, and the key under which it is saved. An example or a snapshot has none until it is changed.
    origin, as_opened
        The address of that example or snapshot, and a hash of the work that it held when it opened.
    as_saved
        A hash of the saved analysis as this tab last saw it, by which it notices another tab's changes.
    draft
        The form for the next fit.
    importing
        Whether the import screen lies over the analysis.
    modes
        The modes that the form speaks of, by their names in the file, while the file as it is now read gives no tensor.
    gene_sets
        The key of a GMT file that waits for the next analysis that has none.
    refused
        The actions of the last request that were not applied.
    """

    analysis: Analysis | None = None
    key: str | None = None
    origin: str = ""
    as_opened: str = ""
    as_saved: str = ""
    n_link_changes: int = 0
    draft: Recipe | None = None
    importing: bool = False
    modes: tuple[tuple[str, str], ...] = ()
    gene_sets: str | None = None
    refused: tuple[tuple[Any, ...], ...] = ()
    waiting: Waiting | None = None
    notice: Annotated[str, BeforeValidator(lambda words: words[:_NOTICE_LETTERS])] = ""


@dataclass(frozen=True)
class Tab:
    """A page, the visitor's workspace and its address in the browser: what every action takes and returns."""

    workspace: GuardedWorkspace
    page: Page
    address: str = ""

    @property
    def analysis(self) -> Analysis:
        """The open analysis."""
        if self.page.analysis is None:
            raise InputError("No analysis is open.")
        return self.page.analysis

    @property
    def draft(self) -> Recipe:
        """The form for the next fit."""
        return self.page.draft or self.analysis.recipe

    @property
    def source(self) -> Source:
        """How the draft's file was read."""
        return self.workspace.source(self.draft)

    @property
    def findings(self) -> LayerFindings:
        """The open analysis applied to its fit."""
        return self.workspace.findings(self.analysis)

    @property
    def results(self) -> Results:
        """Where the results that the open analysis holds are found."""
        return self.workspace.results(self.analysis.recipe.data)

    def refusing(self, *actions: tuple[Any, ...]) -> "Tab":
        """Record that some actions were not applied."""
        return self.with_page(refused=[*self.page.refused, *actions])

    def with_page(self, **changes: object) -> "Tab":
        """Change the page."""
        return replace(self, page=self.page.replace(**changes))

    def with_analysis(self, analysis: Analysis) -> "Tab":
        """Change the open analysis."""
        return self.with_page(analysis=analysis)

    def with_draft(self, **changes: object) -> "Tab":
        """Change the form for the next fit."""
        return self.with_page(draft=self.draft.replace(**changes))

    def opening(self, analysis: Analysis | None, key: str | None = None, origin: str = "") -> "Tab":
        """Open another analysis, or none."""
        return replace(self, page=Page(analysis=analysis, key=key, origin=origin, gene_sets=self.page.gene_sets))
