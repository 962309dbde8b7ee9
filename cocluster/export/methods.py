"""Every setting of an analysis, as prose and as a table."""

from collections.abc import Iterator
from importlib.metadata import version
from itertools import compress
from typing import Any

import pandas as pd

from cocluster.analysis.findings import THRESHOLDS, LayerFindings
from cocluster.data.examples import EXAMPLES
from cocluster.decompose.cp.settings import FitSettings
from cocluster.export.saved import with_side_files
from cocluster.export.subject import ExportSubject
from cocluster.export.tables import grouping
from cocluster.figures.standing import standing_of
from cocluster.figures.style import counted
from cocluster.tensor import shape_text


def methods(subject: ExportSubject) -> list[str]:
    """Return the paragraphs of a methods section: the data and the fit, each layer, then the groups."""
    return [f"{_data(subject)} {_fit(subject.findings)}", *map(_layer, subject.layers), _groups(subject)]


def settings_table(subject: ExportSubject) -> pd.DataFrame:
    """Return a row for each setting, with the number used where it was left automatic."""
    return pd.DataFrame(_rows(subject), columns=["step", "setting", "value"])


def _rows(subject: ExportSubject) -> Iterator[tuple[str, str, str]]:
    analysis = subject.findings.analysis
    recipe = analysis.recipe
    yield from [("Analysis", "title", subject.title), ("Analysis", "cocluster version", version("cocluster"))]
    yield "Analysis", "data", _source(subject)
    if analysis.gene_sets:
        yield "Analysis", "gene sets", subject.files[analysis.gene_sets].name
    yield from (("Reading", name, _plain(value)) for name, value in _reading(subject).items())
    yield from (("Preparation", name, _plain(value)) for name, value in recipe.preparation if _is_given(value))
    yield "Fit", "decomposition", recipe.fit.decomposition
    found = {"n_layers": f"{len(analysis.layers)} (automatic)"} if recipe.fit.n_layers == "auto" else {}
    yield from (("Fit", name, _plain(value)) for name, value in (recipe.fit.arguments | found).items())
    for findings in subject.layers:
        used: dict[str, object] = {name: findings.curve(name).threshold for name in THRESHOLDS}
        used |= {"n_clusters": findings.n_clusters, "score": findings.score}
        used |= {"effect_threshold": findings.result.effect_threshold}
        for name, value in findings.lines:
            yield (
                f"Layer {findings.layer + 1}",
                name,
                _plain(used.get(name, value)) + " (automatic)" * (value == "auto"),
            )
    mode, n_groups, is_automatic = _grouped(subject)
    yield from [("Groups", "mode", mode), ("Groups", "n_groups", f"{n_groups}{' (automatic)' * is_automatic}")]
    if subject.stability is not None:
        yield from (("Stability", name, _plain(value)) for name, value in subject.stability.settings)


def _is_given(value: Any) -> bool:
    return value is not False and value not in (None, ())


def _plain(value: Any) -> str:
    """Write a setting in full.

    >>> _plain((("drug", ("a", "b")),)), _plain(None), _plain(True)
    ('(drug, (a, b))', 'none', 'yes')
    """
    if isinstance(value, tuple):
        return ", ".join(f"({_plain(part)})" if isinstance(part, tuple) else _plain(part) for part in value)
    return "none" if value is None else "yes" if value is True else "no" if value is False else str(value)


def _source(subject: ExportSubject) -> str:
    data = subject.findings.analysis.recipe.data
    if data in EXAMPLES:
        return f"the example “{EXAMPLES[data].title}”"
    name, steps = subject.files[data].name, "; ".join(subject.lent_after or ())
    return name if subject.lent_after is None else f"a shared copy of {name}" + f" (after: {steps})" * bool(steps)


def _reading(subject: ExportSubject) -> dict[str, Any]:
    """Return the reading options that were not left to a guess."""
    names = {key: path.name for key, path in subject.files.items()}
    return with_side_files(subject.findings.analysis.recipe.reading, names).model_dump(exclude_defaults=True)


def _data(subject: ExportSubject) -> str:
    fitted, recipe = subject.findings.fitted, subject.findings.analysis.recipe
    reading = "; ".join(f"{name}: {_plain(value)}" for name, value in _reading(subject).items())
    steps = "; ".join(recipe.preparation.steps())
    return (
        f"The data were read from {_source(subject)}{f' ({reading})' if reading else ''} and analysed with cocluster "
        f"{version('cocluster')}. {f'Preparation, in order: {steps}.' if steps else 'No preparation was applied.'} "
        f"The tensor analysed was {shape_text(fitted.x.shape)} ({' × '.join(fitted.names)}), with "
        f"{counted(fitted.n_missing, 'missing cell') if fitted.n_missing else 'no missing cells'}."
    )


