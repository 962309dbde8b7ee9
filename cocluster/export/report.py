"""One HTML file that shows the whole analysis, and opens offline."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from cocluster.data.examples import EXAMPLES
from cocluster.evaluate.association import association
from cocluster.evaluate.enrichment import TermIndex
from cocluster.evaluate.gene_sets import read_gmt
from cocluster.export.figures import figures, method_figures, standalone
from cocluster.export.methods import methods, settings_table
from cocluster.export.subject import Subject
from cocluster.figures import style
from cocluster.figures.checks import cpv_figure, stability_figure
from cocluster.figures.grid import PANELS_ACROSS, PANELS_DOWN
from cocluster.findings import Findings
from cocluster.tensor import shape_text

N_DESCRIBED, N_LEADING = 12, 10
"""The strongest co-clusters of a layer are described, as are all named ones, by this many members of each mode."""
N_TERMS, MAX_Q = 4, 0.05


def write(subject: Subject, path: Path) -> None:
    """Write the report."""
    fitted, study, terms = subject.findings.fitted, subject.stability, _terms(subject)
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"cell": _cell, "counted": style.counted, "ink_on": style.ink_on}
    templates.policies |= {"json.dumps_function": to_json_plotly, "json.dumps_kwargs": {}}
    page = templates.get_template("report.html.jinja").render(
        title=subject.title,
        example=EXAMPLES.get(subject.findings.analysis.recipe.data),
        shape=shape_text(fitted.x.shape),
        modes=fitted.names,
        notices=fitted.model.notices,
        data_notes=fitted.x.attrs.get("notes", ()),
        layers=[_layer(findings, terms) for findings in subject.layers],
        cpv=standalone(cpv_figure(fitted.model), "Variance explained"),
        study=study,
        others=[draw() for draw in method_figures(subject).values()],
        stability=study and standalone(stability_figure(study), "Agreement under added noise"),
        term_notes=[f"{mode}: {' '.join(index.notes)}" for mode, index in zip(fitted.names, terms, strict=True)],
        max_q=MAX_Q,
        methods=methods(subject) + [method.paragraph(result) for method, result in subject.methods],
        settings=settings_table(subject).groupby("step", sort=False),
        config=style.CONFIG,
        plotly=get_plotlyjs(),
    )
    path.write_text(page, encoding="utf-8")


def _terms(subject: Subject) -> list[TermIndex]:
    """Return what each mode can be tested for."""
    x, key = subject.findings.fitted.x, subject.findings.analysis.gene_sets
    gene_sets = read_gmt(subject.files[key]) if key else None
    return [TermIndex.of(x, mode, gene_sets) for mode in range(x.ndim)]


def _layer(findings: Findings, terms: list[TermIndex]) -> dict[str, Any]:
    drawn = {name: draw() for name, draw in figures(findings).items()}
    return {
        "number": findings.layer + 1,
        "gain": np.diff(findings.fitted.model.cpv, prepend=0)[findings.layer],
        "heatmap": drawn.pop("heatmap"),
        "is_paged": findings.n_panels[0] > PANELS_ACROSS or findings.n_panels[1] > PANELS_DOWN,
        "lines": [*drawn.values()],
        "coclusters": [*_coclusters(findings, terms)],
        "associations": association(findings.fitted.x, findings.fitted.model, findings.layer).to_dict("records"),
    }


def _coclusters(findings: Findings, terms: list[TermIndex]) -> Iterator[dict[str, Any]]:
    rows = zip(findings.result.coclusters, findings.names, findings.colours, strict=True)
    for n, (box, name, colour) in enumerate(rows, start=1):
        is_described = name is not None or n <= N_DESCRIBED
        leading = (
            [_leading(findings, mode, at, terms[mode]) for mode, at in enumerate(box.indices)] if is_described else []
        )
        yield {"number": n, "box": box, "name": name, "colour": colour, "leading": leading}


def _leading(findings: Findings, mode: int, indices: np.ndarray, terms: TermIndex) -> dict[str, Any]:
    """Return the members of one mode that have the largest loadings, and its most enriched terms."""
    loadings = findings.fitted.model.loadings(findings.layer)[mode][indices]
    first = indices[np.argsort(-np.abs(loadings), kind="stable")[:N_LEADING]]
    labels, tested = findings.fitted.labels[mode][first].tolist(), terms.test(indices)
    enriched = tested[tested["q"] < MAX_Q].head(N_TERMS).to_dict("records")
    return {
        "mode": findings.fitted.names[mode],
        "labels": labels,
        "n_more": len(indices) - len(first),
        "terms": enriched,
    }


def _cell(value: Any) -> str:
    """Write a table's cell for reading."""
    if isinstance(value, float):
        return "–" if pd.isna(value) else f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
