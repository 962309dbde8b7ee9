"""BIOM tables, of version 1 (JSON) and 2 (HDF5), and the QIIME 2 artifacts that hold a table or a taxonomy."""

import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import polars as pl
from scipy import sparse

from cocluster.data.formats.arrays import as_text
from cocluster.data.formats.hdf5 import data_sets, n_bytes, self_contained
from cocluster.data.formats.matrix import Matrix
from cocluster.data.formats.opened import Opened
from cocluster.data.formats.streamed import Streamed
from cocluster.data.formats.table import Table, TextColumn
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits

_JSON_GROWTH = 20
"""Parsed into lists of numbers, JSON takes about this many times its size."""


def open_biom(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Read a table as features × samples."""
    return Opened("BIOM", (), None, _version_2(path, limits) if h5py.is_hdf5(path) else _version_1(path, limits))


def open_qza(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Read a feature table, or a taxonomy as a table of text."""
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.partition("/")[2]: member for member in archive.infolist()}
        member = members.get("data/feature-table.biom") or members.get("data/taxonomy.tsv")
        if member is None:
            with archive.open(members["metadata.yaml"]) as stream:
                kind = re.findall(r"^type: *(.{1,80})", stream.read(1000).decode(), re.MULTILINE)[0]
            raise InputError(f"{path.name} is a QIIME 2 {kind}. Choose a FeatureTable, or its FeatureData[Taxonomy].")
        limits.check_unpacked(path.name, member.file_size)
        if member.filename.endswith(".tsv"):
            return Opened("QIIME 2 taxonomy", (), None, _taxonomy(path.name, archive.read(member)))
        # HDF5 jumps about in its file, which a compressed member can do only by starting again.
        with tempfile.TemporaryDirectory() as folder, archive.open(member) as packed:
            with (table := Path(folder) / path.name).open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
            return Opened("QIIME 2 table", (), None, open_biom(table, options, limits).content)


def _taxonomy(name: str, text: bytes) -> Table:
    frame = pl.read_csv(text, separator="\t", infer_schema=False, comment_prefix="#")
    return Table(name, tuple(TextColumn.of_texts(column.name, column) for column in frame), len(frame))


def _version_1(path: Path, limits: Limits) -> Matrix:
    limits.check_unpacked(path.name, _JSON_GROWTH * path.stat().st_size)
    content = path.read_bytes()
    if content.startswith(b"#"):
        raise InputError(f"{path.name} is a BIOM table that was converted to text. Give it the ending .tsv.")
    file = json.loads(content)
    rows, columns, data = file["rows"], file["columns"], np.array(file["data"], float)
    if file["matrix_type"].lower() != "dense":
        data = data.reshape(-1, 3)
        values = sparse.coo_array((data[:, 2], (data[:, 1].astype(int), data[:, 0].astype(int))), file["shape"][::-1])
    else:
        values = sparse.coo_array(data.T)
    ids = [[str(entry["id"]) for entry in entries] for entries in (rows, columns)]
    return _matrix(path.name, values, ids, [_fields([e.get("metadata") for e in axis]) for axis in (rows, columns)])


def _version_2(path: Path, limits: Limits) -> Matrix:
    with self_contained(path) as file:
        limits.check_unpacked(path.name, sum(map(n_bytes, data_sets(file).values())))
        axes = file["observation"], file["sample"]
        ids = [as_text(axis["ids"][()]) for axis in axes]
        parts = tuple(file["sample/matrix"][key][()] for key in ("data", "indices", "indptr"))
        values = sparse.csr_array(parts, (len(ids[1]), len(ids[0])))
        return _matrix(path.name, values, ids, [_stored_fields(axis.get("metadata", {})) for axis in axes])


def _matrix(name: str, values: Any, ids: Sequence[list[str]], fields: Sequence[Mapping[str, list[str]]]) -> Matrix:
    features, samples = ids
    if not features or not samples:
        raise InputError(f"{name} has no features, or no samples.")
    sizes = [{len(own), *map(len, described.values())} for own, described in zip(ids, fields, strict=True)]
    if sizes != [{n} for n in values.shape[::-1]]:
        raise ValueError("The ids and the metadata do not fit the matrix.")
    tables = [pl.DataFrame(dict(described)) if described else None for described in fields]
    sums = partial(Streamed.of(values).sums, name, features)
    return Matrix(name, sums, "feature", features, samples, tables[0], tables[1], attrs={"kind": "taxa"})


def _stored_fields(metadata: Any) -> dict[str, list[str]]:
    if isinstance(metadata, h5py.Dataset):  # BIOM 2.0 holds the records of version 1, as one text
        return _fields(json.loads(metadata[0]))
    return {
        key.replace("@@SLASH@@", "/"): [
            "; ".join(filter(None, as_text(row))) for row in data[()].reshape(len(data), -1)
        ]
        for key, data in metadata.items()
    }


def _fields(records: Sequence[Mapping[str, Any] | None]) -> dict[str, list[str]]:
    """Turn a record for each id into columns. A list, such as a lineage, is joined by semicolons."""

    def text(entry: Any) -> str:
        return "; ".join(map(text, entry)) if isinstance(entry, list) else "" if entry is None else str(entry).strip()

    keys = dict.fromkeys(key for record in records for key in record or ())
    return {key: [text((record or {}).get(key)) for record in records] for key in keys}
