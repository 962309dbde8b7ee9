"""The order of labels, and what is worth pointing out about them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from cocluster.errors import listing

# A hyphen is a minus sign only where it cannot join two words: "IL-2" comes before "IL-10".
_NUMBER = re.compile(r"((?:(?<![^\s_=(])-)?(?:\d+(?:[.,]\d+)?|(?<!\w)\.\d+)(?:e[+-]?\d{1,3}(?!\w))?)")
_PREFIXES = {"f": 1e-15, "p": 1e-12, "n": 1e-9, "u": 1e-6, "μ": 1e-6, "m": 1e-3, "": 1.0}
_SECONDS = {"s sec": 1, "min mins": 60, "h hr hrs hour hours": 3600, "d day days": 86400, "wk week weeks": 604800}
_UNIT_FAMILIES: list[dict[str, float]] = [
    {name: size for names, size in _SECONDS.items() for name in names.split()},
    *({prefix + unit: size for prefix, size in _PREFIXES.items()} for unit in ("m", "g", "g/ml")),
]
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d\d?[- ]{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d([ t][\d:]+)?|\d\d?[/.]\d\d?[/.]\d{{4}}|\d\d?/\d\d?/\d\d"
)
_FINAL_ZERO = re.compile(r"\.0*$")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(,\d{3})+(?![\d,])")
_WEEKDAYS = {day[:3]: day for day in ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")}
_DAYS = ("%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d")
_DATE_FORMS = (
    *(f"{day} {year}" for day in _DAYS for year in ("%Y", "%y", "%Y %H:%M", "%Y %H:%M:%S")),
    *("%b", "%B", "%b %Y", "%B %Y", "%b %y", "%Y %b", "%d %b", "%b %d"),
)
_UNITS = "h|hrs?|hours?|d|days?|wk?|weeks?|months?|years?|min|visit|cycle"
_TIME = re.compile(rf"({_UNITS})[ _]?-?[\d.]+|-?[\d.]+[ _]?({_UNITS})", re.IGNORECASE)
_STAGE = re.compile(
    r"(base ?line|screening|pre|post|before|during|after|follow.?up|low|medium|mid|high)(?![a-z])", re.I
)
_MAX_DATES = 20_000
_MAX_SERIES = 500

# Names of columns that index rows even when they hold numbers.
KEY_NAME = re.compile(
    r"(?:^|[\W_])(?:id|entrez\w*|gene|probe|protein|feature|name|sample|subject|patient|donor|mouse|animal|site|well"
    r"|time(?:point)?|hours?|days?|weeks?|months?|years?|dose|conc(?:entration)?|wavelength|rep(?:licate)?)(?:$|[\W_])"
    r"|^(?:gene|sample|probe|subject|patient)id$",
    re.IGNORECASE,
)


def natural_order(labels: Sequence[str]) -> list[int]:
    """Return the positions that sort labels as a person would: numbers by size, doses and times across units.

    >>> labels = ["10 uM", "500 nM", "3.33 uM"]
    >>> [labels[i] for i in natural_order(labels)]
    ['500 nM', '3.33 uM', '10 uM']
    """
    if times := in_calendar(labels):
        return sorted(range(len(labels)), key=times[0].__getitem__)
    keys = [_pieces(label) for label in _ungrouped(labels)]
    units = {str(key[2]) for key in keys if _is_quantity(key)} - {""}
    family = next((family for family in _UNIT_FAMILIES if units <= family.keys()), None)
    if units and family:
        keys = [("", float(k[1]) * family.get(str(k[2]), 0), "") if _is_quantity(k) else k for k in keys]
    return sorted(range(len(labels)), key=lambda i: (keys[i], labels[i]))


def in_calendar(labels: Sequence[str]) -> list[list[datetime]]:
    """Return the times that labels stand for, if all are dates, months or weekdays: a list for each way to read them.

    >>> [[time.day for time in times] for times in in_calendar(["1/2/2025", "3/4/2025"])]
    [[1, 3], [2, 4]]
    """
    if len(labels) > _MAX_DATES or (len(labels) > 1 and not in_calendar(labels[:1])):
        return []
    with suppress(ValueError):  # where the clocks go back, only the offset tells which hour comes first
        instants = [datetime.fromisoformat(label) for label in labels]
        if all(instant.tzinfo for instant in instants):
            return [instants]
    words = [re.sub(r"[-/., ]+", " ", label.lower()).strip() for label in labels]
    if all(word[:3] in _WEEKDAYS and _WEEKDAYS[word[:3]].startswith(word) for word in words):
        return [[datetime(2024, 1, 1 + [*_WEEKDAYS].index(word[:3])) for word in words]]
    words, readings = [re.sub(r"\bsept\b", "sep", word) for word in words], []
    for form in _DATE_FORMS:
        with suppress(ValueError):  # a leap year stands in where there is none
            year = "" if "%y" in form.lower() else " 2024"
            readings.append([datetime.strptime(word + year, form + " %Y" * bool(year)) for word in words])
    return readings


def are_stages(labels: Sequence[str]) -> bool:
    """Tell whether labels are steps of a study that no sorting could order, and that are in a possible order.

    >>> are_stages(["baseline", "week 2", "week 12", "end"]), are_stages(["week 12", "baseline", "week 2"])
    (True, False)
    """
    timed = [label for label in labels if _TIME.fullmatch(label)]
    is_mixed = 0 < len(timed) < len(labels) or (
        not timed and 2 * sum(map(bool, map(_STAGE.match, labels))) > len(labels)
    )
    return is_mixed and (natural_order(timed) == list(range(len(timed))) or len({_pieces(t)[0] for t in timed}) > 1)


def listed_order(labels: Sequence[str]) -> list[int]:
    """Return the positions in the order given, unless the labels are a series such as doses or days, which is sorted.

    >>> listed_order(["Jan", "Feb"]), listed_order(["day 10", "day 2"])
    ([0, 1], [1, 0])
    """
    keys = [_pieces(label) for label in labels] if len(labels) <= _MAX_SERIES else []
    numbered = [key for key in keys if len(key) == 3]
    is_series = len(numbered) >= max(2, len(labels) - 1) and len({key[0] for key in numbered}) == 1
    return natural_order(labels) if is_series else list(range(len(labels)))


def numbered_apart(labels: Sequence[str]) -> list[str]:
    """Make labels unique by numbering their repeats.

    >>> numbered_apart(["a", "a", "a (2)"])
    ['a', 'a (3)', 'a (2)']
    """
    taken, counts, unique = set(labels), dict.fromkeys(labels, 0), []
    for label in labels:
        counts[label] += 1
        while counts[label] > 1 and f"{label} ({counts[label]})" in taken:
            counts[label] += 1
        unique.append(label if counts[label] == 1 else f"{label} ({counts[label]})")
    return unique


def label_notes(name: str, labels: Sequence[str]) -> list[str]:
    """Point out labels that a spreadsheet turned into dates, and labels that may be one label spelled twice."""
    notes = []
    dates = [label for label in labels if _DATE.fullmatch(label.lower())]
    if 0 < len(dates) < len(labels):
        notes.append(f"In {name!r}, a spreadsheet may have turned names into dates: {listing(dates)}.")
    alike = [labels[i] for group in look_alikes(labels) for i in group]
    if alike:
        notes.append(f"In {name!r}, these labels look alike but are kept apart: {listing(alike)}.")
    return notes


def look_alikes(labels: Sequence[str]) -> list[list[int]]:
    """Group the positions of labels that differ only in case, spacing, typography or a final "." or ".0"."""
    spellings = defaultdict(list)
    for position, label in enumerate(labels):
        spellings["".join(_FINAL_ZERO.sub("", _folded(label)).split())].append(position)
    return [group for group in spellings.values() if len(group) > 1]


def _ungrouped(labels: Sequence[str]) -> Sequence[str]:
    """Drop commas that set off thousands, as in "1,000 nM", unless some other comma must be a decimal mark."""
    plain = [
        _THOUSANDS.sub(lambda match: match[0].replace(",", ""), label) if "," in label else label for label in labels
    ]
    return labels if any("," in label and re.search(r"\d,\d", label) for label in plain) else plain


def _folded(label: str) -> str:
    """Drop differences of case and typography."""
    return unicodedata.normalize("NFKC", label).casefold().replace("−", "-")


def _pieces(label: str) -> tuple[str | float, ...]:
    """Split a label into text, number, text and so on."""
    pieces = _NUMBER.split(_folded(label))
    return tuple(float(piece.replace(",", ".")) if i % 2 else piece.strip() for i, piece in enumerate(pieces))


def _is_quantity(pieces: tuple[str | float, ...]) -> bool:
    """Tell whether a label is a number, with or without a unit."""
    return len(pieces) == 3 and pieces[0] == ""
