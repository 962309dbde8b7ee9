"""The modes behind a matrix's samples: fields of their metadata, or parts of their names."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from cocluster.data.formats.table import TextColumn
from cocluster.data.labels import KEY_NAME
from cocluster.data.roles import count_combinations, volume
from cocluster.data.settings import NO_SPLIT
from cocluster.errors import QuestionError, listing

# The Connectivity Map's fields for what was given to which cells, among dozens on how the plate was handled.
_CMAP_FIELDS = ("pert_iname", "pert_idose", "pert_itime", "cell_id", "cell_iname")
_REPLICATE = re.compile(r"((bio|tech)\w*[ ._]?)?(rep|replicate|repeat)([ ._]?(id|no|num|number))?", re.IGNORECASE)
_PART_NAMES = {
    "time": r"\d[\d.,]* ?(s|min|h|hrs?|hours?|d|days?|wk|weeks?)|(t|day|week) ?\d+",
    "dose": r"\d[\d.,]* ?([pnuµμm]m|[nuµμm]g(/ml)?)",
    "replicate": r"(r|rep|replicate) ?\d+",
}
_SEPARATORS = "_:|/ -."
_MAX_CANDIDATES, _MAX_CROSSED = 14, 5
# Numbers that are labels recur about equally often; measurements do not.
MIN_EVENNESS = 0.95
_MIN_SPLIT_SHARE = 0.8


def crossed_fields(fields: Sequence[TextColumn], is_aggregated: bool) -> list[TextColumn]:
    """Return the two or more fields whose crossing tells the most samples apart and is over half full, or none.

    With `is_aggregated`, a field that numbers replicates is not taken, and a single grouping will do.
    """
    candidates = _candidates([f for f in fields if not (is_aggregated and is_replicate(f))])
    best: tuple[TextColumn, ...] = ()
    n_best = 0
    for size in range(2, _MAX_CROSSED + 1):
        for crossed in combinations(candidates, size):
            n_filled = count_combinations(crossed) if n_best <= volume(crossed) < 2 * len(crossed[0].codes) else 0
            is_better = (n_filled, size) > (n_best, len(best)) and 2 * n_filled > volume(crossed)
            if is_better and all(count_combinations(rest) < n_filled for rest in combinations(crossed, size - 1)):
                best, n_best = crossed, n_filled
    return list(best) or (candidates[:1] if is_aggregated else [])


def name_parts(headings: TextColumn, split: str | None) -> tuple[list[TextColumn], str]:
    """Split column names into the parts that vary, and return the separator. Unasked, the parts must cross."""
    names = headings.cells().to_list()
    if split == NO_SPLIT:
        return [], NO_SPLIT
    if split:
        if parts := _parts(names, split, 0):
            return parts, split
        raise QuestionError(f"{split!r} does not split these column names: {listing(names)}.", "split")
    for separator in _SEPARATORS if headings.n_distinct == len(names) else "":
        parts = _parts(names, separator, _MIN_SPLIT_SHARE)
        is_decimal = separator == "." and any(re.search(r"\d\.\d", name) for name in names)
        if len(parts) > 1 and volume(parts) < 2 * len(names) and not is_decimal:
            return parts, separator
    return [], NO_SPLIT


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


def _parts(names: list[str], separator: str, min_share: float) -> list[TextColumn]:
    """Split names into their usual number of parts. Spare separators stay in the first, and absent parts are blank."""
    counts = Counter(name.count(separator) for name in names if separator in name)
    if not counts or counts.most_common(1)[0][1] < min_share * len(names) - 1:
        return []
    n_cuts = counts.most_common(1)[0][0]
    pieces = [(name.rsplit(separator, n_cuts) + [""] * n_cuts)[: n_cuts + 1] for name in names]
    parts: dict[str, TextColumn] = {}
    for cells in zip(*pieces, strict=True):
        if len(set(cells)) > 1:
            known = (n for n, pattern in _PART_NAMES.items() if all(re.fullmatch(pattern, c, re.I) for c in cells if c))
            name = next((name for name in known if name not in parts), f"part {len(parts) + 1}")
            parts[name] = TextColumn.of_texts(name, list(cells))
    return list(parts.values())
