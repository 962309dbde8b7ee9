"""The form for the next fit: preparation, then the fit's own settings. The sidebar and the import screen share it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import xarray as xr
from dash import html

from cocluster.analysis.settings import Analysis, Recipe
from cocluster.figures.style import counted
from cocluster.hosting.store.workspace import Source
from cocluster.prepare.ordering import ordering
from cocluster.prepare.settings import TRANSFORMS, Mode, Preparation
from cocluster.prepare.suggest import feature_mode
from cocluster.tensor import TAXON_NAME
from layouts.controls import button, field, hint, mark_changes, menu, tick, typed

_MODELS = {
    "sparse_cp": "Sparse CP",
    "sparse_cp+": "Non-negative sparse CP",
    "thesis": "As in the thesis",
    "cp": "Plain CP",
    "cp+": "Non-negative CP",
}
_NOISES = {"auto": "Learnt from the data", "equal": "Equal in all cells"}


def suggestions(steps: Preparation, source: Source) -> list[html.Div]:
    """Return the steps that the data seems to call for and has yet to get."""
    return [
        html.Div([html.P(s.reason), button(s.action, ["prepare", s.changes])], className="suggestion")
        for s in source.suggestions
        if s.is_open(steps)
    ]


def form(draft: Recipe, source: Source, x: xr.DataArray, fitted: Recipe | None = None) -> list[Any]:
    """Return the settings, with the modes that look ordered in `x` ticked so.

    Beside a fit, those that differ from the `fitted` ones are marked, and modes are folded.
    """
    unmarked = x.assign_attrs(ordered=(), unordered=())
    guessed = {str(name) for n, name in enumerate(x.dims) if ordering(unmarked, n) is not None}
    features = str(x.dims[feature_mode(x)])
    fields = _fields(draft, source, guessed, features, unfolded=fitted is None)
    if fitted and fitted != draft and fitted.reading == draft.reading:
        mark_changes(fields, _fields(fitted, source, guessed, features, unfolded=False))
    return fields


def applied(analysis: Analysis, names: Sequence[str]) -> list[str]:
    """Say what was done to the data and how it was fitted, given the names of the modes."""
    recipe = analysis.recipe
    fit, is_sparse = recipe.fit, recipe.fit.decomposition == "sparse_cp"
    model = "Sparse CP as in the thesis" if recipe.is_thesis else _MODELS[_model(recipe)]
    words = [model, counted(len(analysis.layers), "layer") + " (auto)" * (fit.n_layers == "auto")]
    if is_sparse:
        words += ["learnt noise" if recipe.tests_layers else "equal noise", *["not refined"] * (not fit.refine)]
    words += ["layers that fail shown"] * (recipe.tests_layers and fit.keep_failed)
    words += ["scored on the layer"] * (analysis.layer.lines.score_on == "layer")
    words += [
        f"{name} non-negative" for n, name in enumerate(names) if fit.nonnegative is not True and fit.holds(n, name)
    ]
    shares = zip(names, fit.sparsity if is_sparse and fit.sparsity else (), strict=False)
    words += [f"{100 * share:g}% of {name} zero" for name, share in shares if share is not None]
    return [*recipe.preparation.steps(), ", ".join(words)]


def _model(recipe: Recipe) -> str:
    return "thesis" if recipe.is_thesis else recipe.fit.decomposition + "+" * (recipe.fit.nonnegative is True)


def _fields(draft: Recipe, source: Source, guessed: set[str], features: str, unfolded: bool) -> list[Any]:
    steps = draft.preparation
    annotations = dict(source.inspection.annotations) if source.inspection else {}
    transform = _transform(steps, list(source.labels), features)
    return [
        html.Fieldset([html.Legend("Prepare"), transform, _control(steps, source.labels)]),
        *(
            _mode(draft, n, name, labels, name in guessed, unfolded, _counted(steps, name, features, annotations))
            for n, (name, labels) in enumerate(source.labels.items())
        ),
        _fit(draft),
    ]


def steps_list(steps: Sequence[str]) -> html.Ol | html.P:
    """Return the steps of a preparation."""
    return html.Ol([html.Li(step) for step in steps], className="steps") if steps else hint("Values as they were read.")


def _fit(draft: Recipe) -> html.Fieldset:
    fit = draft.fit
    words = (
        "Sparse CP holds the loadings that are only noise at zero. Plain CP keeps them all. "
        "The thesis's method is sparse CP with equal noise, not refined, and scored on the layer."
    )
    layers = typed(None if fit.n_layers == "auto" else fit.n_layers, ["n_layers"], "auto")
    noise = field(
        "Noise",
        menu(_NOISES, fit.noise, ["fit_setting", "noise"]),
        "Learnt: each row and sample has its own, and layers are tested against chance. Equal: they are not.",
    )
    failed = tick(
        "Show layers that fail", fit.keep_failed, ["fit_setting", "keep_failed"], "Those no better than chance."
    )
    refine = tick("Refine jointly", fit.refine, ["fit_setting", "refine"], "Separates overlapping layers.")
    return html.Fieldset(
        [
            html.Legend("Fit"),
            field("Model", menu(_MODELS, _model(draft), ["decomposition"]), words),
            field("Layers", layers, "Patterns to find. Left empty, as many as the data supports.", "inline"),
            *[noise, refine] * (fit.decomposition == "sparse_cp"),
            *[failed] * draft.tests_layers,
        ]
    )


def _transform(steps: Preparation, names: Sequence[str], features: str) -> html.Label:
    def option(cpm: Mode | None = None, log2: bool = False, clr: Mode | None = None, pseudobulk: Any = None) -> str:
        return json.dumps([cpm, log2, clr, pseudobulk])

    options = {option(): "None", option(log2=True): "log2(x + 1)"}
    for name in names:
        options[option(name)] = f"Counts per million over {name}"
        options[option(name, True)] = f"log2 counts per million over {name}"
        options[option(clr=name)] = f"Centred log-ratio over {name}"
    for name in (name for name in names if name != features):
        options[option(pseudobulk=(features, name))] = f"Pseudobulk, centred across {name}"
    now = {step: getattr(steps, step) for step in TRANSFORMS}
    chosen = option(**now)
    options.setdefault(chosen, ", ".join(Preparation(**now).steps()))
    words = "For counts and compositions. Choose the mode that lists what was counted."
    return field("Transform", menu(options, chosen, ["transform"], searchable=False), words)


def _control(steps: Preparation, labels: Mapping[str, Sequence[str]]) -> html.Label:
    controls: dict[Any, str]
    controls = {None: "None"} | {(name, one): f"{one} ({name})" for name, all_ in labels.items() for one in all_}
    controls.setdefault(steps.control, f"{steps.control[1]} ({steps.control[0]})" if steps.control else "")
    options = {json.dumps(control): words for control, words in controls.items()}
    choice = menu(options, json.dumps(steps.control), ["subtract"])
    return field("Subtract a control", choice, "Its values are subtracted from the other labels', and it is dropped.")


def _counted(steps: Preparation, name: str, features: str, annotations: Mapping[str, Sequence[str]]) -> list[Any]:
    """Return the steps for what was counted. Another mode has them only while one is in use."""
    by, share, mean = dict(steps.sum_by).get(name), dict(steps.min_prevalence).get(name), dict(steps.min_mean).get(name)
    if name != features and not (by or share or mean):
        return []
    groupings = {"": "Nothing"} | {one: one for one in (*annotations.get(name, ()), by) if one and one != TAXON_NAME}
    summing = field("Sum by", menu(groupings, by or "", ["sum_by", name]), "Add up those that share a genus, say.")
    prevalence = typed(f"{100 * share:g}" if share else None, ["min_prevalence", name], "any")
    level = typed(f"{mean:g}" if mean else None, ["min_mean", name], "any")
    return [
        *[summing] * (len(groupings) > 1),
        field("Present in, %", prevalence, "Drop those that are above zero in fewer samples.", "inline"),
        field("Least mean", level, "Drop those whose mean, as read, is lower.", "inline"),
    ]


def _mode(
    draft: Recipe, n: int, name: str, labels: Sequence[str], looks_ordered: bool, unfolded: bool, filters: list[Any]
) -> html.Details:
    steps, sparsity = draft.preparation, draft.fit.sparsity and draft.fit.sparsity[n]
    ticks = [
        tick(label, name in getattr(steps, step), ["prepare_mode", step, name], words)
        for step, label, words in (
            ("center_within", "Centre within", f"Subtract each {name}'s own mean."),
            ("center", "Centre across", f"Subtract the mean over every {name}, wherever the other modes meet."),
            ("scale", "Scale within", f"Give each {name} the same spread."),
        )
    ]
    top = typed(dict(steps.top).get(name), ["top", name], "all")
    zeros = typed(None if sparsity is None else f"{100 * sparsity:g}", ["sparsity", n], "auto")
    share = field("Zero, %", zeros, "The share of loadings held at zero. Left empty, BIC decides.", "inline")
    held = draft.fit.holds(n, name)
    is_ordered = not _lists(steps.unordered, n, name) and (looks_ordered or _lists(steps.ordered, n, name))
    words = f"{name} has an order of its own, as time and dose have, which figures keep."
    body = [
        tick("Ordered", is_ordered, ["order_mode", name, looks_ordered], words),
        *ticks,
        tick("Non-negative", held, ["nonnegative", n], f"No {name} may have a negative loading."),
        *filters,
        field("Keep top", top, "Keep only this many labels, those that vary most.", "inline"),
        *[share] * (draft.fit.decomposition == "sparse_cp"),
        field("Keep only", _picker(steps, "keep", name, labels, "all")),
        field("Drop", _picker(steps, "drop", name, labels, "none")),
    ]
    return html.Details([html.Summary(name), html.Div(body)], open=unfolded, className="mode")


def _lists(modes: Sequence[str | int], n: int, name: str) -> bool:
    return n in modes or name in modes


def _picker(steps: Preparation, step: str, name: str, labels: Sequence[str], empty: str) -> Any:
    picked, action = list(dict(getattr(steps, step)).get(name, ())), ["pick_labels", step, name]
    if not labels or name in dict(steps.sum_by):
        return typed(", ".join(picked), action, "labels, with commas")
    return menu({label: label for label in labels}, picked, action, multi=True, placeholder=empty)
