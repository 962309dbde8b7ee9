"""What a stability study says of the co-clusters that a layer has now."""

from typing import TYPE_CHECKING

import pandas as pd

from cocluster.analysis.findings import LayerFindings

if TYPE_CHECKING:
    from cocluster.evaluate.stability import StabilityResult

MOVED = "This layer's lines have moved since the study."


def recurrence(findings: LayerFindings, study: "StabilityResult") -> pd.DataFrame | None:
    """Return how often each co-cluster came back: a row a co-cluster's number, a column a signal-to-noise ratio.

    None means that other lines were studied, whose numbers belong to other co-clusters.
    """
    lines, every = findings.lines, study.recurrence
    if study.layers[findings.layer].replace(score=lines.score) != lines:
        return None
    mine = every[(every["layer"] == findings.layer + 1) & (every["score"] == findings.score)]
    return mine.pivot(index="cocluster", columns="snr", values="share")
