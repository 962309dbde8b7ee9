"""The state that a browser tab holds. It is sent with every request, so the server keeps nothing for a tab."""

from dataclasses import dataclass

from cocluster.analysis import Analysis, Recipe
from cocluster.errors import InputError
from cocluster.findings import Findings
from cocluster.options import Options
from cocluster.store.workspace import Workspace


class Document(Options):
    """An open analysis, the key under which it is saved (none until it is changed), and the form for its next fit."""

    analysis: Analysis
    draft: Recipe
    key: str | None = None


class Page(Options):
    """What is on screen, what will replace it when a job ends, and any message."""

    document: Document | None = None
    waiting: Document | None = None
    notice: str = ""


@dataclass(frozen=True)
class Tab:
    """A page with the workspace behind it: what every action takes and returns."""

    workspace: Workspace
    page: Page

    @property
    def document(self) -> Document:
        """The open document."""
        if self.page.document is None:
            raise InputError("No analysis is open.")
        return self.page.document

    @property
    def analysis(self) -> Analysis:
        """The open analysis."""
        return self.document.analysis

    @property
    def findings(self) -> Findings:
        """The open analysis applied to its fit."""
        return Findings(self.workspace.fitted(self.analysis.recipe), self.analysis)

    def with_page(self, **changes: object) -> "Tab":
        """Change the page."""
        return Tab(self.workspace, self.page.replace(**changes))

    def with_analysis(self, analysis: Analysis) -> "Tab":
        """Change the open analysis."""
        return self.with_page(document=self.document.replace(analysis=analysis))

    def with_draft(self, **changes: object) -> "Tab":
        """Change the form for the next fit."""
        return self.with_page(document=self.document.replace(draft=self.document.draft.replace(**changes)))

    def opening(self, analysis: Analysis, key: str | None = None) -> "Tab":
        """Open another analysis."""
        return self.with_page(document=Document(analysis=analysis, draft=analysis.recipe, key=key), waiting=None)
