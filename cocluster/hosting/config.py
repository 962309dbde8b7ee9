"""How an installation is set up."""

import ipaddress
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import platformdirs
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import SettingsConfigDict

from cocluster.cores import n_cores
from cocluster.errors import InputError
from cocluster.limits import Limits


class Config(Limits):
    """Each field is set by an environment variable, such as ``COCLUSTER_HOME``; ``docs/hosting.md`` describes them."""

    model_config = SettingsConfigDict(env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("cocluster", appauthor=False))
    host: str = "127.0.0.1"
    port: int = Field(default=8050, ge=0, le=65535)
    url: str | None = Field(default=None, pattern=r"^https?://[^/?#\s]+(/[\w./~-]*)?$")
    token: SecretStr | None = Field(default=None, min_length=8)
    public: bool = False
    redis_url: SecretStr | None = None
    jobs: PositiveInt = Field(default_factory=lambda: max(2, n_cores() // 2))
    max_queued: PositiveInt = 50
    job_seconds: PositiveFloat = 3600
    job_bytes: PositiveInt | None = None
    cache_bytes: PositiveInt = 20 * 10**9
    quota_bytes: PositiveInt = 50 * 10**9
    min_free_bytes: NonNegativeInt = 100 * 10**6

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Read the environment, with `given` over it. An error leaves out the value, which may be a secret."""
        try:
            return cls(**given)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"COCLUSTER_{str(problem['loc'][0]).upper()} cannot be used: {problem['msg']}.") from None

    @property
    def prefix(self) -> str:
        """The path at which browsers find the dashboard, with a slash at both ends."""
        return urlsplit(self.url or "").path.rstrip("/") + "/"

    @property
    def is_exposed(self) -> bool:
        """Whether other machines can reach the server, directly or through a proxy."""
        return not is_loopback(self.host) or not is_loopback(urlsplit(self.url or "//localhost").hostname or "")

    @property
    def is_personal(self) -> bool:
        """Whether this is the default set-up, in which someone runs the server for themselves."""
        return not (self.is_exposed or self.url or self.token or self.public)

    def access_token(self) -> str | None:
        """Return what a visitor must know to get in, or None if anyone who can reach the server may."""
        if self.public:
            return None
        if self.token:
            return self.token.get_secret_value()
        return self.secret("token") if self.is_exposed else None

    def secret(self, name: str) -> str:
        """Return a secret that is made once and outlasts restarts."""
        path = self.folder("secrets") / name
        if not (path.exists() and path.read_text().strip()):
            path.write_text(secrets.token_urlsafe(24))
        return path.read_text().strip()

    def folder(self, name: str) -> Path:
        """Return a folder in `home` that only this user can open."""
        path = self.home.expanduser().absolute() / name
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.stat().st_mode & 0o077:
            path.chmod(0o700)
        return path


def is_loopback(host: str) -> bool:
    """Tell whether a name or address can only mean this machine."""
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host.lower() == "localhost"
