"""What `cocluster inspect` and `cocluster run` do."""

from functools import cache
from pathlib import Path
from typing import Any

import click
import xarray as xr

from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.fitted import FittedTensor
from cocluster.analysis.planning import planned
from cocluster.analysis.results import Results
from cocluster.analysis.settings import Analysis, Recipe
from cocluster.analysis.studies.base import Context, Study
from cocluster.analysis.studies.stability import StabilityStudy
from cocluster.cli.output import check_inputs_survive, write_results
from cocluster.cli.request import requested
from cocluster.data.choices import Choice
from cocluster.data.examples import EXAMPLES, load_example
from cocluster.data.inspection import Inspection, inspect_file
from cocluster.data.settings import ReadOptions
from cocluster.decompose.cp.fit import fit_model
from cocluster.errors import InputError
from cocluster.evaluate.enrichment import mismatch
from cocluster.evaluate.gene_sets import read_gmt
from cocluster.export import saved
from cocluster.export.catalogue import EXPORTS
from cocluster.export.overview import terms_of
from cocluster.export.subject import ExportSubject
from cocluster.figures.standing import share_text, standing_of
from cocluster.figures.style import counted
from cocluster.prepare.preprocess import preprocess
from cocluster.prepare.suggest import suggest
from cocluster.tensor import check_loadable, labelled, shape_text

_N_DESCRIBED = 6


def inspect(file: Path, flags: dict[str, Any]) -> None:
    """Say how a file is read, and what preparation would make of it."""
    with requested(file, flags) as (analysis, files, _):
        _prepared(analysis, files)


def run(file: Path, out: Path, images: bool, flags: dict[str, Any]) -> None:
    """Analyse a file, and write every export."""
    with requested(file, flags) as (analysis, files, results):
        inputs = [file, *files.values()]
        check_inputs_survive(inputs, out, [*EXPORTS])
        if analysis.gene_sets:
            read_gmt(files[analysis.gene_sets])  # a bad file is refused before the fit
        subject = _analysed(analysis, files, results)
        if analysis.gene_sets and (words := mismatch(terms_of(subject))):
            click.echo(f"Note: {words}")
        try:
            write_results(subject, out, images, inputs)
        except OSError as error:
            raise InputError(f"Cannot write to {out}: {error.strerror}.") from None


def _analysed(analysis: Analysis, files: dict[str, Path], results: Results) -> ExportSubject:
    """Fit, and run the studies that the settings ask for. What a bundle holds is not computed again."""
    analysis, raw, x = _prepared(analysis, files)
    analysis = _within(analysis, x.shape)
    if analysis.stability or analysis.studies:
        check_loadable(x.data, "A study of stability, Tucker, correspondence analysis or robust PCA")

    def compute(recipe: Recipe, study: Study | None) -> Any:
        if study is None:
            return fit_model(x, recipe.fit)
        cells = x if recipe.preparation == analysis.recipe.preparation else preprocess(raw, **dict(recipe.preparation))
        return study.run(Context(cells, recipe.fit, lambda: model, files.__getitem__, lambda *_: None, raw=lambda: raw))

    asked, analysis = analysis.layers, results.holding(analysis, None, compute)
    fitted = FittedTensor(x, model := results.of(analysis))
    analysis = results.with_members(LayerFindings(fitted, analysis))
    for findings in ExportSubject(LayerFindings(fitted, analysis), analysis.title, files).layers:
        click.echo(_summary(findings))
        for n, words in enumerate(findings.descriptions[:_N_DESCRIBED], start=1):
            click.echo(f"  {n}. {words}")
    for notice in model.notices:
        click.echo(f"Note: {notice}")
    if model.scales and not (model.weights.any() or analysis.recipe.fit.keep_failed):
        click.echo("Note: no layer does better than chance. --keep-failed gives those that fail.")
    if any(layer.lines.is_set for layer in asked[model.n_layers :]):
        click.echo(f"Note: the fit has {counted(model.n_layers, 'layer')}, so the lines set for later ones are unused.")
    if analysis.stability:
        click.echo(f"Stability: {counted(len(analysis.stability.snr) * analysis.stability.repeats, 'refit')}")
        analysis = results.holding(analysis, StabilityStudy.for_analysis(analysis), compute)
    subject = ExportSubject(LayerFindings(fitted, results.complete(analysis, compute)), analysis.title, files, results)
    for method, result in subject.methods:
        click.echo(method.paragraph(result))
    return subject


def _summary(findings: LayerFindings) -> str:
    model, n = findings.fitted.model, findings.layer
    found = f"Layer {n + 1}: {counted(len(findings.result.coclusters), 'co-cluster')}"
    if standing := standing_of(model, n):
        return f"{found}; {share_text(model, n)} of the variance; {standing}"
    return f"{found}; {model.cpv[n]:.1%} of the variance explained so far"


def _within(analysis: Analysis, shape: tuple[int, ...]) -> Analysis:
    """Drop the colours' anchors that lie outside this tensor, since saved settings may come from another."""

    def is_inside(cell: tuple[int, ...]) -> bool:
        return len(cell) == len(shape) and all(i < n for i, n in zip(cell, shape, strict=True))

    layers = [layer.replace(anchors=[*filter(is_inside, layer.anchors)]) for layer in analysis.layers]
    modes = analysis.view.modes if len(analysis.view.modes) == len(shape) else ()
    return analysis.replace(layers=layers).with_view(modes=modes)


def _flag(choice: Choice) -> str:
    """Write the flag that makes a choice, with the values that it could take."""
    values = {"pool": "", "where": "COLUMN=LABEL", "header": "or --no-header"}
    return f"--{choice.field.replace('_', '-')} {values.get(choice.field, '|'.join([*choice.options][:12]))}".strip()


def _prepared(analysis: Analysis, files: dict[str, Path]) -> tuple[Analysis, xr.DataArray, xr.DataArray]:
    """Return the analysis with its plan, and the tensor as it is read and as it is prepared."""

    @cache
    def read(reading: ReadOptions) -> Inspection:
        return inspect_file(files[analysis.recipe.data], saved.with_side_files(reading, files))

    analysis, changes = planned(
        analysis, lambda one: read(one.reading), lambda one: labelled(read(one.reading).tensor, lazy=True)
    )
    recipe = analysis.recipe
    if recipe.data in EXAMPLES:
        raw = labelled(load_example(recipe.data))
        return analysis, raw, preprocess(raw, **dict(recipe.preparation))
    inspection = read(recipe.reading)
    click.echo("\n".join([*inspection.summary(), *[f"Note: {changes}"] * bool(changes)]))
    if inspection.tensor is None:
        asked = [_flag(choice) for choice in inspection.choices if choice.asked]
        raise InputError(inspection.problem + "".join(f"\nUse {flag}" for flag in asked))
    x = preprocess(inspection.tensor, **dict(recipe.preparation))
    lines = [f"Applied: {step}" for step in recipe.preparation.steps()]
    lines += [f"Prepared shape: {shape_text(x.shape)}"] * (x.shape != inspection.shape)
    lines += [f"Note: {note}" for note in x.attrs.get("notes", ()) if note not in inspection.notes]
    lines += [f"Suggested: {s.action}. {s.reason}" for s in suggest(inspection.tensor) if s.is_open(recipe.preparation)]
    for line in lines:
        click.echo(line)
    return analysis, inspection.tensor, x
