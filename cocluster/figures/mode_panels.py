"""One mode's loadings in one layer, drawn as suits the mode: as named bars, as a curve, or as points by group."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cocluster.figures import style
from cocluster.figures.annotation_groups import COLOURS, groups_of
from cocluster.figures.canvas import LETTER, Box, Canvas
from cocluster.tensor import Floats, Ints

POSITIVE, NEGATIVE = "#d6604d", "#4393c3"
LINE = 13
"""The height of a line of text. The last of a panel is its foot."""
MAX_SHORT = 14
"""A mode with more labels than this shows only its leading ones."""
MAX_UPRIGHT, MAX_GROUPS, MAX_POINTS = 40, 6, 500
_RULE, _WASH = "rgba(128,138,160,0.55)", "rgba(91,119,229,0.16)"
_MIN_BAR, _MAX_BAR, _MIN_PLOT, _GAP = 44, 130, 190, 10


@dataclass(frozen=True, eq=False)
class Loadings:
    """A mode's labels, their loadings in one layer, and what they are ranked by.

    If it `is_turned`, the values are the model's with their signs reversed.
    """

    labels: NDArray[np.str_]
    values: Floats
    ranking: Floats
    is_turned: bool = False

    def leading(self, sign: int) -> Ints:
        """Return the indices whose loadings have a sign, the leading one first."""
        indices = np.flatnonzero(np.sign(self.values) == sign)
        return indices[np.argsort(-self.ranking[indices], kind="stable")]

    def hover(self, index: int) -> str:
        """Name a label in full, with its loading."""
        elsewhere = f" ({0 - self.values[index]:.3g} in the model and its exports)" * self.is_turned
        return f"<b>{style.text(self.labels[index])}</b><br>Loading {self.values[index]:.3g}{elsewhere}"


@dataclass(frozen=True, eq=False)
class Bars:
    """Named bars in one or two lists of `n_lines`: all of a short mode, or the leading labels of each sign."""

    loadings: Loadings
    n_lines: int

    @property
    def is_whole(self) -> bool:
        """Whether every label is drawn."""
        return len(self.loadings.values) <= MAX_SHORT

    @cached_property
    def lists(self) -> list[Ints]:
        """The indices in each list."""
        if self.is_whole:
            n = len(self.loadings.values)
            return np.array_split(np.arange(n), math.ceil(n / (self.n_lines + 1)))
        signs = [indices for sign in (1, -1) if len(indices := self.loadings.leading(sign))]
        return [at[: self.n_lines] for at in (signs if len(signs) == 2 else np.split(signs[0], [self.n_lines]))]

    def need(self, limit: int) -> float:
        """Return the width that it takes with names of up to `limit` letters."""
        return sum(self._name_room(at, limit) + _MIN_BAR + _GAP for at in self.lists)

    def draw(self, canvas: Canvas, box: Box, limit: int) -> None:
        """Draw it."""
        loadings, drawn = self.loadings, self.loadings.values[np.concatenate(self.lists)]
        spare = min((box.width - self.need(limit)) / len(self.lists), _MAX_BAR - _MIN_BAR)
        # A long mode's lists each have one sign, so there both kinds of bar can grow from the names.
        low = min(drawn.min(), 0) if self.is_whole else 0
        scale = (_MIN_BAR + spare) / ((max(drawn.max(), 0) if self.is_whole else np.abs(drawn).max()) - low)
        step, left = min(box.height / len(self.lists[0]), 1.4 * LINE) if self.is_whole else LINE, box.left
        names = dict(zip(*_distinct(loadings.labels, np.concatenate(self.lists), limit), strict=True))
        for indices in self.lists:
            left += self._name_room(indices, limit)
            zero = left - low * scale
            for line, index in enumerate(indices):
                y, value = box.top + (line + 0.5) * step, float(loadings.values[index])
                canvas.text(left - 4, y, names[index], "left")
                length = scale * (value if self.is_whole else abs(value))
                canvas.bar(zero, y, length, step - 4, POSITIVE if value > 0 else NEGATIVE, loadings.hover(index))
            canvas.line([zero, zero], [box.top, box.top + step * len(indices)], _RULE)
            left += _MIN_BAR + spare + _GAP
        if not self.is_whole:
            counts = [(int(np.sum(np.sign(loadings.values) == s)), w) for s, w in ((1, "positive"), (-1, "negative"))]
            words = ", ".join(f"{n:,} {word}" for n, word in counts if n)
            canvas.text(box.left, _foot(box), f"<i>{words} of {len(loadings.values):,}</i>", "right", 10)

    def _name_room(self, indices: Ints, limit: int) -> float:
        return 6 + LETTER * min(limit, max((len(self.loadings.labels[n]) for n in indices), default=0))


@dataclass(frozen=True, eq=False)
class Course:
    """Loadings along an `order`: a curve with its peaks named or, if neighbours may be unrelated, upright bars."""

    loadings: Loadings
    order: Ints
    is_curve: bool = True

    def need(self, limit: int) -> float:
        """Return the least width that it takes."""
        return max(_MIN_PLOT * (0.75 if len(self.order) <= 5 else 1), 2 * self._name_room(limit) + _GAP)

    def draw(self, canvas: Canvas, box: Box, limit: int) -> None:
        """Draw it."""
        values, labels, n = self.loadings.values[self.order], self.loadings.labels[self.order], len(self.order)
        room = self._name_room(limit)
        x = np.linspace(box.left + max(room / 2, 10), box.left + box.width - room / 2, n)
        peaks = _peaks(values) if self.is_curve and n > MAX_SHORT else []
        above, below = (LINE * any(sign * values[peaks] > 0) for sign in (1, -1))
        y, zero = _heights(values, box.top + 3 + above, _foot(box) - 10 - below)
        kept, half = _extremes(values), 0.0 if self.is_curve else min(0.38 * (x[1] - x[0]), 6)
        _zero_line(canvas, x[0] - half, x[-1] + half, zero)
        if self.is_curve:
            canvas.area(np.r_[x[0], x[kept], x[-1]], np.r_[zero, y[kept], zero], _WASH)
            canvas.line(x[kept], y[kept], style.ACCENT, 1.8)
            hovered = kept if n <= MAX_UPRIGHT else np.unique(np.r_[kept[:: len(kept) // 30], peaks])
            hovers = [self.loadings.hover(index) for index in self.order[hovered]]
            canvas.dots(x[hovered], y[hovered], style.ACCENT if n <= MAX_UPRIGHT else style.CLEAR, 5, hovers)
        else:
            for at, height, value, index in zip(x, y, values, self.order, strict=True):
                colour, hover = POSITIVE if value > 0 else NEGATIVE, self.loadings.hover(index)
                canvas.bar(at - half, (height + zero) / 2, 2 * half, max(abs(height - zero), 0.1), colour, hover)
        taken: list[tuple[float, float]] = []
        for peak in peaks:
            words = f"{'peak' if values[peak] > 0 else 'low'} at {str(labels[peak])[:limit]}"
            reach = LETTER * len(words) / 2
            across = np.clip(x[peak], box.left + reach, box.left + box.width - reach)
            if all(abs(across - other) > reach + its for other, its in taken):
                canvas.text(across, y[peak] - 9 * np.sign(values[peak]), f"<b>{style.text(words)}</b>", size=10)
                taken.append((across, reach))
        stride = max(math.ceil((room + 8) / (x[1] - x[0])), math.ceil(n / 6) * (n > MAX_SHORT))
        for tick, name in zip(*_distinct(labels, np.arange(0, n, stride), limit), strict=True):
            canvas.text(x[tick], _foot(box), name, size=10)
            canvas.line([x[tick]] * 2, [_foot(box) - 10, _foot(box) - 7], _RULE)

    def _name_room(self, limit: int) -> float:
        return LETTER * 0.9 * min(limit, max(map(len, self.loadings.labels)))


@dataclass(frozen=True, eq=False)
class Points:
    """Samples' loadings, placed and coloured by an `annotation`."""

    loadings: Loadings
    name: str
    annotation: pd.Categorical | Floats
    verdict: str

    def need(self, limit: int) -> float:
        """Return the width that it takes with names of up to `limit` letters."""
        groups = sample_groups(self.annotation, self.loadings.values)
        return max(_MIN_PLOT, len(groups) * (4 + 0.9 * LETTER * min(limit, 12, max(len(name) for name, *_ in groups))))

    def draw(self, canvas: Canvas, box: Box, limit: int) -> None:
        """Draw it, with a line at each group's median."""
        values, groups = self.loadings.values, sample_groups(self.annotation, self.loadings.values)
        y, zero = _heights(values, box.top + LINE + 4, _foot(box) - 10)
        step, stride = box.width / len(groups), math.ceil(len(values) / MAX_POINTS)
        _zero_line(canvas, box.left + 8, box.left + box.width, zero)
        verdict = self.verdict + f"; 1 in {stride} drawn" * (stride > 1)
        heading = f"<i>by {style.text(self.name, max(8, int(box.width / LETTER) - len(verdict)))}{verdict}</i>"
        canvas.text(box.left, box.top + LINE / 2, heading, "right", 10)
        names = _distinct([name for name, *_ in groups], np.arange(len(groups)), max(3, int(step / LETTER / 0.85)))[1]
        for place, (name, colour, members) in enumerate(groups):
            middle, half, shown = box.left + (place + 0.5) * step, min(0.33 * step, 26), members[::stride]
            spread = np.arange(1, len(shown) + 1) * (5**0.5 - 1) % 2 - 1
            hovers = [f"{self.loadings.hover(n)}<br>{style.text(name)}" for n in shown]
            canvas.dots(middle + 0.8 * half * spread, y[shown], colour, 6 if len(values) <= 60 else 4, hovers)
            canvas.line([middle - half, middle + half], [np.median(y[members])] * 2, style.INK, 2)
            canvas.text(middle, _foot(box), names[place], size=10)


