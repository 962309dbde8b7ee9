"""Gene sets, from a GMT file."""

import re
from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from cocluster.data.formats.text.source import open_text
from cocluster.errors import InputError, QuestionError
from cocluster.limits import Limits

GeneSets: TypeAlias = Mapping[str, Collection[str]]
"""The members of each set, by its name."""

_FORMAT = "Each line of a GMT file is a set's name, a description and its members, separated by tabs."
# Enrichr writes a weight after each member, as in "TP53,1.0".
_WEIGHT = re.compile(r",[01]\.\d+(?=\"?\s*(?:\t|$))")
_PADDING = ' "\n\xa0\ufeff'


def read_gmt(path: str | PathLike[str]) -> GeneSets:
    """Read a plain or gzipped GMT file: a set a line, as its name, a description and its members.

    A title, sets without members, and lines that start with ``#``, are passed over.
    """
    file = Path(path)
    sets: dict[str, tuple[str, ...]] = {}
    try:
        with open_text(file, None, Limits()) as text:
            for number, line in enumerate(text, start=1):
                _add(sets, line, number)
    except QuestionError:
        raise InputError(f"The gene sets are not readable text. Save them as UTF-8. {_FORMAT}") from None
    except OSError as error:
        raise InputError(f"{file.name} cannot be opened: {error.strerror}.") from None
    if not sets:
        raise InputError(f"No line of this file holds a gene set. {_FORMAT}")
    return sets


def _add(sets: dict[str, tuple[str, ...]], line: str, number: int) -> None:
    """Add the set on one line, if it holds one."""
    name, *fields = (field.strip(_PADDING) for field in _WEIGHT.sub("", line).split("\t"))
    members = tuple(dict.fromkeys(filter(None, fields[1:])))
    if sets and not any(fields) and not name.startswith("#") and len(re.split("[ ,;]+", name)) > 2:
        raise InputError(f"Line {number} has no tabs between its words: {name[:60]!r}. {_FORMAT}")
    if not members or name.startswith("#"):
        return
    if not name:
        raise InputError(f"The gene set on line {number} has no name in its first column. {_FORMAT}")
    if set(sets.setdefault(name, members)) != set(members):
        raise InputError(f"Line {number} gives other members to the gene set {name[:80]!r}. Rename one of the two.")
