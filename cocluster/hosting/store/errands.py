"""Jobs that end in one file for the browser that asked: an export, a figure, or the key of an unpacked bundle."""

import json
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

from plotly.io.json import to_json_plotly
from pydantic import Field

from cocluster.analysis.settings import Analysis
from cocluster.errors import InputError
from cocluster.export.bundle import unpack
from cocluster.export.catalogue import BUNDLE_ENDING, EXPORTS, download_name
from cocluster.export.figures import cocluster_figures, figures, method_figures
from cocluster.export.overview import overview_figures
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk
from cocluster.hosting.store.library import Library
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
        disk.require_room(
            config, n_bytes := sum(file.stat().st_size for file in copied), n_bytes and config.min_free_bytes
        )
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


class Unpacking(_Errand):
    """Replace an uploaded bundle with its files and its analysis. `also` is as for a `Library`."""

    kind: Literal["unpack"] = "unpack"
    bundle: str
    also: tuple[str, ...] = ()

    def run(self, workspace: "Workspace", path: Path, progress: Progress) -> str:
        """Write the key of the saved analysis, and return the name that this file goes by."""
        config = workspace.config
        library = Library(config, self.visitor, self.also, workspace.store)
        progress(0.1, "Unpacking the analysis")
        with ExitStack() as stack:
            stack.callback(library.delete_file, self.bundle)

            def reserve(n_bytes: int) -> None:
                disk.require_room(config, n_bytes, config.min_free_bytes)
                stack.enter_context(library.quota.reserved(n_bytes))

            bundle = workspace.uploads.path(self.bundle)
            analysis = unpack(bundle, library.add_upload, config, reserve, workspace.store.of)
        library.save(saved := disk.new_key(), analysis)
        path.write_text(json.dumps(saved), "utf-8")
        return "saved.json"


Errand: TypeAlias = Annotated[Exporting | Drawing | Unpacking, Field(discriminator="kind")]


def deliver(errand: Errand, workspace: "Workspace", progress: Progress) -> None:
    """Do an errand. Its file appears in ``done/`` only when it is whole."""
    folder = folder_of(workspace.config, errand.visitor, errand.key)
    with disk.disk_full_reported():
        name = errand.run(workspace, path := folder / "new", progress)
        (folder / "done").mkdir()
        path.replace(folder / "done" / name)
