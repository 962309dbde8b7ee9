"""The sizes past which input is refused."""

from pydantic import PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


class Limits(BaseSettings):
    """Each limit is set by an environment variable, such as ``COCLUSTER_MAX_CELLS``.

    The defaults admit 175,000 × 123 × 10, also as a long CSV.

    Attributes
    ----------
    max_upload_bytes : int
        The size of a file sent to the dashboard.
    max_unpacked_bytes : int
        The size of a table once it is decompressed.
    max_cells : int
        The cells of the dense tensor, missing ones included.
    """

    model_config = SettingsConfigDict(env_prefix="COCLUSTER_", frozen=True)

    max_upload_bytes: PositiveInt = 16 * 10**9
    max_unpacked_bytes: PositiveInt = 16 * 10**9
    max_cells: PositiveInt = 250_000_000
