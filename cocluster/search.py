"""Finding labels by what a person types or pastes."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from cocluster.tensor import annotations_of, labels_of

_MAX_PARTIAL_TERMS = 5


@dataclass(frozen=True)
class Matches:
    """The (mode, index) of each label found, in the order asked, and the terms that found nothing."""

    hits: tuple[tuple[int, int], ...]
    unknown: tuple[str, ...]


class LabelIndex:
    """A tensor's labels and text annotations, in any case."""

    def __init__(self, x: xr.DataArray) -> None:
        parts = [
            pd.DataFrame({"mode": mode, "index": np.arange(n), "text": pd.Series(values, dtype="str").str.casefold()})
            for mode, n in enumerate(x.shape)
            for values in (labels_of(x, mode), *annotations_of(x, mode).values())
            if values.dtype.kind in "OUT"
        ]
        self._table = pd.concat(parts).dropna().set_index("text")

    def find(self, query: str) -> Matches:
        """Match each term whole. In a short query, a term that matches nothing whole may match a part."""
        phrases = [phrase.strip() for phrase in re.split(r"[,;\t\r\n]", query) if phrase.strip()]
        texts, hits, unknown = self._table.index, [], []
        may_be_partial = len(phrases) <= _MAX_PARTIAL_TERMS
        for phrase in phrases:
            term = phrase.casefold()
            if term in texts:
                hits.append(term)
            elif may_be_partial and (partial := texts[texts.str.contains(term, regex=False)].unique()).size:
                hits += partial.tolist()
            else:
                hits += [word for word in term.split() if word in texts]
                missed = [word for word in phrase.split() if word.casefold() not in texts]
                unknown += [phrase] if missed == phrase.split() else missed
        found = self._table.loc[list(dict.fromkeys(hits))].drop_duplicates()
        return Matches(tuple(zip(found["mode"].tolist(), found["index"].tolist(), strict=True)), tuple(unknown))
