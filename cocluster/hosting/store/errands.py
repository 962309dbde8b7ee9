"""Jobs that end in one file for the browser that asked: an export, a figure, or how to open what it uploaded."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

from plotly.io.json import to_json_plotly
from pydantic import Field

from cocluster.analysis.settings import Analysis
from cocluster.errors import InputError
from cocluster.export.catalogue import BUNDLE_ENDING, EXPORTS, download_name
from cocluster.export.figures import cocluster_figures, figures, method_figures
from cocluster.export.overview import overview_figures
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk
from cocluster.hosting.store.library import MAX_SAVED, Library
from cocluster.hosting.store.opening import open_bundle, open_together
from cocluster.options import Options
from cocluster.tensor import Progress

if TYPE_CHECKING:
    from cocluster.hosting.store.workspace import Workspace


def folder_of(config: Config, visitor: str, key: str) -> Path:
    """Return where an errand leaves its file."""
    return config.folder("staging") / f"errand-{disk.checked(visitor)}-{disk.checked(key)}"


class _Errand(Options):
    visitor: str
    key: str = Field(default_factory=disk.new_key)


class Exporting(_Errand):
    """Write one of `EXPORTS`."""

    kind: Literal["export"] = "export"
    name: str
    analysis: Analysis

    def run(self, workspace: "Workspace", path: Path, progress: Progress) -> str:
        """Write the file, and return the name that it goes by."""
        subject, config = replace(workspace.subject(self.analysis), progress=progress), workspace.config
        copied = subject.files.values() if self.name.endswith(BUNDLE_ENDING) else ()
        disk.require_room(config, sum(map(disk.size_of, copied)), config.min_free_bytes if copied else 0)
        progress(0.1, f"Writing {self.name}")
        EXPORTS[self.name].write(subject, path)
        return download_name(subject.title, self.name)


class Drawing(_Errand):
    """Draw a figure for a paper, which the browser turns into an image."""

    kind: Literal["figure"] = "figure"
    name: str
    analysis: Analysis

    def run(self, workspace: "Workspace", path: Path, progress: Progress) -> str:
        """Write the file, and return the name that it goes by."""
        subject = workspace.subject(self.analysis)
        progress(0.1, "Drawing the figure")
        drawn = figures(subject.findings) | cocluster_figures(subject.findings)
        drawn |= overview_figures(subject) | method_figures(subject)
        if self.name not in drawn:
            raise InputError("This analysis has no such figure.")
        answer = {"figure": drawn[self.name](), "filename": download_name(subject.title, self.name)}
        path.write_text(to_json_plotly(answer), "utf-8")
        return "figure.json"


class Opening(_Errand):
    """Open an uploaded bundle, or several files that came together. `also` is as for a `Library`."""

    kind: Literal["open"] = "open"
    uploads: tuple[str, ...] = Field(min_length=1, max_length=MAX_SAVED)
    also: tuple[str, ...] = ()

    def run(self, workspace: "Workspace", path: Path, progress: Progress) -> str:
        """Write the page's next actions, and return the name that this file goes by."""
        config = workspace.config
        library = Library(config, self.visitor, self.also, workspace.store)
        if len(self.uploads) == 1:
            progress(0.1, "Unpacking the analysis")
            actions = open_bundle(config, library, workspace.store, self.uploads[0])
        else:
            progress(0.1, "Finding how the files belong together")
            actions = open_together(config, library, self.uploads)
        path.write_text(json.dumps(actions), "utf-8")
        return "actions.json"


Errand: TypeAlias = Annotated[Exporting | Drawing | Opening, Field(discriminator="kind")]


def deliver(errand: Errand, workspace: "Workspace", progress: Progress) -> None:
    """Do an errand. Its file appears in ``done/`` only when it is whole."""
    folder = folder_of(workspace.config, errand.visitor, errand.key)
    with disk.disk_full_reported():
        name = errand.run(workspace, path := folder / "new", progress)
        (folder / "done").mkdir()
        path.replace(folder / "done" / name)
