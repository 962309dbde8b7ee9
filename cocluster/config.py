"""How an installation is set up."""

from pathlib import Path

import platformdirs
from pydantic import Field, PositiveInt

from cocluster.limits import Limits


class Config(Limits):
    """Each field is set by an environment variable, such as ``COCLUSTER_HOME``.

    Attributes
    ----------
    home : Path
        The data folder: uploads, saved analyses and the cache.
    cache_bytes : int
        The size past which the cache drops what was used longest ago.
    """

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("cocluster", appauthor=False))
    host: str = "127.0.0.1"
    port: int = Field(default=8050, ge=0, le=65535)
    cache_bytes: PositiveInt = 20 * 10**9

    def folder(self, name: str) -> Path:
        """Return a folder in `home` that only this user can open."""
        path = self.home.expanduser().absolute() / name
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.chmod(0o700)
        return path
