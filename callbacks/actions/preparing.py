"""The preparation in the form for the next fit."""

import json
from typing import Any, Literal

from callbacks.actions.numbers import number, whole
from callbacks.loop.page import Tab
from cocluster.errors import InputError
from cocluster.prepare.search import terms
from cocluster.prepare.selection import find_labels
from cocluster.prepare.settings import TRANSFORMS, Preparation
from cocluster.prepare.summing import summed
from cocluster.tensor import mode_index


def prepare(tab: Tab, changes: dict[str, Any]) -> Tab:
    """Change some steps. A transform takes the place of the one before."""
    if changes.keys() & {*TRANSFORMS}:
        changes = Preparation().model_dump(include={*TRANSFORMS}) | changes
    return tab.with_draft(preparation=tab.draft.preparation.replace(**changes))


def transform(tab: Tab, choice: str) -> Tab:
    """Choose the transform, given as the JSON of its settings."""
    return prepare(tab, dict(zip(TRANSFORMS, json.loads(choice), strict=True)))


def subtract(tab: Tab, choice: str) -> Tab:
    """Choose the control, given as the JSON of its mode and label, or null."""
    return prepare(tab, {"control": json.loads(choice)})


def prepare_mode(tab: Tab, step: Literal["center_within", "center", "scale"], mode: str, wanted: bool) -> Tab:
    """Centre or scale along a mode, or stop doing so."""
    return prepare(
        tab, {step: [other for other in getattr(tab.draft.preparation, step) if other != mode] + [mode] * wanted}
    )


def order_mode(tab: Tab, mode: str, guessed: bool, wanted: bool) -> Tab:
    """Say whether a mode has an order of its own. Only a wish that differs from the guess is stored."""
    steps, same = tab.draft.preparation, (mode, mode_index(tab.workspace.raw(tab.draft), mode))
    marks = {mark: [m for m in getattr(steps, mark) if m not in same] for mark in ("ordered", "unordered")}
    marks["ordered" if wanted else "unordered"] += [mode] * (wanted != guessed)
    return prepare(tab, marks)


def top(tab: Tab, mode: str, words: str) -> Tab:
    """Keep the labels of a mode that vary most; nothing typed keeps all."""
    return _for_mode(tab, "top", mode, words.strip() and whole(words))


def sum_by(tab: Tab, mode: str, annotation: str) -> Tab:
    """Sum a mode by an annotation, or by none. Its labels change, so those that were kept or dropped are forgotten."""
    return _for_mode(_for_mode(_for_mode(tab, "keep", mode, ()), "drop", mode, ()), "sum_by", mode, annotation)


def min_prevalence(tab: Tab, mode: str, words: str) -> Tab:
    """Drop the labels that are present in a smaller percentage of their cells."""
    percent = number(words.strip().removesuffix("%")) if words.strip() else 0
    if not 0 <= percent <= 100:
        raise InputError("Type a percentage from 0 to 100.")
    return _for_mode(tab, "min_prevalence", mode, percent / 100)


def min_mean(tab: Tab, mode: str, words: str) -> Tab:
    """Drop the labels whose mean is lower."""
    return _for_mode(tab, "min_mean", mode, words.strip() and number(words))


def pick_labels(tab: Tab, step: Literal["keep", "drop"], mode: str, labels: list[str] | str) -> Tab:
    """Keep or drop labels, picked from a list or typed with commas, semicolons or tabs between them."""
    if isinstance(labels, str):
        x = summed(tab.workspace.raw(tab.draft), tab.draft.preparation.sum_by)
        find_labels(x, mode_index(x, mode), labels := terms(labels))
    return _for_mode(tab, step, mode, labels)


def _for_mode(tab: Tab, step: str, mode: str, value: object) -> Tab:
    by_mode = dict(getattr(tab.draft.preparation, step)) | {mode: value}
    return prepare(tab, {step: {name: given for name, given in by_mode.items() if given}})
