"""Headers of several rows: columns of two or more levels as pandas writes them, or below the names of their groups."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import prod

from cocluster.data.formats.text.headers import has_fractions, is_word, number_in
from cocluster.data.labels import KEY_NAME, numbered_apart
from cocluster.errors import QuestionError

_MAX_LEVELS = 6


@dataclass(frozen=True)
class Levels:
    """The headings of the columns of labels, each level's cell for every column of values, and the lines they take."""

    labels: Sequence[str]
    cells: dict[str, list[str]]
    n_lines: int

    @property
    def headings(self) -> list[str]:
        """A heading for every column."""
        return [*self.labels, *(" ".join(cells).strip() for cells in zip(*self.cells.values(), strict=True))]


def find_levels(name: str, rows: list[list[str]], n_levels: int | None) -> Levels | None:
    """Return the levels of the header with which rows of equal length start, if it has several."""
    last = rows[-min(len(rows) // 2, 3) :]
    n_labels = next((n for n in range(1, len(rows[0])) if not all(is_word(row[n]) for row in last)), 1)
    levels = [_spread(rows[0][n_labels:])]
    while len(levels) < min(n_levels or _MAX_LEVELS, len(rows) - 2):
        row, *below = rows[len(levels) :]
        if not (n_levels or _is_level(name, levels, row, below, n_labels)):
            break
        levels.append(row[n_labels:] if all(row[n_labels:]) else _spread(row[n_labels:]))
    if len(levels) < 2:
        return None
    corner, following = [row[:n_labels] for row in rows[: len(levels)]], rows[len(levels)]
    # pandas names each level in the first column, and then gives the names of the rows a line of their own.
    has_own_line, names = not any(following[n_labels:]), [max(cells, key=bool) for cells in corner]
    are_named = has_own_line or (all(names) and len(set(names)) == len(names))
    labels = [""] * n_labels if are_named else [max(cells[::-1], key=bool) for cells in zip(*corner, strict=True)]
    names = numbered_apart([own if own and are_named else f"part {n}" for n, own in enumerate(names, start=1)])
    cells = dict(zip(names, levels, strict=True))
    return Levels(following[:n_labels] if has_own_line else labels, cells, len(levels) + has_own_line)


def _spread(cells: list[str]) -> list[str]:
    """Repeat the name of each group over the blanks that follow it."""
    groups: Iterable[str] = accumulate(cells, lambda group, cell: cell or group)
    return list(groups)


def _is_level(name: str, levels: list[list[str]], row: list[str], below: list[list[str]], n_labels: int) -> bool:
    """Tell whether a row tells apart columns whose names repeat, and stands out from the values below it."""
    cells, values = _spread(row[n_labels:]), [cell for other in below[-3:] for cell in other[n_labels:] if cell]
    n_before, n_with = (len(set(zip(*some, strict=True))) for some in (levels, [*levels, cells]))
    are_values = 2 * sum(not is_word(cell) for cell in values) > len(values)
    if not (levels[0][0] and cells[0] and are_values) or n_before in (1, n_with):
        return False
    if all(is_word(cell) and not cell.startswith(("<", ">")) for cell in cells) or not any(below[0][n_labels:]):
        return True
    if not all(row[n_labels:]) or len(set(cells)) == len(cells):
        return False
    if not row[0] or (KEY_NAME.search(row[0]) and not re.search(r"\d", row[0]) and not _is_like(row[0], below)):
        return True
    if prod(len(set(level)) for level in (*levels, cells)) != n_with or n_with < len(cells):
        return False
    if has_fractions(values) and not has_fractions(cells) and all(map(has_fractions, below)):
        return True
    if _is_like(row[0], below) or number_in(row[0]) is not None:
        return False
    raise QuestionError(
        f"In {name}, the row that starts {', '.join(row[:5])[:80]} could be part of the header or hold values. "
        "Give the number of header rows.",
        "header_rows",
    )


def _is_like(label: str, below: list[list[str]]) -> bool:
    """Tell whether a label starts as those below it do."""
    return all(row[0][:1] == label[:1] for row in below[:3])
