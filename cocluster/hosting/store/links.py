"""Snapshots by their links' tokens, whoever made them. A token is also the key of the data set that its link lends."""

from pathlib import Path

from cocluster.analysis.settings import Analysis
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk
from cocluster.options import Options


class Link(Options):
    """A snapshot, in its owner's terms, and the key of the saved analysis that it was taken from."""

    of_analysis: str
    analysis: Analysis


class Links:
    """The folder ``links/``. No guest may be sent what is read from here: `Workspace.lent` gives their version."""

    def __init__(self, config: Config) -> None:
        self._folder = config.folder("links")

    def path(self, token: str) -> Path:
        """Return where a link is, or would be."""
        return self._folder / f"{disk.checked(token)}.json"

    def exists(self, token: str) -> bool:
        """Tell whether a link stands."""
        return self.path(token).exists()

    def snapshot(self, token: str) -> Analysis:
        """Return the analysis that a link was made of."""
        return disk.read(self.path(token), Link, "This link has been revoked, or is mistyped.").analysis
