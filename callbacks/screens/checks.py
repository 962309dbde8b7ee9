"""The parts of the screen that checks a result."""

from callbacks.loop.page import Tab
from callbacks.loop.paint import Part, Screen
from callbacks.screens.inputs import Inputs
from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.studies.stability import StabilityStudy
from layouts import checks, ids


def screen(tab: Tab, findings: LayerFindings) -> Screen:
    """Return the screen."""
    wanted, inputs = StabilityStudy.for_analysis(tab.analysis), Inputs.of(findings)
    study = tab.results.stability(tab.analysis)
    parts = [
        Part(ids.DIAGNOSTICS, inputs.blocks, lambda: {"children": checks.diagnostics(findings)}),
        Part(
            ids.STABILITY,
            (inputs.result, wanted, tab.analysis.held_stability),
            lambda: {"children": checks.stability_panel(findings, wanted.settings, study)},
        ),
        Part(ids.NOISE, inputs.layer, lambda: {"children": checks.noise_panels(findings.fitted)}),
    ]
    return Screen(None, checks.layout, parts)