Panel = Bars | Course | Points
Group = tuple[str, str, Ints]


def sample_groups(annotation: pd.Categorical | Floats, values: Floats) -> list[Group]:
    """Return each group's name, colour and members. Of many groups, the extreme ones stay."""
    codes, names, colours = groups_of(np.asarray(annotation))
    kept = np.arange(len(names))
    if len(kept) > MAX_GROUPS:
        order = pd.Series(values[codes >= 0]).groupby(codes[codes >= 0]).mean().sort_values().index.to_numpy()
        kept = np.sort(np.r_[order[:2], order[3 - MAX_GROUPS :]])
    groups: list[Group] = [
        (names[code], colours[code] if colours else COLOURS[n], np.flatnonzero(codes == code))
        for n, code in enumerate(kept)
    ]
    others = np.flatnonzero((codes >= 0) & ~np.isin(codes, kept))
    return groups + [("others", style.MUTED, others)] * bool(len(others))


def _foot(box: Box) -> float:
    return box.top + box.height - LINE / 2 + 1


def _heights(values: Floats, top: float, bottom: float) -> tuple[Floats, float]:
    """Return the place of each value between two heights, and that of zero, which is always in view."""
    ends = [min(values.min(), 0), max(values.max(), 0)]
    return np.interp(values, ends, [bottom, top]), float(np.interp(0, ends, [bottom, top]))


