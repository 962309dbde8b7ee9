"""The stored form of a result: an uncompressed ``.npz`` whose entry ``document`` is JSON. docs/exports.md describes it.

Nothing is pickled, since results arrive in other people's bundles and must outlast the classes that made them.
"""

import dataclasses
import io
import json
from functools import lru_cache
from typing import Any
from zipfile import ZIP_STORED, BadZipFile

import numpy as np
import pandas as pd

from cocluster.analysis.members import Members
from cocluster.analysis.settings import Study
from cocluster.decompose.cp.model import CPModel
from cocluster.decompose.cp.noise import Scales, Standing
from cocluster.errors import InputError
from cocluster.options import Options

VERSION = 1
# These names and the classes' field names are stored. A new field needs a default.
_KINDS: dict[str, type] = {"cp": CPModel, "members": Members, "scales": Scales, "standing": Standing}
_KINDS |= {name: kind for study in Study.__subclasses__() for name, kind in study.stored.items()}
_NAMES = {kind: name for name, kind in _KINDS.items()}


def encode(result: Any) -> bytes:
    """Return a result's stored form. Equal results give equal bytes."""
    arrays: dict[str, Any] = {}
    document = json.dumps({"version": VERSION, "result": _plain(result, arrays)})
    np.savez(file := io.BytesIO(), allow_pickle=False, document=np.frombuffer(document.encode(), np.uint8), **arrays)
    return file.getvalue()


@lru_cache(32)
def decode(content: bytes) -> Any:
    """Return the result that `encode` stored."""
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content)) as arrays:
            if any(entry.compress_type != ZIP_STORED for entry in arrays.zip.infolist()):  # type: ignore[union-attr]
                raise BadZipFile
            document = json.loads(arrays["document"].tobytes())
            if document["version"] <= VERSION:
                return _built(document["result"], arrays)
    except (BadZipFile, AttributeError, EOFError, KeyError, MemoryError, RecursionError, TypeError, ValueError):
        pass
    raise InputError("A stored result cannot be read: it is damaged, or a newer cocluster saved it.")


def _plain(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "OTU":  # in an entry, each would be as long as the longest
        return {"texts": np.frompyfunc(str, 1, 1)(value.astype(object)).tolist()}
    if isinstance(value, np.ndarray):
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}
    if isinstance(value, pd.DataFrame):
        return {"table": {name: _plain(column.to_numpy(), arrays) for name, column in value.items()}}
    if isinstance(value, Options):
        return {_NAMES[type(value)]: _plain(dict(value), arrays)["mapping"]}
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.metadata.get("stored", True)]
        return {_NAMES[type(value)]: {name: _plain(getattr(value, name), arrays) for name in names}}
    if isinstance(value, dict):
        return {"mapping": {name: _plain(item, arrays) for name, item in value.items()}}
    if isinstance(value, tuple | list):
        return [_plain(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _built(plain: Any, arrays: Any) -> Any:
    if isinstance(plain, list):
        return tuple(_built(item, arrays) for item in plain)
    if not isinstance(plain, dict):
        return plain
    ((kind, content),) = plain.items()
    if kind == "array":
        return arrays[content]
    if kind == "texts":
        return np.array(content, object)
    fields = {name: _built(item, arrays) for name, item in content.items()}
    return fields if kind == "mapping" else pd.DataFrame(fields) if kind == "table" else _KINDS[kind](**fields)
