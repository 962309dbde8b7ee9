"""Moving the cuts and thresholds of the layer in view."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from callbacks.actions.numbers import number, whole
from callbacks.loop.page import Tab
from cocluster.analysis.findings import THRESHOLDS, Curve, LayerFindings
from cocluster.cluster.partition import MAX_BLOCKS, MAX_CLUSTERS
from cocluster.cluster.settings import Detail
from cocluster.errors import InputError
from cocluster.figures.dendrogram import cut_height

Line = Annotated[str, Field(pattern=r"^(cut_[0-5]|effect|ms[rq]_(filter|merge))$")]
_ON_CURVES = (*THRESHOLDS, "effect")
_KEY_STEP = 0.02


def most_clusters(findings: LayerFindings, mode: int) -> int:
    """Return the most clusters that a mode can have beside the other modes' cuts."""
    others = math.prod(max(n, 1) for other, n in enumerate(findings.n_clusters) if other != mode)
    return max(1, min(findings.trees[mode].max_clusters, MAX_CLUSTERS, MAX_BLOCKS // others))


def line_share(curve: Curve, line: str) -> float:
    """Return where a threshold is drawn. Off, a filter is at the top, and any other at the foot."""
    return float(line.endswith("filter")) if curve.threshold is None else curve.scale.share(curve.threshold)


def drag_line(tab: Tab, line: Line, share: Annotated[float, Field(ge=0, le=1)]) -> Tab:
    """Put a line at a share of its track."""
    findings = tab.findings
    if line in _ON_CURVES:
        return _move(tab, line, findings.curve(line).scale.value(share))
    tree, most = findings.trees[_mode(line)], most_clusters(findings, _mode(line))
    wanted = max(1, tree.n_clusters_at(cut_height(tree, share)))
    tab = _move(tab, line, min(wanted, most))
    limit = f"The cut stops at {most} clusters: the limit is {MAX_CLUSTERS} a mode and {MAX_BLOCKS:,} blocks in all."
    return tab.with_page(notice=limit) if most < min(wanted, tree.max_clusters) else tab


def nudge_line(tab: Tab, line: Line, steps_up: Annotated[int, Field(ge=-100, le=100)]) -> Tab:
    """Move a cut by whole clusters, or a threshold by fiftieths of its axis."""
    findings = tab.findings
    if line in _ON_CURVES:
        curve = findings.curve(line)
        share = float(np.clip(line_share(curve, line) + _KEY_STEP * steps_up, 0, 1))
        # A threshold that is off, or beyond the axis, is drawn at its end, and goes no further that way.
        now = curve.threshold if curve.threshold is not None else math.inf if line.endswith("filter") else 0.0
        is_skipped = curve.threshold is None and share == line_share(curve, line)
        return tab if is_skipped or (curve.scale.value(share) - now) * steps_up <= 0 else drag_line(tab, line, share)
    mode = _mode(line)
    return _move(tab, line, int(np.clip(findings.n_clusters[mode] - steps_up, 1, most_clusters(findings, mode))))


def type_line(tab: Tab, line: Line, words: str) -> Tab:
    """Take a typed threshold or number of clusters. Nothing typed means automatic, and "off" skips the step."""
    if words.strip().lower() in ("", "auto"):
        return reset_line(tab, line)
    if line in _ON_CURVES:
        return _move(tab, line, None if words.strip().lower() == "off" else number(words))
    wanted, distinct = whole(words), tab.findings.trees[_mode(line)].max_clusters
    if wanted > distinct:
        name = tab.findings.fitted.names[_mode(line)]
        raise InputError(
            f"{name} has only {distinct:,} different non-zero loadings here, too few for {wanted:,} clusters."
        )
    return _move(tab, line, wanted)


def reset_line(tab: Tab, line: Line) -> Tab:
    """Give a line back to the automatic choice."""
    return _move(tab, line, "auto")


def lines(tab: Tab, name: Literal["score"], value: str) -> Tab:
    """Make a score the active one."""
    return tab.with_analysis(tab.analysis.with_lines(**{name: value}))


def detail(tab: Tab, wanted: Detail) -> Tab:
    """Show the layer's core or its full grid. They differ in their automatic cuts and effect line, so those return."""
    if wanted == tab.analysis.layer.lines.detail:
        return tab
    return tab.with_analysis(tab.analysis.with_lines(detail=wanted, n_clusters="auto", effect_threshold="auto"))


def score_on(tab: Tab, values: str) -> Tab:
    """Score the data or the layer. Thresholds for one mean nothing for the other, so they return to automatic."""
    if values == tab.analysis.layer.lines.score_on:
        return tab
    return tab.with_analysis(tab.analysis.with_lines(score_on=values, **dict.fromkeys(THRESHOLDS, "auto")))


def group_by(tab: Tab, way: str) -> Tab:
    """Cluster the loadings by their sign, or by a dendrogram with the given linkage."""
    changes = {"method": "sign"} if way == "sign" else {"method": "hierarchical", "linkage": way}
    return tab.with_analysis(tab.analysis.with_lines(**changes))


def _mode(line: str) -> int:
    return int(line.removeprefix("cut_"))


def _move(tab: Tab, line: str, value: float | str | None) -> Tab:
    analysis = tab.analysis
    if line == "effect":
        return tab.with_analysis(analysis.with_lines(effect_threshold=value))
    if line in THRESHOLDS:
        return tab.with_analysis(analysis.with_lines(**{line: value}, score=line[:3]))
    given = analysis.layer.lines.n_clusters
    cuts: list[object] = ["auto"] * tab.findings.fitted.x.ndim if given == "auto" else list(given)
    cuts[_mode(line)] = value
    return tab.with_analysis(analysis.with_lines(n_clusters="auto" if set(cuts) == {"auto"} else cuts))