def _zero_line(canvas: Canvas, left: float, right: float, y: float) -> None:
    canvas.line([left, right], [y, y], _RULE)
    canvas.text(left - 4, y, "0", "left", 9)


def _peaks(values: Floats) -> list[int]:
    """Return the extreme of each stretch that stays over half the greatest size: up to three that come near it."""
    sizes = np.abs(values) / np.abs(values).max()
    high = np.flatnonzero(sizes > 0.5)
    stretches = np.split(high, np.flatnonzero((np.diff(high) > 1) | (np.diff(np.sign(values[high])) != 0)) + 1)
    peaks = sorted((int(at[sizes[at].argmax()]) for at in stretches), key=lambda peak: -sizes[peak])
    return [peak for peak in peaks[:3] if sizes[peak] > 0.75]


def _extremes(values: Floats) -> Ints:
    """Return the places that a curve is drawn through: all, or the ends and each stretch's lowest and highest."""
    if len(values) <= MAX_POINTS:
        return np.arange(len(values))
    stretches = np.array_split(np.arange(len(values)), MAX_POINTS // 2)
    kept = [at[pick(values[at])] for at in stretches for pick in (np.argmin, np.argmax)]
    return np.unique([0, *kept, len(values) - 1])


def _distinct(labels: Sequence[str] | NDArray[np.str_], indices: Ints, limit: int) -> tuple[Ints, list[str]]:
    """Shorten some labels. Where two would read alike, the middle goes instead of the end."""
    whole = [str(labels[n]) for n in indices]
    starts = [label[: limit - 1] for label in whole]
    names = [
        f"{label[: (limit - 1) // 2]}…{label[-(limit // 2) :]}"
        if len(label) > limit and starts.count(start) > 1
        else label
        for label, start in zip(whole, starts, strict=True)
    ]
    return indices, [style.text(name, limit) for name in names]
