"""The form for the next fit, and the groups over its layers."""

from pydantic import NonNegativeInt

from callbacks.actions.numbers import number
from callbacks.loop.page import Tab
from cocluster.analysis.carry import refitted
from cocluster.analysis.mode_map import ModeMap
from cocluster.analysis.settings import Analysis
from cocluster.errors import InputError
from cocluster.hosting.store.disk import new_key


def sparsity(tab: Tab, mode: NonNegativeInt, words: str) -> Tab:
    """Hold a percentage of a mode's loadings at zero; nothing typed leaves it to BIC."""
    settings = tab.draft.fit
    percent = number(words.removesuffix("%")) if words.strip() else None
    if percent is not None and not 0 <= percent < 100:
        raise InputError(f"The share of zero loadings must be at least 0% and under 100%, not {percent:g}%.")
    shares = list(settings.sparsity or [None] * len(tab.source.labels))
    shares[mode] = None if percent is None else percent / 100
    return tab.with_draft(fit=settings.replace(sparsity=shares if set(shares) != {None} else None))


def decomposition(tab: Tab, choice: str) -> Tab:
    """Choose the model. A trailing + makes every mode non-negative; without it, modes ticked one by one stay."""
    settings = tab.draft.fit
    if choice == "thesis":
        printed = settings.replace(decomposition="sparse_cp", noise="equal", refine=False, nonnegative=False)
        return tab.with_draft(fit=printed)
    if tab.draft.is_thesis:
        settings = settings.replace(noise="auto", refine=True)
    modes = choice.endswith("+") or (settings.nonnegative is not True and settings.nonnegative)
    return tab.with_draft(fit=settings.replace(decomposition=choice.removesuffix("+"), nonnegative=modes))


def nonnegative(tab: Tab, mode: NonNegativeInt, held: bool) -> Tab:
    """Constrain one mode's loadings, or free them."""
    settings, names = tab.draft.fit, list(tab.source.labels)
    modes = [name for n, name in enumerate(names) if (held if n == mode else settings.holds(n, name))]
    return tab.with_draft(fit=settings.replace(nonnegative=modes == names or modes or False))


def n_groups(tab: Tab, words: str) -> Tab:
    """Set the number of groups in the joint clustering; nothing typed leaves it to the data."""
    return tab.with_analysis(tab.analysis.with_focus(n_groups=number(words) if words.strip() else None))


def n_layers(tab: Tab, words: str) -> Tab:
    """Set the number of layers; nothing typed leaves it to the data."""
    return fit_setting(tab, "n_layers", words.strip().lower() or "auto")


def fit_setting(tab: Tab, name: str, value: bool | str) -> Tab:
    """Change one setting of the fit."""
    return tab.with_draft(fit=tab.draft.fit.replace(**{name: value}))


def discard(tab: Tab) -> Tab:
    """Put the form back to the settings of the fit on screen."""
    return tab.with_page(draft=None)


def show_failed(tab: Tab) -> Tab:
    """Repeat the fit on screen with the layers that fail. The form's other changes go on waiting."""
    shown, draft = (one.replace(fit=one.fit.replace(keep_failed=True)) for one in (tab.analysis.recipe, tab.draft))
    return fit(tab.with_page(draft=shown)).with_page(draft=None if draft == shown else draft)


def fit(tab: Tab) -> Tab:
    """Fit the form, and keep all of the open analysis that still applies."""
    workspace, draft, old = tab.workspace, tab.draft, tab.page.analysis
    if problem := tab.source.problem:
        raise InputError(problem)
    start = Analysis.start(draft, score_on="layer" if draft.is_thesis else "data")
    if old is None or old.recipe.data != draft.data:
        return tab.opening(start.with_focus(screen="overview"), new_key())
    tab = tab.with_page(draft=None, importing=False, waiting=None)
    # Annotations leave the fit as it is.
    if draft.basis() == old.recipe.basis():
        return tab.with_analysis(old.replace(recipe=draft))
    new = tab.results.holding(start.replace(results=old.results), None, workspace.require)
    moves = ModeMap(workspace.source(old.recipe).modes, workspace.source(draft).modes)
    analysis, notes = refitted(tab.results.holding(old, None, workspace.require), new, moves, tab.results)
    if old.focus.screen == "overview":
        analysis = analysis.with_focus(screen="overview")
    return tab.with_page(analysis=analysis, notice="\n".join(notes) or tab.page.notice)