def _fit(findings: LayerFindings) -> str:
    fit, fitted = findings.analysis.recipe.fit, findings.fitted
    held = list(compress(fitted.names, fit.constrained(fitted.x)))
    sign = "" if not held else "non-negative " if len(held) == len(fitted.names) else "semi-non-negative "
    kind, how = ("CP", "alternating least squares") if fit.decomposition == "cp" else ("sparse CP", _sparsity(fit))
    constraint = f"; non-negative loadings for {', '.join(held)}" if held else ""
    layers = counted(fitted.model.n_layers, "layer") + " (automatic)" * (fit.n_layers == "auto")
    return (
        f"A {sign}{kind} decomposition with {layers} was fitted ({how}{constraint}; "
        f"{counted(fit.starts, 'start')}; at most {counted(fit.max_iter, 'sweep')}; random state "
        f"{fit.random_state}), and explained {fitted.model.cpv[-1]:.1%} of the variance.{_noise(findings)} "
        "Co-clusters were found in each layer as in Tabakovic (2020), Co-clustering of Tensor Data Using Sparse "
        "Tensor Factorisation."
    )


def _noise(findings: LayerFindings) -> str:
    if (scales := findings.fitted.model.scales) is None:
        return " All cells were taken to be equally noisy, and no layer was compared with fits to scrambled data."
    column = "replicate sample" if scales.samples else "combination of the other modes' labels"
    return (
        f" A noise level was learnt for each {findings.fitted.names[scales.mode]} and each {column}, and "
        f"{counted(scales.n_gross, 'cell')} counted as gross. "
        "Each layer was compared with what the same fit finds in the same data with the structure destroyed, and "
        f"any that did no better was {'kept and marked' if findings.analysis.recipe.fit.keep_failed else 'left out'}."
    )


def _sparsity(fit: FitSettings) -> str:
    bandwidth = "chosen by BIC" if fit.bandwidth == "bic" else _plain(fit.bandwidth)
    sparsity = f"; shares of loadings held at zero, by mode: {_plain(fit.sparsity)}" if fit.sparsity else ""
    layers = "refitted jointly" if fit.refine else "found by deflation alone"
    return f"soft thresholds {bandwidth}{sparsity}; layers {layers}"


def _layer(findings: LayerFindings) -> str:
    lines, result = findings.lines, findings.result
    if not findings.fitted.model.weights[findings.layer]:
        why = "was empty" if findings.analysis.recipe.fit.decomposition == "cp" else "did not rise above the noise"
        return f"Layer {findings.layer + 1} {why}, and has no co-clusters."
    standing = standing_of(findings.fitted.model, findings.layer)
    stands = f" The layer's standing: {standing}." if standing else ""
    how = "by sign" if lines.method == "sign" else f"hierarchically ({lines.linkage.replace('ward', 'Ward')} linkage)"
    cuts = ", ".join(f"{n} for {name}" for name, n in zip(findings.fitted.names, findings.n_clusters, strict=True))
    score = {"msr": "mean squared residue (MSR)", "msq": "mean squared deviation from the mean (MSQ)"}[result.score]
    filter_at, merge_at = lines.thresholds(result.score)
    filtered = _step("blocks above {} were filtered out", "none was filtered out", result.filter_threshold, filter_at)
    background = _step(
        "Blocks with an effect under {} were background. ", "", result.effect_threshold, lines.effect_threshold
    )
    merged = _step("blocks were merged up to {}", "none was merged", result.merge_threshold, merge_at)
    return (
        f"In layer {findings.layer + 1}, the non-zero loadings were clustered {how}, with these numbers of clusters: "
        f"{cuts}. {background}Blocks were scored on the {lines.score_on} by {score}; {filtered}, and {merged}. "
        f"This gave {counted(len(result.coclusters), 'co-cluster')}.{stands}"
    )


def _grouped(subject: ExportSubject) -> tuple[str, int, bool]:
    fitted, (mode, asked) = subject.findings.fitted, grouping(subject)
    return fitted.names[mode], int(fitted.groups(mode, asked).max()) + 1, asked == "auto"


def _groups(subject: ExportSubject) -> str:
    mode, n_groups, is_automatic = _grouped(subject)
    return (
        f"The labels of {mode} were put in {counted(n_groups, 'group')}{' (automatic)' * is_automatic} by Ward's "
        "method, on their loadings in all layers together."
    )


def _step(done: str, skipped: str, used: float | None, given: object) -> str:
    return skipped if used is None else done.format(f"{used:.6g}" + " (automatic)" * (given == "auto"))
