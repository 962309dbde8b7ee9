"""The parts of the main screen."""

from collections.abc import Iterator

from dash import html

from callbacks.actions.lines import line_share, most_clusters
from callbacks.loop.page import Tab
from callbacks.loop.paint import Part, Screen, children, fixed
from callbacks.screens import inspector, lists, names
from callbacks.screens.inputs import Inputs
from cocluster.analysis.findings import THRESHOLDS, LayerFindings
from cocluster.data.examples import EXAMPLES
from cocluster.figures.dendrogram import cut_share
from cocluster.figures.standing import stamped, standing_of
from cocluster.figures.style import Figure, counted
from layouts import form, ids, lines, sidebar, workbench
from layouts.controls import Props


def screen(tab: Tab, findings: LayerFindings) -> Screen:
    """Return the screen."""
    return Screen(None, lambda: workbench.layout(findings.fitted.names), _parts(tab, findings))


def _parts(tab: Tab, findings: LayerFindings) -> Iterator[Part]:
    inputs = Inputs.of(findings)
    yield from _results(findings, inputs)
    for mode in range(findings.fitted.x.ndim):
        yield from _cut(findings, mode, inputs.trees)
    for name in ("effect", *THRESHOLDS):
        yield from _threshold(findings, name, inputs.blocks)
    yield from lists.parts(findings, inputs)
    yield names.part(tab, findings, inputs)
    yield from inspector.parts(tab, findings, inputs)
    yield from _frame(tab, findings)


def _results(findings: LayerFindings, inputs: Inputs) -> Iterator[Part]:
    view, found = findings.analysis.view, findings.result
    drawn = (view, inputs.result if view.show == "coclusters" else inputs.blocks)
    marked = (inputs.result, findings.selected, findings.analysis.focus.search)
    model, layer = findings.fitted.model, findings.layer
    yield Part(
        ids.HEATMAP,
        drawn,
        lambda: _heatmap(findings, findings.heatmap()),
        (marked, lambda: {"relayoutData": {"shapes": findings.marks()}}),  # assets/heatmap.js draws them
        sketch=(lambda: _heatmap(findings, findings.sketch())) if findings.is_slow_to_draw else None,
    )
    may_have_failed = bool(model.scales) and not (model.weights[layer] or findings.analysis.recipe.fit.keep_failed)
    yield children(ids.STANDING, workbench.standing, layer, standing_of(model, layer), may_have_failed)
    n, n_blocks = len(found.coclusters), len(found.found_scores)
    n_filtered = n_blocks - int((found.block_labels > 0).sum())
    summary = f"from {counted(n_blocks, 'block')}" + f", {n_filtered:,} left out" * bool(n_filtered)
    yield fixed(ids.COUNT, {"children": str(n)})
    yield fixed(ids.SUMMARY, {"children": [f" co-cluster{'s' * (n != 1)} ", html.Small(summary if n_blocks else "")]})
    yield Part(ids.FIT_NOTICES, inputs.result, lambda: _notices(findings), live=False)


def _heatmap(findings: LayerFindings, figure: Figure) -> Props:
    return {"figure": stamped(figure, findings.fitted.model, findings.layer), "relayoutData": {"shapes": None}}


def _notices(findings: LayerFindings) -> Props:
    return {"children": workbench.notices(findings.fitted.model.notices)}


def _cut(findings: LayerFindings, mode: int, trees: object) -> Iterator[Part]:
    line, n, given = f"cut_{mode}", findings.n_clusters[mode], findings.lines.n_clusters
    is_cut = findings.lines.method == "hierarchical" and n > 0
    share = cut_share(findings.trees[mode], n) if is_cut else None
    yield Part(ids.graph(line), (trees, n), lambda: {"figure": findings.dendrogram(mode)})
    yield fixed(ids.slider(line), lines.position(share, n, (1, most_clusters(findings, mode)), counted(n, "cluster")))
    yield fixed(ids.card(line), {"className": "line" if is_cut else "line idle"})
    label = f"Clusters of {findings.fitted.names[mode]}"
    yield children(ids.entry(line), lines.entry, line, label, str(n), given == "auto" or given[mode] == "auto")


def _threshold(findings: LayerFindings, name: str, blocks: object) -> Iterator[Part]:
    curve, result, is_effect = findings.curve(name), findings.result, name == "effect"
    threshold, scale, is_idle = curve.threshold, curve.scale, not curve.scores.size
    words = "off" if threshold is None else f"{scale.rounded(threshold, extra=2):g}"
    share = line_share(curve, name)
    value = scale.value(share) if threshold is None else threshold
    limits = (min(value, scale.value(0)), max(value, scale.value(1)))
    is_active = is_effect or name.startswith(findings.score)
    # The effect line decides which blocks the scores' curves are about, but its own curve holds them all.
    n_background = 0 if is_effect else int((result.effects < (result.effect_threshold or 0)).sum())
    yield Part(ids.graph(name), (blocks, curve.reference, n_background), lambda: {"figure": curve.figure()}, live=False)
    yield fixed(ids.slider(name), lines.position(None if is_idle else share, value, limits, words))
    yield fixed(ids.card(name), {"className": "line" + " idle" * is_idle + " inactive" * (not is_active)})
    label = f"Typed {workbench.threshold_name(name)} value"
    given = findings.lines.effect_threshold if is_effect else getattr(findings.lines, name)
    yield children(ids.entry(name), lines.entry, name, label, words, given == "auto")


def _frame(tab: Tab, findings: LayerFindings) -> Iterator[Part]:
    fitted, analysis, draft, settings = findings.fitted, findings.analysis, tab.draft, findings.lines
    recipe, view = analysis.recipe, analysis.view
    shown = [track.name for track in findings.slices.tracks]
    tracks = {name: name in shown for name, track in fitted.tracks.items() if track.mode in findings.modes[:2]}
    yield children(ids.METHOD, workbench.method_tools, settings.detail, settings.method, settings.linkage)
    yield children(ids.SCORE, workbench.score_tools, findings.score, settings.score_on)
    yield children(ids.SHOW, workbench.show_tools, view)
    yield children(
        ids.ARRANGE, workbench.arrange_tools, view, fitted.names, findings.modes, findings.slices.n_panels, tracks
    )
    notes, is_upload = fitted.x.attrs.get("notes", ()), recipe.data not in EXAMPLES
    is_own = is_upload and tab.workspace.owns(recipe.data)
    yield children(
        ids.DATA_NOTES, sidebar.data_notes, _facts(findings), notes, form.applied(analysis, fitted.names), is_own
    )
    if is_upload:
        yield children(ids.SUGGESTIONS, form.suggestions, draft.preparation, tab.source)
    yield Part(ids.FIT_FORM, (draft, recipe), lambda: {"children": form.form(draft, tab.source, fitted.x, recipe)})
    yield children(ids.FIT_BUTTON, sidebar.fit_button, draft != recipe)


def _facts(findings: LayerFindings) -> list[str]:
    x, n_missing, example = findings.fitted.x, findings.fitted.n_missing, EXAMPLES.get(findings.analysis.recipe.data)
    facts = [example.credit] if example else []
    if n_missing:
        facts.append(f"{counted(n_missing, 'cell')} missing ({n_missing / x.size:.1%}), which the fit ignores.")
    return facts
