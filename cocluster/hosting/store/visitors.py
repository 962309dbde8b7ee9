"""Whose work a visitor sees besides their own.

``visitors/<visitor>/joined/`` holds an empty file for each visitor with whom they have been joined.
"""

from pathlib import Path

from cocluster.hosting.config import Config
from cocluster.hosting.store import disk
from cocluster.hosting.store.guard import GuardedWorkspace
from cocluster.hosting.store.library import OPERATOR
from cocluster.hosting.store.workspace import Workspace

_KEY = "[0-9a-f]" * 32


class OwnersWorkspace(GuardedWorkspace):
    """The workspace with every visitor's work, for whoever runs the server for themselves."""

    def __init__(self, workspace: Workspace, visitor: str) -> None:
        super().__init__(workspace, visitor, everyone(workspace.config))


def everyone(config: Config) -> list[str]:
    """Return the keys of the visitors who have stored something."""
    return [key for key in _keys(config.folder("visitors")) if key != OPERATOR]


def join(config: Config, first: str, second: str) -> None:
    """Let each of two keys open the work of both. Nothing is moved, so tabs that are open carry on."""
    for one, other in ((first, second), (second, first)):
        disk.write(config, config.folder("visitors") / disk.checked(one) / "joined" / disk.checked(other), b"")


def joined(config: Config, visitor: str) -> list[str]:
    """Return a visitor's key and all that are joined with it, directly or through others."""
    folder, found = config.folder("visitors"), [disk.checked(visitor)]
    for key in found:
        found.extend(other for other in _keys(folder / key / "joined") if other not in found)
    return found


def _keys(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob(_KEY))
