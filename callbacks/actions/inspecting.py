"""Selecting, naming and checking co-clusters."""

import re
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveInt

from callbacks.actions import viewing
from callbacks.actions.numbers import number, whole
from callbacks.loop.page import Tab
from cocluster.analysis.settings import MAX_NAMES, Name
from cocluster.analysis.studies.stability import StabilityStudy
from cocluster.errors import InputError
from cocluster.figures.colours import peak_cell


def focus(tab: Tab, name: str, value: Any) -> Tab:
    """Change what is being looked into."""
    return tab.with_analysis(tab.analysis.with_focus(**{name: value}))


def show_screen(tab: Tab, screen: str) -> Tab:
    """Go to another screen."""
    return focus(tab, "screen", screen)


def select(tab: Tab, layer: NonNegativeInt, number: PositiveInt) -> Tab:
    """Select a co-cluster by its number."""
    if layer != tab.analysis.view.layer:
        tab = viewing.layer(tab, layer)
    findings = tab.findings
    if number > len(findings.result.coclusters):
        return tab
    return focus(tab, "cell", peak_cell(findings.result.coclusters[number - 1].clusters, findings.cut.peaks))


def pick(tab: Tab, x: float, y: float) -> Tab:
    """Select the co-cluster at a place on the heatmap, or none if there is none."""
    rows, columns = tab.findings.slices.strips
    indices = rows.indices_at(y) | columns.indices_at(x)
    picked = focus(tab, "cell", [indices[mode] for mode in sorted(indices)])
    return picked if picked.findings.selected else focus(tab, "cell", None)


def describe(tab: Tab, members: str, field: Literal["name", "note"], words: str) -> Tab:
    """Name the co-cluster with this identity, or note something on it."""
    analysis = tab.analysis
    if (old := analysis.name_of(members)) is None:
        if (findings := tab.findings.layer_with(members)) is None:
            raise InputError(f"That co-cluster changed while you typed, so this was not saved: {words}")
        old = Name(members=members, layer=findings.layer, lines=findings.lines)
    new = old.replace(**{field: words.strip()})
    others = forget_name(tab, members).analysis.names
    if len(others) >= MAX_NAMES:
        raise InputError(f"An analysis holds at most {MAX_NAMES} named co-clusters.")
    return tab.with_analysis(analysis.replace(names=[*others, *[new] * bool(new.name or new.note)]))


def forget_name(tab: Tab, members: str) -> Tab:
    """Delete a name and its note."""
    return tab.with_analysis(tab.analysis.replace(names=[n for n in tab.analysis.names if n.members != members]))


def revisit(tab: Tab, members: str) -> Tab:
    """Return a layer's lines to where they gave a named co-cluster, and select it."""
    name = tab.analysis.name_of(members)
    if name is None:
        return tab
    if tab.findings.members_of(name) is None:
        raise InputError(f"“{name.name}” was found in an earlier fit, and this one does not give it.")
    tab = viewing.layer(tab, name.layer)
    tab = tab.with_analysis(tab.analysis.with_layer(lines=name.lines))
    return select(tab, name.layer, tab.findings.identities.index(members) + 1)


def add_gene_sets(tab: Tab, key: str) -> Tab:
    """Test the members against the sets of an uploaded GMT file. With no analysis in view, keep it for the next."""
    if tab.page.analysis is None or (tab.page.importing and tab.draft.data != tab.analysis.recipe.data):
        step = "Fit the data" if tab.page.importing else "Open a data file or an example"
        words = f"{tab.workspace.title(key)} holds gene sets, not data. {step}, and they will be tested on it."
        return tab.with_page(gene_sets=key, notice=words)
    tab = tab.with_page(notice=tab.workspace.mismatch(tab.analysis.recipe, key))
    return tab.with_analysis(tab.analysis.with_gene_sets(key).with_focus(detail="enrichment"))


def stability_setting(tab: Tab, name: Literal["snr", "repeats"], words: str) -> Tab:
    """Change the stability study's noise levels or repeats."""
    value = whole(words) if name == "repeats" else [number(part) for part in re.split(r"[,;\s]+", words) if part]
    settings = StabilityStudy.for_analysis(tab.analysis).settings
    return tab.with_analysis(tab.analysis.replace(stability=settings.replace(**{name: value})))


def run_stability(tab: Tab) -> Tab:
    """Run the stability study on the lines as they are."""
    study = StabilityStudy.for_analysis(tab.analysis)
    return tab.with_analysis(tab.results.holding(tab.analysis, study, tab.workspace.require))
