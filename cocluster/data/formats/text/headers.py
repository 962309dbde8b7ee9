"""Whether a table's first row names its columns or is already data."""

import re
from itertools import pairwise

import numpy as np

from cocluster.data.formats.numerals import MISSING
from cocluster.data.labels import KEY_NAME
from cocluster.errors import QuestionError

_NUMBER = re.compile(r"[+\-−]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?")
# So many values are in order by chance once in 360 times.
_MIN_SORTED = 6


def number_in(cell: str) -> float | None:
    """Return the number that a cell plainly holds."""
    return float(cell.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(cell) else None


def has_header(name: str, first: list[str], below: list[list[str]]) -> bool:
    """Tell a header from data. A header may hold numbers too (doses, ids); where that stays open, ask."""
    n_words = max((i + 1 for i, cell in enumerate(first) if is_word(cell)), default=0)
    rest = first[n_words:] if first[0] else first[max(n_words, 1) :]
    numbers = [number for cell in rest if (number := number_in(cell)) is not None]
    if not numbers or not below:
        return True
    columns = [[row[i] for row in below if i < len(row)] for i in range(len(first))]
    if not first[0] and not n_words:
        return _is_series(numbers) or (len(set(numbers)) == len(rest) and not has_fractions(columns[0]))
    is_whole = len(set(numbers)) == len(rest) and not has_fractions(rest)
    are_ids = is_whole and len(rest) > 2 and all(map(has_fractions, columns[n_words:])) and _are_mostly_fractions(below)
    if not n_words:
        return are_ids or (_is_series(numbers) and not _is_series([number_in(cell) or 0 for cell in below[0]]))
    words = list(zip(first[:n_words], columns, strict=False))
    if any(not any(map(is_word, column)) and is_word(word) for word, column in words):
        return True
    if n_words > 1 and any(word in column for word, column in words if word):
        raise QuestionError(f"{name} seems to have no header. Add a first row that names each column.", "header")
    is_named = any(KEY_NAME.search(word) and not re.search(r"\d", word) for word, _ in words)
    if is_named or are_ids or _is_series(numbers) or len(rest) == 1:
        return True
    if len(set(numbers)) < len(rest) or (not is_whole and not _is_sorted(numbers)):
        return False
    raise QuestionError(
        f"The first row of {name} ({', '.join(first[:5])[:80]}) could name the columns or hold values. "
        "Choose whether there is a header.",
        "header",
    )


def is_word(cell: str) -> bool:
    """Tell whether a cell is neither missing nor anything like a number."""
    return cell.lower() not in MISSING and number_in(re.sub(r"(?<=\d)[., '](?=\d{3})", "", cell)) is None


def has_fractions(cells: list[str]) -> bool:
    """Tell whether any cell is a number that is not whole."""
    return any((number_in(cell) or 0) % 1 for cell in cells)


def _are_mostly_fractions(rows: list[list[str]]) -> bool:
    """Tell whether a row of whole numbers would stand out from these."""
    return all(has_fractions(row) for row in rows)


def _is_sorted(numbers: list[float]) -> bool:
    """Tell whether numbers only rise or only fall."""
    return all(a < b for a, b in pairwise(numbers)) or all(a > b for a, b in pairwise(numbers))


def _is_series(numbers: list[float]) -> bool:
    """Tell whether numbers are in an order that measurements would hardly have: a long run, or equal steps."""
    if len(numbers) < 3 or not _is_sorted(numbers):
        return False
    steps = np.diff(numbers)
    return len(numbers) >= _MIN_SORTED or (numbers[0] in (0, 1) and bool(np.allclose(steps, steps[0])))
