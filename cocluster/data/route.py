"""From a file to a tensor."""

from pathlib import Path

import xarray as xr

from cocluster.data.findings import Findings
from cocluster.data.read import _read
from cocluster.data.settings import ReadOptions
from cocluster.limits import Limits


def load(path: Path, options: ReadOptions, limits: Limits, findings: Findings) -> xr.DataArray:
    """Read a file."""
    return _read(path, options, limits)
