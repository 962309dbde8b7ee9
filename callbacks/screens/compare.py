"""The parts of the screen that compares the scores."""

from collections.abc import Iterator

from callbacks.loop.page import Tab
from callbacks.loop.paint import Part, Screen, fixed
from callbacks.screens.inputs import Inputs
from cocluster.analysis.findings import LayerFindings
from cocluster.figures.standing import stamped
from cocluster.figures.style import counted
from layouts import compare, ids


def screen(tab: Tab, findings: LayerFindings) -> Screen:
    """Return the screen."""
    unzoomed = findings.analysis.with_view(show="coclusters", x_range=None, y_range=None)
    plain = LayerFindings(findings.fitted, unzoomed.with_focus(cell=None, search=""))
    return Screen(None, lambda: [compare.layout()], [*_side(plain, "msr"), *_side(plain, "msq")])


def _side(findings: LayerFindings, score: str) -> Iterator[Part]:
    side = LayerFindings(findings.fitted, findings.analysis.with_lines(score=score))
    yield fixed(
        ids.compared(score, "title"), {"children": f"{score.upper()}: {counted(len(side.colours), 'co-cluster')}"}
    )
    yield Part(
        ids.compared(score, "graph"),
        (Inputs.of(side).result, side.analysis.view),
        lambda: {"figure": stamped(side.heatmap(), side.fitted.model, side.layer)},
    )
