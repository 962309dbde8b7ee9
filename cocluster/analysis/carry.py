"""What an analysis keeps when its file is read another way or it is fitted again, and words for what it cannot."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from cocluster.analysis.mode_map import ModeMap
from cocluster.analysis.results import Results
from cocluster.analysis.settings import MAX_EARLIER, Analysis, EarlierLines, Layer, Name, Recipe
from cocluster.cluster.settings import LayerSettings
from cocluster.decompose.cp.model import CPModel
from cocluster.errors import InputError
from cocluster.prepare.selection import find_labels
from cocluster.prepare.summing import summed
from cocluster.tensor import mode_index

_LISTS = ("center_within", "center", "scale", "part_modes", "ordered", "unordered")
_NUMBERS = ("min_prevalence", "min_mean", "top")
_SAME_LAYER = 0.99
"""Two layers are the same if their cosine, and the ratio of their weights, are at least this."""


def reread(recipe: Recipe, moves: ModeMap, x: xr.DataArray) -> tuple[Recipe, list[str]]:
    """Make a recipe's preparation and fit follow their modes to the tensor `x`. Name the steps that cannot."""
    steps, fit, name = recipe.preparation, recipe.fit, moves.name
    sums = [(mode, by) for mode, by in steps.sum_by if name(mode) and by in x.coords and x[by].dims == (name(mode),)]
    x = summed(x, [(str(name(mode)), by) for mode, by in sums])

    def present(mode: str | int, labels: Sequence[str]) -> list[str]:
        new = name(mode)
        if new is None:
            return []
        return [*labels] if _has(x, new, labels) else [label for label in labels if _has(x, new, [label])]

    left = {
        step: [(mode, found) for mode, labels in getattr(steps, step) if (found := present(mode, labels))]
        for step in ("keep", "drop")
    }
    kept = steps.replace(
        **left,
        control=steps.control if steps.control and present(steps.control[0], steps.control[1:]) else None,
        sum_by=sums,
        pseudobulk=steps.pseudobulk if all(map(name, steps.pseudobulk or ())) else None,
        **{step: [(mode, n) for mode, n in getattr(steps, step) if name(mode)] for step in _NUMBERS},
        **{step: getattr(steps, step) if name(getattr(steps, step)) else None for step in ("cpm", "clr")},
        **{step: [mode for mode in getattr(steps, step) if name(mode)] for step in _LISTS},
    )
    lost = [step for step in steps.steps() if step not in kept.steps()]
    gone = [(n, old) for n, old in enumerate(moves.old.values()) if not name(n)]
    lost += [f"Non-negative {old}" for n, old in gone if fit.nonnegative is not True and fit.holds(n, old)]
    lost += [f"Zero, % of {old}" for n, old in gone if fit.sparsity and fit.sparsity[n] is not None]
    moved = kept.replace(
        **{
            step: [(name(mode), value) for mode, value in getattr(kept, step)]
            for step in ("sum_by", "keep", "drop", *_NUMBERS)
        },
        pseudobulk=kept.pseudobulk and moves.names(kept.pseudobulk),
        control=kept.control and (name(kept.control[0]), kept.control[1]),
        **{step: name(getattr(kept, step)) for step in ("cpm", "clr")},
        **{step: moves.names(getattr(kept, step)) for step in _LISTS},
    )
    shares = moves.each(fit.sparsity or ())
    fit = fit.replace(
        nonnegative=fit.nonnegative is True or moves.names(fit.nonnegative or ()) or False,
        sparsity=None if set(shares) == {None} else shares,
        bandwidth=moves.each(fit.bandwidth, "bic") if isinstance(fit.bandwidth, tuple) else fit.bandwidth,
    )
    return recipe.replace(preparation=moved, fit=fit), lost


def _has(x: xr.DataArray, mode: str, labels: Sequence[str]) -> bool:
    try:
        find_labels(x, mode_index(x, mode), labels)
    except InputError:
        return False
    return True


