"""A Python script that finds the same members. Users' text enters it only through `repr`."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cocluster.analysis.findings import LayerFindings
from cocluster.data.examples import EXAMPLES
from cocluster.export.saved import roles
from cocluster.export.subject import ExportSubject
from cocluster.export.tables import grouping
from cocluster.prepare.settings import Preparation

_SCRIPT = '''\
"""Repeat an analysis made with cocluster {version}. Any data files must lie beside this script."""

from pathlib import Path

import pandas as pd

import cocluster
from cocluster.export.tables import groups_table, with_symbols, with_verdicts, write_csv

here = Path(__file__).resolve().parent

raw = {reading}
x = {preparation}
model = {fit}

layers = [
{layers}]
members = {{}}
for layer, lines in enumerate(layers[: model.n_layers]):
    result = cocluster.find_coclusters(x, model, layer, **lines)
    print(f"Layer {{layer + 1}}: {{len(result.coclusters)}} co-clusters", *model.standings[layer : layer + 1], sep="; ")
    members[layer + 1] = with_symbols(result.members(), x)

table = pd.concat(members, names=["layer"]).reset_index("layer")
write_csv(with_verdicts(table, model), here / {members_file!r})

groups = cocluster.joint_clusters(model, mode={mode}, n_clusters={n_groups!r})
write_csv(groups_table(x, {mode}, groups), here / {groups_file!r})
{others}'''


def write(subject: ExportSubject, path: Path) -> None:
    """Write the script."""
    analysis, places = subject.findings.analysis, _places(subject)
    recipe = analysis.recipe
    mode, n_groups = grouping(subject)
    script = _SCRIPT.format(
        version=version("cocluster"),
        reading=_reading(subject, places),
        preparation=_preparing(recipe.preparation),
        fit=_call(recipe.fit.decomposition, "x", _literals(recipe.fit.arguments)),
        layers="".join(f"    {_lines(findings)},\n" for findings in subject.layers),
        others="".join(f"\n{line}" for line in _others(subject, places)),
        mode=mode,
        n_groups=n_groups,
        members_file=_output("members.csv", places),
        groups_file=_output("joint-groups.csv", places),
    )
    path.write_text(script, encoding="utf-8")


def _output(name: str, places: dict[str, str]) -> str:
    """Return a name to write under that no input has."""
    while name in map(str.lower, places.values()):
        name = f"reproduced-{name}"
    return name


def _others(subject: ExportSubject, places: dict[str, str]) -> list[str]:
    recipe, lines = subject.findings.analysis.recipe, []
    current = recipe.preparation
    for method, _ in subject.methods:
        if (needed := recipe.basis(method.study()).preparation) != current:
            lines += ["# What follows was run on data prepared otherwise.", f"x = {_preparing(needed)}"]
            current = needed
        lines += method.script(lambda key: f"here / {places[key]!r}")
    return [*lines, ""] if lines else []


def _preparing(preparation: Preparation) -> str:
    return _call("preprocess", "raw", _literals(preparation.model_dump(exclude_defaults=True)))


def _places(subject: ExportSubject) -> dict[str, str]:
    """Return where the script seeks each file: by its name, in a folder for its role if two share a name."""
    role = roles(subject.findings.analysis)
    names = {key: subject.files[key].name for key in role}
    return {key: name if [*names.values()].count(name) == 1 else f"{role[key]}/{name}" for key, name in names.items()}


def _reading(subject: ExportSubject, places: dict[str, str]) -> str:
    recipe = subject.findings.analysis.recipe
    if recipe.data in EXAMPLES:
        return _call("load_example", repr(recipe.data), {})
    reading, paths = recipe.reading, {key: f"here / {place!r}" for key, place in places.items()}
    keywords = _literals(reading.model_dump(exclude_defaults=True))
    if reading.samples:
        keywords["samples"] = paths[reading.samples]
    if reading.annotations:
        keywords["annotations"] = f"[{', '.join(paths[key] for key in reading.annotations)}]"
    return _call("read_tensor", paths[recipe.data], keywords)


def _lines(findings: LayerFindings) -> str:
    lines = findings.lines
    keywords = lines.model_dump(
        include={"method", "linkage", "n_clusters", "score_on", "measures", "detail", "effect_threshold"}
    )
    keywords["score"] = findings.score
    keywords["filter_threshold"], keywords["merge_threshold"] = lines.thresholds(findings.score)
    return "dict(\n" + "".join(f"        {name}={value!r},\n" for name, value in keywords.items()) + "    )"


def _literals(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: repr(value) for name, value in values.items()}


def _call(function: str, first: str, keywords: dict[str, str]) -> str:
    arguments = [first, *(f"{name}={code}" for name, code in keywords.items())]
    inside = ", ".join(arguments)
    if len(inside) > 70:
        inside = "\n" + "".join(f"    {argument},\n" for argument in arguments)
    return f"cocluster.{function}({inside})"
