"""Sorted MSR and MSQ curves, on which the thresholds are chosen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cocluster.cluster.result import Coclustering
from cocluster.figures import style
from cocluster.tensor import Floats

MAX_POINTS = 400


@dataclass(frozen=True)
class LogScale:
    """The range of a logarithmic axis. Scores of exactly zero are drawn at `floor`, below all others."""

    low: float
    high: float
    floor: float
    has_zero: bool

    @classmethod
    def around(cls, scores: Floats) -> Self:
        """Return a range with room for a line above and below every score."""
        positive = scores[scores > 0]
        least, most = np.log10([positive.min(), positive.max()]) if positive.size else (0.0, 0.0)
        has_zero = bool((scores == 0).any())
        floor = least - has_zero * max(1.0, (most - least) / 4)
        room = max(0.14 * (most - floor), 0.02)
        return cls(float(floor - room), float(most + room), float(10**floor), has_zero)

    def share(self, value: float) -> float:
        """Return how far up the axis a threshold lies, from 0 to 1. No threshold lies below a score of zero."""
        position = np.log10(max(value, 1.5 * self.floor if self.has_zero else 10**self.low))
        return float(np.clip((position - self.low) / (self.high - self.low), 0, 1))

    def value(self, share: float) -> float:
        """Return the value at a share of the axis, without digits that a pixel cannot tell apart."""
        return self.rounded(10 ** (self.low + share * (self.high - self.low)), extra=2)

    def rounded(self, value: float, extra: int = 0) -> float:
        """Round to the digits that tell the ends of the axis apart, and some extra ones."""
        digits = 1 + extra + max(0, int(np.ceil(-np.log10((self.high - self.low) / 2))))
        return float(f"{value:.{digits}g}")


def curve_figure(
    scores: Floats, scale: LogScale, noun: str, line: float | None = None, reference: float | None = None
) -> style.Figure:
    """Draw sorted scores, with a threshold `line` and a dotted `reference` if given."""
    if not scores.size:
        return style.message(f"No {noun}s")
    ranks = np.unique(np.linspace(0, scores.size - 1, MAX_POINTS).round().astype(int))
    trace = {
        "type": "scatter",
        "mode": "lines+markers" if ranks.size <= 120 else "lines",
        "x": (ranks + 1).tolist(),
        "y": np.maximum(scores[ranks], scale.floor).tolist(),
        "customdata": scores[ranks].tolist(),
        "line": {"color": style.MUTED, "width": 1.5},
        "marker": {"color": style.INK, "size": 5 if ranks.size <= 40 else 3},
        "hovertemplate": noun.capitalize() + " %{x}: %{customdata:.4g}<extra></extra>",
    }
    # The count stands clear of the line's handle, which reaches below the plot.
    shapes, notes = [], [style.note(style.counted(scores.size, noun), 1, 0, xanchor="right", yanchor="top", xshift=-10)]
    if reference is not None:
        shapes.append(style.level(scale.value(scale.share(reference)), style.MUTED, "dot"))
        notes.append(style.note("filter", 0, scale.share(reference), xanchor="left", yanchor="bottom", borderpad=0))
    if line is not None:
        shapes.append(style.level(scale.value(scale.share(line))))
    ticks = _ticks(scale, has_positive=bool(scores[-1] > 0))
    return style.figure(
        [trace],
        xaxis=style.axis(showticklabels=False, range=[0.5 - scores.size / 50, 0.5 + scores.size * 1.02]),
        yaxis=style.axis(
            type="log", range=[scale.low, scale.high], showgrid=True, tickvals=[*ticks], ticktext=[*ticks.values()]
        ),
        shapes=shapes,
        annotations=notes,
        margin=style.LINE_MARGIN,
    )


def _ticks(scale: LogScale, has_positive: bool) -> dict[float, str]:
    shares = (0.5, 0.85) if scale.has_zero else (0.15, 0.5, 0.85)
    values = [scale.rounded(scale.value(share)) for share in shares] if has_positive else []
    return {value: f"{value:.3g}" for value in values} | ({scale.floor: "0"} if scale.has_zero else {})


@dataclass(frozen=True, eq=False)
class Curve:
    """The sorted scores on which one threshold is chosen. The threshold is None where its step is skipped."""

    scores: Floats
    threshold: float | None
    reference: float | None
    noun: str

    @classmethod
    def of(cls, result: Coclustering, step: str) -> "Curve":
        """Return the curve of the step "effect", "filter" or "merge"."""
        if step == "effect":
            return cls(result.effects, result.effect_threshold, None, "block")
        if step == "filter":
            return cls(result.found_scores, result.filter_threshold, None, "block")
        return cls(result.merge_scores, result.merge_threshold, result.filter_threshold, "candidate merge")

    @cached_property
    def scale(self) -> LogScale:
        """The axis. It does not depend on the threshold, so that it holds still under a drag."""
        return LogScale.around(self.scores if self.reference is None else np.r_[self.scores, self.reference])

    def figure(self, line: bool = False) -> style.Figure:
        """Draw the curve; the page lays its own line over it."""
        return curve_figure(self.scores, self.scale, self.noun, self.threshold if line else None, self.reference)