def refitted(old: Analysis, new: Analysis, moves: ModeMap, results: Results) -> tuple[Analysis, list[str]]:
    """Bring all that still applies from an analysis to a `new` one that holds only its fit. Say what stays behind."""
    layers, unmatched = _layers(old, new, moves, results)
    earlier = [one for one in old.earlier if one.recipe not in (old.recipe, new.recipe)]
    earlier += [EarlierLines(recipe=old.recipe, layers=old.layers)] * any(layer.lines.is_set for layer in old.layers)
    methods, notes = {}, []
    for name, method in old.methods.items():
        is_changed = (study := method.study()) and old.recipe.basis(study) != new.recipe.basis(study)
        methods[name], lost = method.refitted(moves, new.recipe.preparation if is_changed else None)
        notes += [lost] * bool(lost)
    if unmatched:
        notes.append(
            f"The lines that you set in layer{'s' * (len(unmatched) > 1)} {', '.join(str(n + 1) for n in unmatched)} "
            "belong to the earlier fit. They come back with Undo, or when you return to its settings."
        )
    if old.held_stability and old.digest() != new.digest():
        notes.append("The stability study was of the earlier fit. Run it again under Checks.")
    modes = [moves.position(mode) for mode in old.view.modes] if moves.keeps_all else ()
    analysis = old.replace(
        recipe=new.recipe,
        plan=old.plan if old.recipe.basis().reading == new.recipe.basis().reading else None,
        layers=layers,
        view=new.view.replace(show=old.view.show, modes=modes, tracks=old.view.tracks),
        focus=new.focus.replace(**old.focus.model_dump(include={"panel", "all_layers", "search", "n_groups"})),
        names=[_moved_name(name, moves, results) for name in old.names],
        earlier=[one for one in earlier if set(one.recipe.files) <= set(new.recipe.files)][-MAX_EARLIER:],
        **methods,
    )
    return analysis.with_result(new.held()), notes  # type: ignore[arg-type]


def _layers(old: Analysis, new: Analysis, moves: ModeMap, results: Results) -> tuple[list[Layer], list[int]]:
    """Return the new fit's layers with the lines that they inherit, and the old layers whose own lines find no heir."""
    fresh, heirs = old.layer.fresh(), _same_layers(results.of(old), results.of(new), moves)
    if old.recipe.is_thesis != new.recipe.is_thesis:
        # What is scored goes with that choice, and thresholds for one kind of values mean nothing for the other.
        fresh = fresh.replace(lines=fresh.lines.replace(score_on=(scored := new.layer.lines.score_on)))
        heirs = {before: after for before, after in heirs.items() if old.layers[before].lines.score_on == scored}
    layers = [fresh] * len(new.layers)
    for before, after in heirs.items():
        layer = old.layers[before]
        layers[after] = Layer.of(lines=moved_lines(layer.lines, moves), anchors=[*map(moves.each, layer.anchors)])
    for one in old.earlier:
        if one.recipe == new.recipe and len(one.layers) == len(layers):
            layers = [now if now.lines.is_set else then for now, then in zip(layers, one.layers, strict=True)]
    return layers, [n for n, layer in enumerate(old.layers) if layer.lines.is_set and n not in heirs]


def _same_layers(old: CPModel, new: CPModel, moves: ModeMap) -> dict[int, int]:
    if not moves.keeps_all or tuple(moves.each(old.shape)) != new.shape:
        return {}
    cosines = np.abs(np.prod([a.T @ b for a, b in zip(moves.each(old.factors), new.factors, strict=True)], axis=0))
    small, large = np.minimum.outer(old.weights, new.weights), np.maximum.outer(old.weights, new.weights)
    return {int(a): int(b) for a, b in np.argwhere((cosines >= _SAME_LAYER) & (small >= _SAME_LAYER * large))}


def moved_lines(lines: LayerSettings, moves: ModeMap) -> LayerSettings:
    """Make the number of clusters in each mode follow that mode."""
    return lines if lines.n_clusters == "auto" else lines.replace(n_clusters=moves.each(lines.n_clusters, "auto"))


def _moved_name(name: Name, moves: ModeMap, results: Results) -> Name:
    members = results.get(name.labels)
    if members is None or not moves.keeps_all or members.modes != tuple(moves.old.values()):
        return name
    members = members.rearranged(moves.each(range(len(members.modes))), tuple(moves.new.values()))
    return name.replace(members=members.identity, labels=results.add(members), lines=moved_lines(name.lines, moves))
