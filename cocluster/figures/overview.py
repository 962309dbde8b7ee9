"""All layers at a glance: a row a layer, and a column a mode."""

import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cocluster.cluster.core import leading
from cocluster.cluster.describe import Wording
from cocluster.cluster.partition import layer_errors, layer_loadings
from cocluster.decompose.cp.model import CPModel
from cocluster.evaluate.annotations import usable_annotations
from cocluster.evaluate.association import association_table
from cocluster.evaluate.enrichment import GENE_SETS, TermIndex
from cocluster.figures import style
from cocluster.figures.canvas import Box, Canvas
from cocluster.figures.mode_panels import LINE, MAX_SHORT, MAX_UPRIGHT, Bars, Course, Loadings, Panel, Points
from cocluster.figures.standing import layer_title, share_text, standing_of
from cocluster.tensor import Floats, mode_names

MAX_Q, MIN_SHARE = 0.05, 0.04
"""In a long mode a slight association passes the test too, so one that is named must account for a share."""
N_TESTED = 100
"""Gene sets are tested against this many leading labels of each sign, or a tenth of the mode if that is less."""
_SAMPLES = re.compile(
    r"(?<![a-z])(sample|patient|subject|donor|participant|individual|person|animal|mouse|mice|host|specimen)", re.I
)
_GAP, _PAD, _HEAD = 22, 7, 15
_LONGEST, _SHORTEST, _N_BESIDE = 28, 10, 52
_TITLE = "Layers: each is the product of its loadings (red positive, blue negative)"


@dataclass(frozen=True)
class LayerRow:
    """What is said of a layer. `matches` are its best gene set and each mode's best annotation, if any."""

    layer: int
    share: str
    standing: str
    description: str
    matches: tuple[str, ...]


@dataclass(frozen=True)
class Columns:
    """The width of each mode's column, and the most letters of a name for which they have room."""

    widths: tuple[float, ...]
    limit: int
    least: float


