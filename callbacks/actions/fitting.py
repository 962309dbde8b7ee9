"""The form for the next fit."""

from collections.abc import Callable
from typing import Literal

from pydantic import NonNegativeInt

from callbacks.actions.numbers import number, whole
from callbacks.page import Tab
from cocluster.analysis import Analysis
from cocluster.errors import InputError
from cocluster.store.library import new_key


def prepare_mode(tab: Tab, step: Literal["center", "scale"], mode: str, wanted: bool) -> Tab:
    """Centre or scale along a mode, or stop doing so."""
    preparation = tab.document.draft.preparation
    modes = [other for other in getattr(preparation, step) if other != mode] + [mode] * wanted
    return tab.with_draft(preparation=preparation.replace(**{step: modes}))


def top(tab: Tab, mode: str, words: str) -> Tab:
    """Keep the labels of a mode that vary most; nothing typed keeps all."""
    preparation = tab.document.draft.preparation
    kept = {other: n for other, n in preparation.top if other != mode} | ({mode: whole(words)} if words.strip() else {})
    return tab.with_draft(preparation=preparation.replace(top=kept))


def sparsity(tab: Tab, mode: NonNegativeInt, words: str) -> Tab:
    """Hold a percentage of a mode's loadings at zero; nothing typed leaves it to BIC."""
    settings = tab.document.draft.fit
    percent = number(words.removesuffix("%")) if words.strip() else None
    if percent is not None and not 0 <= percent < 100:
        raise InputError(f"The share of zero loadings must be at least 0% and under 100%, not {percent:g}%.")
    shares = list(settings.sparsity or [None] * tab.findings.fitted.x.ndim)
    shares[mode] = None if percent is None else percent / 100
    return tab.with_draft(fit=settings.replace(sparsity=shares if set(shares) != {None} else None))


def fit_setting(tab: Tab, name: str, value: bool | str) -> Tab:
    """Change one setting of the fit."""
    return tab.with_draft(fit=tab.document.draft.fit.replace(**{name: value}))


def fit(tab: Tab) -> Tab:
    """Fit the form. Cuts and thresholds belong to the old loadings, so they start again from automatic."""
    draft, old = tab.document.draft, tab.analysis
    if draft == old.recipe:
        return tab
    choices = old.layer.lines.model_dump(include={"method", "linkage", "score", "score_on"})
    analysis = Analysis.start(draft, **choices).with_view(show=old.view.show, modes=old.view.modes)
    return tab.opening(analysis, tab.document.key or new_key())


ACTIONS: tuple[Callable[..., Tab], ...] = (prepare_mode, top, sparsity, fit_setting, fit)
