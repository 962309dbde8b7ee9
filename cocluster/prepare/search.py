"""Finding labels by what a person types or pastes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from cocluster.tensor import annotations_of, labels_of

_QUOTED = r""""([^"\n]*)"|'([^'\n]*)'|“([^”\n]*)”|‘([^’\n]*)’"""
# A quote counts only around a whole term, since 5'-AMP is a name.
_TERM = re.compile(rf"(?:{_QUOTED})(?=[\s,;]|$)|([^\s,;][^,;\t\r\n]*)")
_BRACKETED = re.compile(r"\[([^\[\]]*)\]|\{([^{}]*)\}|c?\(((?:[^()]|\([^()]*\))*)\)")
# Several probes may measure one gene, so a gene's names identify labels even where they repeat.
_GENE_NAME = re.compile(r"symbol|entrez|ensembl|uniprot|refseq|hgnc|(^|[\W_])gene[\W_]?(id|name)s?$|^gene$", re.I)
_OTHER_NAME = re.compile(r"(?i:(^|[\W_])(id|identifier|name|accession|alias|barcode)s?$)|[a-z]I[Dd]$")
_MIN_DISTINCT_SHARE = 2 / 3


def terms(text: str) -> list[str]:
    """Split a list at commas, semicolons, tabs and line ends. A term in quotes may hold these.

    >>> terms("['PLK1', 'a, b']"), terms("10 um; (none)")
    (['PLK1', 'a, b'], ['10 um', '(none)'])
    """
    text = text.strip()
    if re.search(rf"[,;\t\r\n]|{_QUOTED}", text):  # else the brackets may be a label's own
        text = _unbracketed(text)
    found = ("".join(groups).strip() for groups in _TERM.findall(text))
    return list(dict.fromkeys(filter(None, found)))


@dataclass(frozen=True)
class Match:
    """A term, the label that it found, and the `text` that it matched in `field`: "label" or an annotation."""

    term: str
    mode: int
    index: int
    field: str
    text: str


@dataclass(frozen=True)
class Matches:
    """What each term found, in the order asked, and the terms that found nothing.

    With `is_loose`, the one term names no label, and was found within labels or annotations.
    """

    found: tuple[Match, ...]
    unknown: tuple[str, ...] = ()
    is_loose: bool = False

    @property
    def hits(self) -> tuple[tuple[int, int], ...]:
        """The mode and index of each label found."""
        return tuple(dict.fromkeys((match.mode, match.index) for match in self.found))


class LabelIndex:
    """The labels and annotations of a tensor's modes, or of some of them."""

    def __init__(self, x: xr.DataArray, modes: Sequence[int] | None = None) -> None:
        self._modes = [_Mode(x, mode) for mode in (range(x.ndim) if modes is None else modes)]

    def find(self, query: str) -> Matches:
        """Look up a typed list. A single term that names no label is sought within labels and annotations."""
        asked = terms(query)
        if len(asked) == 1 and not self._named(asked[0]):
            within = [match for mode in self._modes for match in mode.containing(asked[0])]
            whole = [match for match in within if match.text.casefold() == match.term.casefold()]
            if within:
                return Matches(tuple(whole or within), is_loose=True)
        return self.look_up(asked)

    def look_up(self, names: Sequence[str]) -> Matches:
        """Match whole labels and identifiers. A name that is neither may be several, with spaces between them."""
        found: dict[str, list[Match]] = {}
        for name in names:
            whole = self._named(name)
            words = {} if whole else {word: self._named(word) for word in name.split()}
            found |= words if any(words.values()) else {name: whole}
        unknown = tuple(name for name, matches in found.items() if not matches)
        return Matches(tuple(match for matches in found.values() for match in matches), unknown)

    def _named(self, term: str) -> list[Match]:
        for spelling in (term, _unbracketed(term)):
            if found := [match for mode in self._modes for match in mode.named(spelling)]:
                return found
        return []


class _Mode:
    """The texts that belong to each label of one mode."""

    def __init__(self, x: xr.DataArray, mode: int) -> None:
        self._mode, self._labels, self._annotations = mode, labels_of(x, mode).tolist(), annotations_of(x, mode)

    def named(self, term: str) -> list[Match]:
        """Return the label as written or, failing that, in any case or, failing that, those with this identifier."""
        places = self._names.get(term.casefold(), [])
        labels = [(field, n) for field, n in places if field == 0]
        best = [(field, n) for field, n in labels if self._labels[n] == term] or labels or places
        return _once([Match(term, self._mode, n, self._fields[f][0], self._fields[f][1][n]) for f, n in best])

    def containing(self, term: str) -> list[Match]:
        """Return the labels that have the term anywhere in their texts."""
        folded = term.casefold()
        return _once(
            [
                Match(term, self._mode, n, field, text)
                for field, texts in self._fields
                for n, text in enumerate(texts)
                if folded in text.casefold()
            ]
        )

    @cached_property
    def _fields(self) -> list[tuple[str, list[str]]]:
        """The name and texts of the labels, then of each annotation that is text or an identifier."""
        fields = [("label", self._labels)]
        for name, values in self._annotations.items():
            texts = _texts(values)
            if values.dtype.kind in "OUT" or _identifies(name, texts):
                fields.append((name, texts))
        return fields

    @cached_property
    def _names(self) -> dict[str, list[tuple[int, int]]]:
        """The field and index of each label and identifier, by its text without case."""
        places = defaultdict(list)
        for field, (name, texts) in enumerate(self._fields):
            for index, text in enumerate(texts if field == 0 or _identifies(name, texts) else ()):
                if text or field == 0:
                    places[text.casefold()].append((field, index))
        return places


def _once(matches: list[Match]) -> list[Match]:
    """Keep the first match of each label."""
    first: dict[int, Match] = {}
    for match in matches:
        first.setdefault(match.index, match)
    return list(first.values())


def _identifies(name: str, texts: list[str]) -> bool:
    """Tell an annotation that names labels, such as a symbol, from one that describes them, such as a plate's id."""
    if _GENE_NAME.search(name):
        return True
    filled = list(filter(None, texts))
    return bool(_OTHER_NAME.search(name)) and len(set(filled)) > _MIN_DISTINCT_SHARE * len(filled)


def _texts(values: NDArray[Any]) -> list[str]:
    """Write an annotation as it is typed. Whole numbers are stored as floats if some are missing."""
    texts = pd.Series(values).astype("string").fillna("")
    return (texts.str.removesuffix(".0") if values.dtype.kind == "f" else texts).tolist()


def _unbracketed(text: str) -> str:
    match = _BRACKETED.fullmatch(text)
    return "".join(match.groups("")).strip() if match else text
