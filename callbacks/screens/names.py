"""The part that keeps a name in view when its co-cluster is gone."""

from typing import Any

from callbacks.loop.page import Tab
from callbacks.loop.paint import Part
from callbacks.screens.inputs import Inputs
from cocluster.analysis.findings import LayerFindings
from layouts import ids, names


def part(tab: Tab, findings: LayerFindings, inputs: Inputs) -> Part:
    """Return the lost names of every layer."""

    def lost() -> dict[str, Any]:
        found = tab.workspace.subject(tab.analysis).lost_names if tab.analysis.names else []
        return {"children": names.lost([(*one, findings.members_of(one[0]) is not None) for one in found])}

    return Part(ids.LOST_NAMES, inputs.result, lost, live=False)
