"""Lineages such as ``k__Bacteria; p__Firmicutes``, as an annotation for each rank and a name to draw."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import xarray as xr

from cocluster.tensor import TAXON_NAME, annotations_of

RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species")
_PREFIXES = {"d": 0, "sk": 0} | {rank[0]: n for n, rank in enumerate(RANKS)} | {f"D_{n}": n for n in range(len(RANKS))}
_PREFIXED = re.compile(r"(sk|[a-z]|D_\d+)__(.*)")
_LINEAGE = re.compile(r"(sk|[dk]|D_0)__")
_HEADING = re.compile(r"taxon|taxonomy|(consensus ?)?lineage", re.IGNORECASE)
_NO_NAME = re.compile(r"|NA|(un(assigned|classified|cultured|identified|known)|.*metagenome)([ _].*)?", re.IGNORECASE)
_GLANCE, _ID_SHOWN, _SHORT_ID = 200, 6, 9


def with_ranks(x: xr.DataArray) -> xr.DataArray:
    """Annotate the mode whose labels, or one of whose annotations, are lineages. Other tensors stay as they are.

    A rank that a lineage lacks reads "unclassified" and its lowest known name, so that a sum by rank loses nothing.
    """
    for mode, dim in enumerate(map(str, x.dims)):
        for name, values in ({dim: x[dim].values} | annotations_of(x, mode)).items():
            if values.dtype.kind in "OUT" and _are_lineages(name, values[:_GLANCE].tolist()):
                return _annotated(x, dim, name).assign_attrs(kind="taxa")
    return x


def _are_lineages(name: str, texts: Sequence[object]) -> bool:
    given = [text for text in texts if isinstance(text, str) and text]
    found = [text for text in given if _LINEAGE.match(text) or (_HEADING.fullmatch(name) and text.count(";") > 1)]
    return 2 * len(found) > len(given)


def _annotated(x: xr.DataArray, dim: str, source: str) -> xr.DataArray:
    texts = [text if isinstance(text, str) else "" for text in x[source].values.tolist()]
    parsed = {text: _names(text) for text in texts}
    depth = max((n + 1 for names in parsed.values() for n, name in enumerate(names) if name), default=1)
    lineages = [parsed[text] for text in texts]
    columns = {rank: _at_rank(lineages, n) for n, rank in enumerate(RANKS[:depth])}
    lowest = [next(filter(None, reversed(names)), "unclassified") for names in lineages]
    ids = [str(n + 1) for n in range(len(texts))] if source == dim else [*map(str, x[dim].values)]
    columns |= {TAXON_NAME: _told_apart(lowest, ids), "lineage": texts}
    # A table's own column of that name, such as a genus, stays as it is.
    x = x if source == dim else x.drop_vars(source)
    return x.assign_coords(
        {name: (dim, np.array(texts, object)) for name, texts in columns.items() if name not in x.coords}
    )


def _names(lineage: str) -> tuple[str, ...]:
    """Return the name at each rank, or the empty text.

    >>> _names("k__Bacteria; p__; g__Alistipes; s__onderdonkii")
    ('Bacteria', '', '', '', '', 'Alistipes', 'Alistipes onderdonkii')
    """
    names = [""] * len(RANKS)
    for place, part in enumerate(re.split(r"\s*[;|]\s*", lineage.strip())):
        prefixed = _PREFIXED.fullmatch(part)
        rank, name = (_PREFIXES.get(prefixed[1], len(RANKS)), prefixed[2]) if prefixed else (place, part.strip("_"))
        if rank < len(RANKS) and not _NO_NAME.fullmatch(name):
            names[rank] = name
    genus, species = names[-2], names[-1].replace("_", " ")
    return *names[:-1], f"{genus} {species}".strip() if species[:1].islower() else species


def _at_rank(lineages: Sequence[tuple[str, ...]], rank: int) -> list[str]:
    """Name each lineage at a rank. Namesakes, such as Clostridium in three families, also get their parent's name."""
    pairs = [(names[rank], next(filter(None, reversed(names[:rank])), "")) for names in lineages]
    parents = defaultdict(set)
    for name, parent in pairs:
        parents[name].add(parent)
    return [
        f"unclassified {parent}".strip() if not name else f"{name} ({parent})" if len(parents[name]) > 1 else name
        for name, parent in pairs
    ]


def _told_apart(names: Sequence[str], ids: Sequence[str]) -> list[str]:
    """Follow a name that several features share by the start of each one's id, or by its number if that is no help.

    >>> _told_apart(["A", "A", "B"], ["ac5402de1d", "2a2947125c", "0cc2420a6a"])
    ['A ac5402', 'A 2a2947', 'B']
    """
    shared = Counter(names)
    tags = [label if len(label) <= _SHORT_ID else label[:_ID_SHOWN] for label in ids]
    alike = Counter(zip(names, tags, strict=True))
    return [
        name if shared[name] == 1 else f"{name} {tag if alike[name, tag] == 1 else f'#{n + 1}'}"
        for n, (name, tag) in enumerate(zip(names, tags, strict=True))
    ]
