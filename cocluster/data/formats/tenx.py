"""The three files in which 10x Genomics' programs write a sparse matrix, its genes and its barcodes."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from cocluster.data.formats.matrix import Matrix
from cocluster.data.formats.opened import Opened
from cocluster.data.formats.streamed import Streamed
from cocluster.data.formats.text.source import open_text
from cocluster.errors import InputError
from cocluster.limits import Limits

_NAMES = (r"\.mtx", r"(features|genes)\.tsv", r"barcodes\.tsv")
_ENTRY = {"row": pl.Int32, "column": pl.Int32, "value": pl.Float64}


def tenx_files(paths: Sequence[Path]) -> list[Path]:
    """Return the matrix, the features and the barcodes, if there is just one of each among some files."""
    found = [[path for path in paths if re.search(rf"{name}(\.gz)?$", path.name, re.I)] for name in _NAMES]
    return [path for (path,) in found] if all(len(some) == 1 for some in found) else []


def open_tenx(name: str, paths: Sequence[Path], limits: Limits) -> Opened:
    """Read the matrix, which stays sparse."""
    from scipy import sparse

    features, barcodes = (_fields(path, limits) for path in paths[1:])
    with open_text(paths[0], None, limits) as text:
        kind = text.readline(200).lower().split()
    try:
        # SciPy's reader ends the process on some streams.
        lines = pl.read_csv(paths[0], has_header=False, separator=" ", comment_prefix="%", schema=_ENTRY, glob=False)
        size, (rows, columns, values) = lines.row(0), (part.to_numpy() for part in lines[1:])
        if kind[2::2] != ["coordinate", "general"] or size[2] != len(values) or not np.isfinite(values).all():
            raise ValueError
        if size[:2] == (len(features), len(barcodes)):
            matrix = sparse.csr_array((values, (rows - 1, columns - 1)), size[:2])
    except (ValueError, TypeError, pl.exceptions.PolarsError):
        raise InputError(f"{paths[0].name} is damaged or cut short, or lists no general sparse matrix.") from None
    if size[:2] != (len(features), len(barcodes)):
        raise InputError(
            f"In {name}, the matrix is {size[0]:,} × {size[1]:,}, but there are {len(features):,} features and "
            f"{len(barcodes):,} barcodes."
        )

    ids, *others = zip(*features, strict=False)
    table = pl.DataFrame(dict(zip(("symbol", "feature type"), others, strict=False)))
    samples = [fields[0] for fields in barcodes]
    sums = partial(Streamed.of(matrix.T).sums, name, ids)
    cells = Matrix(name, sums, "gene", ids, samples, table, are_cells=True, aggregate="sum", attrs={"kind": "cells"})
    return Opened("10x Genomics", (), None, cells)


def _fields(path: Path, limits: Limits) -> list[list[str]]:
    with open_text(path, None, limits) as text:
        return [line.rstrip("\n").split("\t") for line in text if line.strip()]
