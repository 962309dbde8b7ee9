"""The co-cluster of each cell as NetCDF."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import h5netcdf
import h5py

from cocluster.export.subject import ExportSubject
from cocluster.export.tables import layer_column, symbols_of
from cocluster.figures.standing import standing_of
from cocluster.tensor import check_loadable, labels_of


def write(subject: ExportSubject, path: Path) -> None:
    """Write a variable for each layer, one at a time, since each is as large as the tensor."""
    fitted = subject.findings.fitted
    check_loadable(fitted.x.data, "The NetCDF export")
    variables = [layer_column(fitted.model, findings.layer) for findings in subject.layers]
    dims = _free_names(fitted.names, variables)
    symbols = {mode: shown for mode in range(len(dims)) if (shown := symbols_of(fitted.x, mode)) is not None}
    # The attribute that lists coordinates is split at spaces.
    symbol_names = _free_names(["_".join([*dims[mode][:50].split(), "symbol"]) for mode in symbols], variables + dims)
    with h5netcdf.File(path, "w") as file:
        file.dimensions = dict(zip(dims, fitted.x.shape, strict=True))
        for mode, dim in enumerate(dims):
            labels = file.create_variable(dim, (dim,), h5py.string_dtype())
            labels[:] = labels_of(fitted.x, mode).astype(object)
            labels.attrs["long_name"] = fitted.names[mode]
        for name, (mode, shown) in zip(symbol_names, symbols.items(), strict=True):
            file.create_variable(name, (dims[mode],), h5py.string_dtype())[:] = shown.astype(object)
        for variable, findings in zip(variables, subject.layers, strict=True):
            subject.progress((findings.layer + 1) / (len(variables) + 1), f"Writing layer {findings.layer + 1}")
            cells = findings.result.labels()
            layer = file.create_variable(variable, dims, data=cells, compression="gzip", compression_opts=1)
            layer.attrs["long_name"] = "The number of each cell's co-cluster; 0 outside them all"
            if standing := standing_of(fitted.model, findings.layer):
                layer.attrs["standing"] = str(standing)
            if symbols:
                layer.attrs["coordinates"] = " ".join(symbol_names)
            named = {n: {"name": name.name, "note": name.note} for n, name in enumerate(findings.names, 1) if name}
            layer.attrs["names"] = json.dumps(named)


def _free_names(modes: Sequence[str], taken: list[str]) -> list[str]:
    """Replace what NetCDF forbids in a name."""
    names: list[str] = []
    for mode in modes:
        name = re.sub(r"^\W|[/\x00-\x1f\x7f]|\s$", "_", mode[:60]) or "_"
        while name in names or name in taken:
            name += "_"
        names.append(name)
    return names
