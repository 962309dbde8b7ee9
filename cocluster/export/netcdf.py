"""The co-cluster of each cell as NetCDF."""

import json
import re
from pathlib import Path

import h5netcdf
import h5py

from cocluster.export.subject import Subject
from cocluster.tensor import labels_of


def write(subject: Subject, path: Path) -> None:
    """Write a variable for each layer, one at a time, since each is as large as the tensor."""
    fitted = subject.findings.fitted
    variables = [f"layer_{findings.layer + 1}" for findings in subject.layers]
    dims = _dimension_names(fitted.names, variables)
    with h5netcdf.File(path, "w") as file:
        file.dimensions = dict(zip(dims, fitted.x.shape, strict=True))
        for mode, dim in enumerate(dims):
            labels = file.create_variable(dim, (dim,), h5py.string_dtype())
            labels[:] = labels_of(fitted.x, mode).astype(object)
            labels.attrs["long_name"] = fitted.names[mode]
        for variable, findings in zip(variables, subject.layers, strict=True):
            cells = findings.result.labels()
            layer = file.create_variable(variable, dims, data=cells, compression="gzip", compression_opts=1)
            layer.attrs["long_name"] = "The number of each cell's co-cluster; 0 outside them all"
            named = {n: {"name": name.name, "note": name.note} for n, name in enumerate(findings.names, 1) if name}
            layer.attrs["names"] = json.dumps(named)


def _dimension_names(modes: tuple[str, ...], taken: list[str]) -> list[str]:
    """Replace what NetCDF forbids in a name."""
    names: list[str] = []
    for mode in modes:
        name = re.sub(r"^\W|[/\x00-\x1f\x7f]|\s$", "_", mode[:60]) or "_"
        while name in names or name in taken:
            name += "_"
        names.append(name)
    return names
