"""The members as GMT: a line for each mode of each co-cluster."""

import re
from collections.abc import Iterator
from pathlib import Path

from cocluster.analysis.findings import LayerFindings
from cocluster.export.catalogue import slug
from cocluster.export.subject import ExportSubject
from cocluster.figures.standing import has_failed, layer_title

_SEPARATORS = re.compile(r"[^\S ]")


def write(subject: ExportSubject, path: Path) -> None:
    """Write the sets, with gene symbols where a mode has them."""
    labels = [[_SEPARATORS.sub(" ", label) for label in mode.tolist()] for mode in subject.findings.fitted.labels]
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for findings in subject.layers:
            file.writelines(_lines(findings, labels))


def _lines(findings: LayerFindings, labels: list[list[str]]) -> Iterator[str]:
    model, layer = findings.fitted.model, findings.layer
    prefix = f"layer{layer + 1}" + "_failed" * has_failed(model, layer)
    for n, (cocluster, name) in enumerate(zip(findings.result.coclusters, findings.names, strict=True), start=1):
        words = [f"{layer_title(model, layer)}, co-cluster {n}", *((name.name, name.note) if name else ())]
        description = _SEPARATORS.sub(" ", ": ".join(filter(None, words)))
        for mode, indices in enumerate(cocluster.indices):
            title = f"{prefix}_cocluster{n}_mode{mode + 1}_{slug(findings.fitted.names[mode])}"
            members = dict.fromkeys(labels[mode][index] for index in indices.tolist())
            yield "\t".join([title, description, *members]) + "\n"
