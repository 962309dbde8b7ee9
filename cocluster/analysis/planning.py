"""An analysis keeps the plan by which its file was read, whatever a later release would guess."""

from collections.abc import Callable

import xarray as xr

from cocluster.analysis.carry import moved_lines, reread
from cocluster.analysis.mode_map import ModeMap
from cocluster.analysis.settings import Analysis, Layer, Recipe
from cocluster.data.examples import EXAMPLES
from cocluster.data.inspection import Inspection
from cocluster.data.plan import UNRECORDED


def planned(
    analysis: Analysis, inspect: Callable[[Recipe], Inspection | None], raw: Callable[[Recipe], xr.DataArray]
) -> tuple[Analysis, str]:
    """Store the plan in an analysis that has none, or make its reading follow the one that it has.

    Release 0.1.0 stored none. Its analyses take today's reading, and the words that are returned say what that changes.
    """
    recipe, stored = analysis.recipe, analysis.plan
    found = None if recipe.data in EXAMPLES else inspect(recipe)
    if found is None:
        return (analysis if stored is None else analysis.replace(plan=None)), ""
    if stored == UNRECORDED:
        return _revised(analysis, found, inspect, raw)
    if stored is None:
        return analysis.replace(plan=found.plan), ""
    if stored == found.plan or recipe.reading.plan:
        return analysis, ""

    def pinned(one: Recipe) -> Recipe:
        is_same = one.basis().reading == recipe.basis().reading
        return one.replace(reading=one.reading.replace(plan=stored)) if is_same else one

    results = [held.replace(recipe=pinned(held.recipe)) for held in analysis.results]
    earlier = [one.replace(recipe=pinned(one.recipe)) for one in analysis.earlier]
    return analysis.replace(recipe=pinned(recipe), results=results, earlier=earlier), ""


def _revised(
    analysis: Analysis,
    found: Inspection,
    inspect: Callable[[Recipe], Inspection | None],
    raw: Callable[[Recipe], xr.DataArray],
) -> tuple[Analysis, str]:
    """Bring an analysis of release 0.1.0 to the tensor that its file now gives. Its names and notes stay."""
    recipe, words = analysis.recipe, list[str]()
    if found.problem and not any(choice.asked and choice.field == "pool" for choice in found.choices):
        # The columns that were chosen may have been those of a misread header.
        reading = recipe.reading.replace(modes=None, value=None, ignore=(), describing=(), measured=())
        words.append("The columns that were chosen no longer fit, so their roles were guessed.")
        found = inspect(recipe := recipe.replace(reading=reading)) or found
    if any(choice.asked and choice.field == "pool" for choice in found.choices):
        words.append(f"{found.problem} They are still pooled.")
        found = inspect(recipe := recipe.replace(reading=recipe.reading.replace(pool=True))) or found
    if found.problem:
        return analysis, ""
    if found.plan and found.plan.tables[0].are_cells and not recipe.reading.modes:
        words.append("The modes of single cells were guessed anew.")
    if not (words or found.revisions):
        return analysis.replace(plan=found.plan), ""
    modes = dict(zip(found.read_modes, found.modes, strict=True))
    moves, view = ModeMap(modes, modes), analysis.view
    recipe, lost = reread(recipe, moves, raw(recipe))
    words += [f"These settings no longer apply, and were taken out: {'; '.join(lost)}."] * bool(lost)
    analysis = analysis.replace(
        recipe=recipe,
        plan=found.plan,
        layers=[Layer(lines=moved_lines(layer.lines, moves)) for layer in analysis.layers],
        view=type(view).of(layer=view.layer, show=view.show),
        focus=analysis.focus.replace(cell=None, mode=0, grouped_mode=0),
        **{name: method.refitted(moves, None)[0] for name, method in analysis.methods.items()},
    )
    shape = " × ".join(f"{n:,} ({mode})" for mode, n in zip(found.modes, found.shape, strict=True))
    start = f"This analysis was saved by release 0.1.0. Its file is now read as {shape}."
    return analysis, " ".join([start, *found.revisions, *words, "Names and notes are kept."])
