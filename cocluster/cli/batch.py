"""What `cocluster inspect` and `cocluster run` do."""

from pathlib import Path
from typing import Any

import click
import xarray as xr

from cocluster.analysis import Analysis, Recipe
from cocluster.cli.flags import given_for
from cocluster.cluster.settings import LayerSettings
from cocluster.data.inspection import inspect_file
from cocluster.data.settings import ReadOptions
from cocluster.decompose.settings import FitSettings
from cocluster.decompose.sparse import sparse_cp
from cocluster.errors import InputError
from cocluster.export.tables import coclusters_table, members_table, to_csv
from cocluster.figures.style import counted
from cocluster.fitted import Fitted
from cocluster.prepare.preprocess import preprocess
from cocluster.prepare.settings import Preparation
from cocluster.prepare.suggest import suggest
from cocluster.tensor import shape_text


def inspect(file: Path, flags: dict[str, Any]) -> None:
    """Say how a file is read, and what preparation would make of it."""
    _prepared(file, _recipe(flags))


def run(file: Path, out: Path, flags: dict[str, Any]) -> None:
    """Analyse a file with automatic lines, and write the results."""
    analysis = Analysis.start(_recipe(flags), **given_for(LayerSettings, flags))
    x = _prepared(file, analysis.recipe)
    fitted = Fitted(x, sparse_cp(x, **dict(analysis.recipe.fit)))
    for n, layer in enumerate(analysis.layers):
        found = counted(len(fitted.result(n, layer.lines).coclusters), "co-cluster")
        click.echo(f"Layer {n + 1}: {found}; {fitted.model.cpv[n]:.1%} of the variance explained so far")
    for notice in fitted.model.notices:
        click.echo(f"Note: {notice}")
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / "coclusters.csv").write_bytes(to_csv(coclusters_table(fitted, analysis)))
        (out / "members.csv").write_bytes(to_csv(members_table(fitted, analysis)))
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from None


def _recipe(flags: dict[str, Any]) -> Recipe:
    parts = {"reading": ReadOptions, "preparation": Preparation, "fit": FitSettings}
    return Recipe.of(data="file", **{name: given_for(settings, flags) for name, settings in parts.items()})


def _prepared(file: Path, recipe: Recipe) -> xr.DataArray:
    inspection = inspect_file(file, recipe.reading)
    click.echo("\n".join(inspection.summary()))
    if inspection.tensor is None:
        asked = [f"--{c.field} {'|'.join([*c.options][:12])}".strip() for c in inspection.choices if c.asked]
        raise InputError(inspection.problem + "".join(f"\nUse {flag}" for flag in asked))
    x = preprocess(inspection.tensor, **dict(recipe.preparation))
    lines = [f"Applied: {step}" for step in recipe.preparation.steps()]
    lines += [f"Prepared shape: {shape_text(x.shape)}"] * (x.shape != inspection.shape)
    lines += [f"Note: {note}" for note in x.attrs.get("notes", ()) if note not in inspection.notes]
    lines += [f"Suggested: {s.action}. {s.reason}" for s in suggest(inspection.tensor) if s.is_open(recipe.preparation)]
    for line in lines:
        click.echo(line)
    return x
