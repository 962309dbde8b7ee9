"""The modes behind a matrix's samples: fields of their metadata, or parts of their names."""

import re
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from cocluster.data.build.fields import name_parts
from cocluster.data.formats.table import (
    TextColumn,
    count_combinations,
    volume,
)
from cocluster.data.labels import KEY_NAME
from cocluster.data.settings import NO_SPLIT
from cocluster.errors import QuestionError, listing

# The Connectivity Map's fields for what was given to which cells, among dozens on how the plate was handled.
_CMAP_FIELDS = ("pert_iname", "pert_idose", "pert_itime", "cell_id", "cell_iname")
_REPLICATE = re.compile(r"((bio|tech)\w*[ ._]?)?(rep|replicate|repeat)([ ._]?(id|no|num|number))?", re.IGNORECASE)
_CELL_KINDS = (
    re.compile(r"cell.?type|annotation|labels?$", re.IGNORECASE),
    re.compile(r"donor|patient|subject|individual|sample|mouse", re.IGNORECASE),
)
_N_SAMPLED_CELLS, _MAX_GROUPS, _MAX_CLUSTERS = 200_000, 5000, 200
_SEPARATORS = "_:|/ -."
_MAX_CANDIDATES, _MAX_CROSSED = 14, 5
# Numbers that are labels recur about equally often; measurements do not.
MIN_EVENNESS = 0.95
_MIN_SPLIT_SHARE = 0.8


def crossed_fields(
    fields: Sequence[TextColumn], is_aggregated: bool, required: Collection[str] = ()
) -> list[TextColumn]:
    """Return the two or more fields whose crossing tells the most samples apart and is over half full, or none.

    With `is_aggregated`, a field that numbers replicates is not taken, and a single grouping will do. The fields
    that are `required` are among them in any case.
    """
    candidates = _candidates([f for f in fields if not (is_aggregated and is_replicate(f))])
    needed = [field for field in fields if field.name in required]
    candidates = [field for field in candidates if field not in needed] + needed
    best: tuple[TextColumn, ...] = ()
    n_best = 0
    for size in range(2, _MAX_CROSSED + 1):
        for crossed in (some for some in combinations(candidates, size) if set(needed) <= set(some)):
            n_filled = count_combinations(crossed) if n_best <= volume(crossed) < 2 * len(crossed[0].codes) else 0
            is_better = (n_filled, size) > (n_best, len(best)) and 2 * n_filled > volume(crossed)
            # Wide bins fill a grid easily, so a third field beside them must do more.
            is_better &= not needed or size == 2 or 3 * n_filled > 2 * volume(crossed)
            if is_better and all(count_combinations(rest) < n_filled for rest in combinations(crossed, size - 1)):
                best, n_best = crossed, n_filled
    return list(best) or needed or (candidates[:1] if is_aggregated else [])


def guess_split(headings: TextColumn, split: str | None) -> str:
    """Return the separator that splits column names into parts that vary. Unasked, the parts must cross."""
    names = headings.cells().to_list()
    if split:
        if split == NO_SPLIT or name_parts(names, split, 0):
            return split
        raise QuestionError(f"{split!r} does not split these column names: {listing(names)}.", "split")
    for separator in _SEPARATORS if headings.n_distinct == len(names) else "":
        parts = name_parts(names, separator, _MIN_SPLIT_SHARE)
        is_decimal = separator == "." and any(re.search(r"\d\.\d", name) for name in names)
        if len(parts) > 1 and volume(parts) < 2 * len(names) and not is_decimal:
            return separator
    return NO_SPLIT


def is_replicate(field: TextColumn) -> bool:
    """Tell whether a field's name says that it numbers replicates."""
    return _REPLICATE.fullmatch(field.name) is not None


def _candidates(fields: Sequence[TextColumn]) -> list[TextColumn]:
    """Return the fields that could be modes. Of those that group the samples alike, the first stands for all."""
    varying = [field for field in fields if 1 < field.n_distinct < len(field.codes)]
    standard = [field for name in _CMAP_FIELDS for field in varying if field.name == name]
    candidates: list[TextColumn] = []
    for field in standard if len(standard) > 1 else varying:
        is_measured = field.is_numeric and field.evenness < MIN_EVENNESS and not KEY_NAME.search(field.name)
        is_twin = any(c.n_distinct == field.n_distinct and field.per_label(c) is not None for c in candidates)
        if not is_measured and not is_twin and 3 * field.n_distinct <= 2 * len(field.codes):
            candidates.append(field)
    return candidates[:_MAX_CANDIDATES]


def cell_fields(fields: Sequence[TextColumn]) -> list[TextColumn]:
    """Return the two groupings of single cells that cross best, such as cell type and donor, or else the only one.

    What one of them determines, such as the donor's condition, crosses less, and so becomes an annotation.
    """
    # An even sample of the cells shows how fields cross as well as all do.
    rows = np.arange(0, len(fields[0].codes), 1 + len(fields[0].codes) // _N_SAMPLED_CELLS) if fields else np.arange(0)
    groupings = {field.take(rows): field for field in fields if field.n_distinct <= _MAX_GROUPS}
    candidates = _candidates(
        [field for field in groupings if not field.is_numeric or field.n_distinct <= _MAX_CLUSTERS]
    )

    def rank(pair: tuple[TextColumn, ...]) -> tuple[bool, int, int]:
        n_filled = count_combinations(pair)
        is_crossed = 2 * n_filled > volume(pair) and n_filled > max(field.n_distinct for field in pair)
        return is_crossed, sum(any(kind.search(f.name) for f in pair) for kind in _CELL_KINDS), n_filled

    best = max(combinations(candidates, 2), key=rank, default=())
    return [groupings[field] for field in (best if best and rank(best)[0] else candidates[:1])]
