"""The Robust PCA screen's settings, and the sending of a part to co-clustering."""

from typing import Literal

from pydantic import NonNegativeInt

from callbacks.actions.fitting import fit
from callbacks.actions.numbers import number, whole
from callbacks.loop.page import Tab
from cocluster.analysis.studies.robust import RobustView
from cocluster.decompose.robust.ranking import Slicing
from cocluster.prepare.settings import Preparation, RobustPart


def run_robust(tab: Tab) -> Tab:
    """Ask for the split. From then on it follows the settings."""
    return _with_view(tab, asked=True)


def robust_penalty(tab: Tab, words: str) -> Tab:
    """Set the cost of an outlier; nothing typed is the standard."""
    return _with_view(tab, settings=tab.analysis.robust.settings.replace(penalty=number(words.strip() or "1")))


def robust_mode(tab: Tab, place: Literal[0, 1], mode: NonNegativeInt) -> Tab:
    """Choose the slices' rows (0) or columns (1). Choosing the other's mode swaps the two."""
    x, settings = tab.findings.fitted.x, tab.analysis.robust.settings
    modes = list(Slicing.of(x, settings.modes).axes[-2:])
    if modes[1 - place] == mode:
        modes.reverse()
    modes[place] = mode
    is_default = Slicing.of(x, modes) == Slicing.of(x)
    return _with_view(tab, settings=settings.replace(modes=() if is_default else modes), slice=0)


def robust_slice(tab: Tab, chosen: NonNegativeInt) -> Tab:
    """Rank within one slice, counted from 1, or over all of them for 0."""
    return _with_view(tab, slice=chosen)


def robust_top(tab: Tab, words: str) -> Tab:
    """Set how many of each ranking are listed and tested."""
    return _with_view(tab, n_top=whole(words) if words.strip() else RobustView().n_top)


def robust_send(tab: Tab, part: RobustPart) -> Tab:
    """Co-cluster one part. The split is then a step of the preparation."""
    steps = tab.analysis.recipe.preparation
    settings = steps.split if steps.part else tab.analysis.robust.settings
    penalty = None if settings.penalty == 1 else settings.penalty
    steps = steps.replace(part=part, part_penalty=penalty, part_modes=settings.modes)
    return _refitted(tab, steps, tab.analysis.robust.replace(asked=True, settings=settings), "coclusters")


def robust_whole(tab: Tab) -> Tab:
    """Go back from a part to the whole data, and to the split that gave that part."""
    steps = tab.analysis.recipe.preparation
    return _refitted(tab, steps.whole(), tab.analysis.robust.replace(asked=True, settings=steps.split), "robust")


def _refitted(tab: Tab, steps: Preparation, view: RobustView, screen: str) -> Tab:
    """Fit the open recipe, not the form: the split on screen knows nothing of changes that are still pending there."""
    pending = tab.page.draft if tab.draft != tab.analysis.recipe else None
    tab = fit(tab.with_page(draft=tab.analysis.recipe.replace(preparation=steps)))
    part = steps.model_dump(include={"part", "part_penalty", "part_modes"})
    draft = pending and pending.replace(preparation=pending.preparation.replace(**part))
    return tab.with_page(analysis=tab.analysis.replace(robust=view).with_focus(screen=screen), draft=draft)


def _with_view(tab: Tab, **changes: object) -> Tab:
    return tab.with_analysis(tab.analysis.replace(robust=tab.analysis.robust.replace(**changes)))