@dataclass(frozen=True, eq=False)
class Overview:
    """A model's layers, but for the empty ones. `terms` holds each mode's gene sets, or nothing."""

    x: xr.DataArray
    model: CPModel
    terms: Sequence[TermIndex] = ()

    @cached_property
    def layers(self) -> list[int]:
        """The layers that are not empty."""
        return list(np.flatnonzero(self.model.weights).tolist())

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The modes' names."""
        return mode_names(self.x)

    @cached_property
    def annotations(self) -> list[dict[str, pd.Categorical | Floats]]:
        """Each mode's annotations that can be tested."""
        return [usable_annotations(self.x, mode) for mode in range(self.x.ndim)]

    @cached_property
    def associations(self) -> dict[int, pd.DataFrame]:
        """Each layer's table of `association`, with the `share` of the ranks' variance: ε², or Spearman's squared."""
        if not any(self.annotations):
            return {}
        tables = {
            n: association_table(self.names, self.annotations, tuple(one.values for one in self._loadings[n]))
            for n in self.layers
        }
        return {
            n: t.assign(share=t["effect"].where(t["kind"] == "categorical", t["effect"] ** 2))
            for n, t in tables.items()
        }

    @cached_property
    def rows(self) -> list[LayerRow]:
        """What is said of each layer."""
        model = self.model
        return [
            LayerRow(
                layer,
                share_text(model, layer),
                str(standing_of(model, layer) or ""),
                self._wording.layer(model, layer),
                (*self._gene_set(layer), *self._annotation(layer)),
            )
            for layer in self.layers
        ]

    @property
    def why_none(self) -> str:
        """What to say if there is no layer."""
        return "No layer does better than chance." if self.model.scales else "No pattern was found."

    @property
    def row_height(self) -> int:
        """The pixels that a layer's panels take."""
        return LINE * (self._n_lines + 1) + 2 * _PAD

    def loadings(self, layer: int, mode: int) -> Loadings:
        """Return a mode's loadings, ranked against their own noise where the fit has learnt it."""
        return self._loadings[layer][mode]

    def best_annotation(self, mode: int, *layers: int) -> "pd.Series | None":
        """Return the row of `associations` that is best for a mode in any of some layers."""
        tables = [table for layer in layers if (table := self.associations.get(layer)) is not None]
        rows = [row for table in tables for _, row in table[table["mode"] == self.names[mode]].head(1).iterrows()]
        return min(rows, key=lambda row: row["p"], default=None)

    def columns(self, width: float) -> Columns:
        """Share a width among the modes. Names are shortened to fit it, and past a point it is exceeded."""
        for limit in range(_LONGEST, _SHORTEST - 1, -3):
            needs = np.array([[panel.need(limit) + _GAP for panel in row] for row in self._panels]).max(axis=0)
            if needs.sum() <= width:
                break
        return Columns(tuple((needs + max(width - needs.sum(), 0) / len(needs)).tolist()), limit, float(needs.sum()))

    def panels(self, columns: Columns) -> style.Figure:
        """Draw the grid without words around it, for a page that writes them itself."""
        canvas = Canvas()
        for n, row in enumerate(self._panels):
            _draw_row(canvas, row, columns, n * self.row_height, self.row_height)
        return canvas.figure(sum(columns.widths), len(self.layers) * self.row_height)

    def figure(self, subtitle: str = "", pixels: int = style.LARGE[0]) -> style.Figure:
        """Draw the grid to stand alone, with each layer's words above its panels, at least `pixels` wide."""
        if not self.layers:
            return style.standalone(style.message(self.why_none), "Layers", (pixels, 160), subtitle)
        canvas, columns, top = Canvas(), self.columns(pixels - 2 * style.EDGE), 22.0
        width = sum(columns.widths)
        for name, left, room in zip(self.names, np.cumsum([0, *columns.widths]), columns.widths, strict=False):
            canvas.text(left + room / 2, 9, f"<b>{style.text(name, int(room / 8))}</b>", size=12)
        for row, panels in zip(self.rows, self._panels, strict=True):
            canvas.line([0, width], [top, top], style.MUTED)
            facts = "  ·  ".join(filter(None, [f"{row.share} of the variance", row.standing]))
            lines = [f"<b>{layer_title(self.model, row.layer)}</b>   {style.text(facts, 120)}"]
            for words, mark in ((row.description, "{}"), ("  ·  ".join(row.matches), "<i>{}</i>")):
                lines += [mark.format(style.text(line, len(line))) for line in textwrap.wrap(words, int(width / 6.8))]
            for n, line in enumerate(lines):
                canvas.text(4, top + 12 + n * _HEAD, line, "right", 12)
            top += 4 + len(lines) * _HEAD
            _draw_row(canvas, panels, columns, top, self.row_height)
            top += self.row_height
        drawn = style.standalone(canvas.figure(width, top), _TITLE, (round(width), 0), subtitle)
        margin = drawn["layout"]["margin"]
        drawn["layout"] |= {
            "width": round(width + margin["l"] + margin["r"]),
            "height": round(top + margin["t"] + margin["b"]),
        }
        return drawn

    @cached_property
    def _n_lines(self) -> int:
        """The names in a list: more where few layers share the screen, or the words beside them need the room."""
        texts = [(row.standing, row.description, *row.matches) for row in self.rows]
        beside = max(sum(len(textwrap.wrap(text, _N_BESIDE)) for text in row) for row in texts)
        return max(int(np.clip(44 // len(self.layers) - 2, 7, 12)), math.ceil(beside * _HEAD / LINE))

    @cached_property
    def _wording(self) -> Wording:
        return Wording.of(self.x)

    @cached_property
    def _loadings(self) -> dict[int, list[Loadings]]:
        def of(layer: int) -> list[Loadings]:
            vectors, errors = layer_loadings(self.model, layer), layer_errors(self.model, layer)
            # The model's first mode carries a layer's sign. Drawn, the mode that is said to go up or down carries it.
            subject = self._wording.subject
            turned = (0, subject) if subject and vectors[0][leading(vectors[0], errors[0])].max() < 0 else ()
            return [
                Loadings(labels, 0 - values if m in turned else values, np.abs(values) / errors[m], m in turned)
                for m, (labels, values) in enumerate(zip(self._wording.labels, vectors, strict=True))
            ]

        return {layer: of(layer) for layer in self.layers}

    @cached_property
    def _panels(self) -> list[list[Panel]]:
        return [*map(list, zip(*map(self._column, range(self.x.ndim)), strict=True))]

    def _column(self, mode: int) -> list[Panel]:
        order, labels = self._wording.orders[mode], self._wording.labels[mode]
        if order is not None and len(order) > 2:
            return [Course(self.loadings(layer, mode), order) for layer in self.layers]
        # What is known of a sample says more than its name does, and so it is with anything that is only numbered.
        naming = self._wording.namings[mode]
        are_samples = naming.are_numbers or naming.kinds is not None or _SAMPLES.search(self.names[mode])
        panels: list[Panel] = []
        for layer in self.layers:
            loadings, best = self.loadings(layer, mode), self.best_annotation(mode, layer) if are_samples else None
            if best is None and naming.is_numbered and MAX_SHORT < len(labels) <= MAX_UPRIGHT:
                panels.append(Course(loadings, np.arange(len(labels)), is_curve=False))
            elif best is None:
                panels.append(Bars(loadings, self._n_lines))
            else:
                verdict = f", {_q_text(best['q'])}" if best["q"] < MAX_Q else ", not significant"
                panels.append(Points(loadings, best["annotation"], self.annotations[mode][best["annotation"]], verdict))
        return panels

    def _gene_set(self, layer: int) -> list[str]:
        found = []
        for mode, index in enumerate(self.terms):
            if not any(source.name == GENE_SETS for source in index.sources):
                continue
            for sign, side in ((1, "positive"), (-1, "negative")):
                table = index.test(self.loadings(layer, mode).leading(sign)[: min(N_TESTED, len(index.labels) // 10)])
                best = table[(table["source"] == GENE_SETS) & (table["q"] < MAX_Q)].head(1)
                found += [(q, f"{term}: {side} ({_q_text(q)})") for term, q in best[["term", "q"]].to_numpy()]
        return [words for _, words in sorted(found)[:1]]

    def _annotation(self, layer: int) -> list[str]:
        if (table := self.associations.get(layer)) is None:
            return []
        best = table[(table["q"] < MAX_Q) & (table["share"] >= MIN_SHARE)].groupby("mode", sort=False).head(1)
        return [f"{row.annotation}: {row.summary} ({_q_text(row.q)})" for row in best.itertuples()]


def _q_text(q: Any) -> str:
    """Write a q-value so that no line breaks within it."""
    return f"q\xa0=\xa0{q:.1g}".replace("-", "\N{MINUS SIGN}")


def _draw_row(canvas: Canvas, panels: Sequence[Panel], columns: Columns, top: float, height: float) -> None:
    left = 0.0
    for panel, width in zip(panels, columns.widths, strict=True):
        panel.draw(canvas, Box(left + _GAP / 2, top + _PAD, width - _GAP, height - 2 * _PAD), columns.limit)
        left += width
