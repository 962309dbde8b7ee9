"""An analysis away from its installation. Its files go by their roles, since an upload's key gives access to it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cocluster.analysis import Analysis
from cocluster.data.examples import EXAMPLES
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.export.subject import Subject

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
    """Replace the key of each file."""
    recipe = analysis.recipe
    data = recipe.data if recipe.data in EXAMPLES else new[recipe.data]
    recipe = recipe.replace(data=data, reading=with_side_files(recipe.reading, new))
    return analysis.replace(recipe=recipe).with_gene_sets(new[analysis.gene_sets] if analysis.gene_sets else None)


def portable(subject: Subject) -> Analysis:
    """Return the analysis with its title, and with roles for keys."""
    analysis = subject.findings.analysis
    return with_keys(analysis, roles(analysis)).replace(title=subject.title[:200])


def write(subject: Subject, path: Path) -> None:
    """Write the settings as JSON."""
    path.write_text(portable(subject).model_dump_json(indent=2) + "\n", encoding="utf-8")


def read(path: Path) -> Analysis:
    """Read the settings that `write` wrote."""
    with path.open("rb") as file:
        return analysis_from(versioned(file.read(MAX_JSON_BYTES), "version", 1, path.name), path.name)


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
