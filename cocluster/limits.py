"""The sizes past which input is refused."""

from collections.abc import Mapping
from math import prod

from pydantic import PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from cocluster.errors import InputError

MAX_BODY_BYTES = 8 * 10**6
"""The size of any request to the dashboard. Files come in pieces."""
_MAPPED_CELLS = 4 * 10**9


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
        The cells of the dense tensor, missing ones included, that is held in memory.
    max_mapped_cells : int, optional
        The cells of a larger one in a .npy, NetCDF or Zarr store, which stays on the disk. By default 4 billion, but
        `max_cells` where only that is set.
    """

    model_config = SettingsConfigDict(env_prefix="COCLUSTER_", frozen=True)

    max_upload_bytes: PositiveInt = 16 * 10**9
    max_unpacked_bytes: PositiveInt = 16 * 10**9
    max_cells: PositiveInt = 250_000_000
    max_mapped_cells: PositiveInt | None = None

    def check_shape(self, sizes: Mapping[str, int], is_mapped: bool = False) -> None:
        """Refuse a tensor with too many cells, given the length of each named mode."""
        n_cells, most, name = prod(sizes.values()), self.max_cells, "CELLS"
        if is_mapped and (self.max_mapped_cells or "max_cells" not in self.model_fields_set):
            most, name = self.max_mapped_cells or _MAPPED_CELLS, "MAPPED_CELLS"
        if n_cells > most:
            modes = " × ".join(f"{n:,} ({mode})" for mode, n in sizes.items())
            raise InputError(
                f"{modes} makes {n_cells:,} cells; the limit is {most:,} (COCLUSTER_MAX_{name}). "
                "Check that none of these modes is an id or a measurement."
            )

    def check_unpacked(self, name: str, n_bytes: int) -> None:
        """Refuse a file that holds too many bytes."""
        if n_bytes > self.max_unpacked_bytes:
            raise InputError(
                f"{name} holds more than the limit of {self.max_unpacked_bytes:,} bytes (COCLUSTER_MAX_UNPACKED_BYTES)."
            )
