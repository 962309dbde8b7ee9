"""An analysis away from its installation. Its files go by their roles, since an upload's key gives access to it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cocluster.analysis.migrations import VERSION
from cocluster.analysis.settings import Analysis, HeldResult, Recipe
from cocluster.analysis.studies.base import Study
from cocluster.data.examples import EXAMPLES
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.export.subject import ExportSubject

MAX_JSON_BYTES = 32 * 10**6


def roles(analysis: Analysis) -> dict[str, str]:
    """Return the role of each key that needs a file, which is every key but an example's name."""
    data, reading = analysis.recipe.data, analysis.recipe.reading
    tables = [(key, f"annotations-{n}") for n, key in enumerate(reading.annotations, start=1)]
    pairs = [*tables, (analysis.gene_sets, "gene-sets"), (reading.samples, "samples")]
    return {key: role for key, role in pairs if key is not None} | ({} if data in EXAMPLES else {data: "data"})


def with_side_files(reading: ReadOptions, new: Mapping[str, Any]) -> ReadOptions:
    """Replace the key of each side file with other text."""
    samples = reading.samples and str(new[reading.samples])
    return reading.replace(samples=samples, annotations=[str(new[key]) for key in reading.annotations])


def with_keys(analysis: Analysis, new: Mapping[str, str]) -> Analysis:
    """Replace the key of each file, and let go of any result that is of a file which has no new key."""

    def rekeyed(recipe: Recipe) -> Recipe:
        data = recipe.data if recipe.data in EXAMPLES else new[recipe.data]
        return recipe.replace(data=data, reading=with_side_files(recipe.reading, new))

    def result(held: HeldResult) -> HeldResult:
        study = held.study
        if study and study.gene_sets:
            study = study.replace(gene_sets=new[study.gene_sets])
        return held.replace(recipe=rekeyed(held.recipe), study=study)

    def is_known(recipe: Recipe, study: Study | None = None) -> bool:
        keys = recipe.files[recipe.data in EXAMPLES :] + ([study.gene_sets] if study and study.gene_sets else [])
        return all(key in new for key in keys)

    return analysis.replace(
        recipe=rekeyed(analysis.recipe),
        results=[result(held) for held in analysis.results if is_known(held.recipe, held.study)],
        earlier=[one.replace(recipe=rekeyed(one.recipe)) for one in analysis.earlier if is_known(one.recipe)],
    ).with_gene_sets(new[analysis.gene_sets] if analysis.gene_sets else None)


def portable(subject: ExportSubject) -> Analysis:
    """Return the analysis with its title, and with roles for keys."""
    analysis = subject.findings.analysis
    return with_keys(analysis, roles(analysis)).replace(title=subject.title[:200])


def settings_of(analysis: Analysis) -> Analysis:
    """Leave out all that ties an analysis to its results, so that it can be run on other data."""
    return analysis.replace(results=(), earlier=(), names=[name.replace(labels=None) for name in analysis.names])


def write(subject: ExportSubject, path: Path) -> None:
    """Write the settings as JSON."""
    path.write_text(settings_of(portable(subject)).model_dump_json(indent=2) + "\n", encoding="utf-8")


def read(path: Path) -> Analysis:
    """Read the settings that `write` wrote."""
    with path.open("rb") as file:
        fields = versioned(file.read(MAX_JSON_BYTES), "version", VERSION, path.name)
    return settings_of(analysis_from(fields, path.name))


def versioned(content: bytes, field: str, newest: int, name: str) -> dict[str, Any]:
    """Parse a JSON object whose `field` holds a version no later than `newest`."""
    try:
        document = json.loads(content)
        is_newer = document[field] > newest
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{name} is damaged, or was not saved by cocluster.") from None
    if is_newer:
        raise InputError(f"{name} was saved by a newer version of cocluster. Upgrade cocluster to open it.")
    return document


def analysis_from(fields: dict[str, Any], name: str) -> Analysis:
    """Validate the saved fields of an analysis."""
    try:
        return Analysis.of(**fields)
    except (InputError, TypeError) as error:
        raise InputError(f"{name} holds settings that cannot be used. {error}") from None
