"""One HTML file that shows the whole analysis, and opens offline."""

from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.studies.recurrence import MOVED, recurrence
from cocluster.data.examples import EXAMPLES
from cocluster.evaluate.association import association
from cocluster.evaluate.enrichment import TermIndex
from cocluster.export.figures import figures, heatmap_page, method_figures, part_words
from cocluster.export.methods import methods, settings_table
from cocluster.export.overview import terms_of
from cocluster.export.subject import ExportSubject
from cocluster.export.tables import further_tables, grouping
from cocluster.figures import style
from cocluster.figures.across_layers import annotation_figure
from cocluster.figures.checks import cpv_figure, stability_figure
from cocluster.figures.grid import PANELS_ACROSS, PANELS_DOWN
from cocluster.figures.noise import LearntNoise, number_text
from cocluster.figures.overview import Overview
from cocluster.figures.standing import layer_title, standing_of
from cocluster.figures.style import standalone
from cocluster.tensor import shape_text

N_DESCRIBED, N_LEADING = 12, 10
"""The strongest co-clusters of a layer are described, as are all named ones, by this many members of each mode."""
N_TERMS, MAX_Q = 4, 0.05
MAX_PAGES = 12
"""The most pages of slices drawn for a layer."""
N_GROUPED = 60
"""The labels listed for a group."""
N_ROWS, N_COLUMNS = 20, 9
"""How much is shown of each of the other methods' key tables."""

_KEY_TABLES = {
    "ca-chi-squared": "Correspondence analysis: partition of chi-squared",
    "ca-inertias": "Correspondence analysis: inertias",
    "tucker-variance": "Tucker: variance by rank",
    "tucker-sets": "Tucker: the gene set of each component",
    "robust-pca-ranking": "Robust PCA: ranking",
    "robust-pca-enrichment": "Robust PCA: enrichment of the top of the ranking",
    "plain-pca-ranking": "Plain PCA: ranking",
    "plain-pca-enrichment": "Plain PCA: enrichment of the top of the ranking",
}


def write(subject: ExportSubject, path: Path) -> None:
    """Write the report."""
    fitted, study, terms = subject.findings.fitted, subject.stability, terms_of(subject)
    part, tables = part_words(subject.findings.analysis.recipe), further_tables(subject)
    noise = LearntNoise.of(fitted.x, fitted.model, fitted.labels)
    overview = Overview(fitted.x, fitted.model, terms)
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"cell": _cell, "counted": style.counted, "ink_on": style.ink_on, "number": number_text}
    templates.policies |= {"json.dumps_function": to_json_plotly, "json.dumps_kwargs": {}}
    page = templates.get_template("report.html.jinja").render(
        title=subject.title,
        example=EXAMPLES.get(subject.findings.analysis.recipe.data),
        shape=shape_text(fitted.x.shape),
        part=part,
        modes=fitted.names,
        notices=fitted.model.notices,
        data_notes=fitted.x.attrs.get("notes", ()),
        overview=[overview.figure(part), *([annotation_figure(overview, part)] if overview.associations else [])],
        layers=[_layer(findings, terms) for findings in subject.layers],
        cpv=standalone(cpv_figure(fitted.model), "Variance explained", subtitle=part),
        noise=noise,
        noise_figures=[standalone(f, title, subtitle=part) for title, f in noise.figures()] if noise else [],
        lost_names=subject.lost_names,
        groups=_groups(subject),
        study=study,
        others=[draw() for draw in method_figures(subject).values()],
        stability=study and standalone(stability_figure(study), "Agreement under added noise", subtitle=part),
        recurrences=[recurrence(findings, study) for findings in subject.layers] if study else [],
        moved=MOVED,
        key_tables=[_excerpt(title, name, tables[name]) for name, title in _KEY_TABLES.items() if name in tables],
        term_notes=[f"{mode}: {' '.join(index.notes)}" for mode, index in zip(fitted.names, terms, strict=True)],
        max_q=MAX_Q,
        methods=methods(subject) + [method.paragraph(result) for method, result in subject.methods],
        settings=settings_table(subject).groupby("step", sort=False),
        config=style.CONFIG,
        plotly=get_plotlyjs(),
    )
    path.write_text(page, encoding="utf-8")


def _layer(findings: LayerFindings, terms: list[TermIndex]) -> dict[str, Any]:
    drawn = {name: draw() for name, draw in figures(findings).items() if name != "heatmap"}
    across, down = (
        range(0, findings.slices.n_panels[0], PANELS_ACROSS),
        range(0, findings.slices.n_panels[1], PANELS_DOWN),
    )
    pages = islice(product(range(len(down)), range(len(across))), MAX_PAGES)
    views = [findings.analysis.with_view(page_down=row, page_across=column) for row, column in pages]
    return {
        "number": findings.layer + 1,
        "title": layer_title(findings.fitted.model, findings.layer),
        "standing": standing_of(findings.fitted.model, findings.layer),
        "description": findings.description,
        "is_core": findings.lines.detail == "core",
        "gain": np.diff(findings.fitted.model.cpv, prepend=0)[findings.layer],
        "heatmaps": [heatmap_page(LayerFindings(findings.fitted, view)) for view in views],
        "n_pages": len(across) * len(down),
        "lines": [*drawn.values()],
        "coclusters": [*_coclusters(findings, terms)],
        "associations": association(findings.fitted.x, findings.fitted.model, findings.layer).to_dict("records"),
    }


def _coclusters(findings: LayerFindings, terms: list[TermIndex]) -> Iterator[dict[str, Any]]:
    rows = zip(findings.result.coclusters, findings.names, findings.colours, findings.descriptions, strict=True)
    for n, (box, name, colour, description) in enumerate(rows, start=1):
        is_described = name is not None or n <= N_DESCRIBED
        leading = (
            [_leading(findings, mode, at, terms[mode]) for mode, at in enumerate(box.indices)] if is_described else []
        )
        yield {"number": n, "box": box, "name": name, "colour": colour, "description": description, "leading": leading}


def _leading(findings: LayerFindings, mode: int, indices: np.ndarray, terms: TermIndex) -> dict[str, Any]:
    """Return the leading members of one mode, and its most enriched terms."""
    first = findings.cut.blocks.ranked(mode, indices)[:N_LEADING]
    labels, tested = findings.fitted.labels[mode][first].tolist(), terms.test(indices)
    enriched = tested[tested["q"] < MAX_Q].head(N_TERMS).to_dict("records")
    return {
        "mode": findings.fitted.names[mode],
        "labels": labels,
        "n_more": len(indices) - len(first),
        "terms": enriched,
    }


def _groups(subject: ExportSubject) -> dict[str, Any]:
    """Return the grouped mode, and each group's size and first labels."""
    fitted, (mode, n_groups) = subject.findings.fitted, grouping(subject)
    groups = fitted.groups(mode, n_groups)
    members = [fitted.labels[mode][groups == group] for group in range(groups.max() + 1)]
    return {"mode": fitted.names[mode], "members": [(len(labels), labels[:N_GROUPED].tolist()) for labels in members]}


def _excerpt(title: str, name: str, table: pd.DataFrame) -> dict[str, Any]:
    shown = table.iloc[:N_ROWS, :N_COLUMNS]
    columns = [(head, pd.api.types.is_numeric_dtype(kind)) for head, kind in shown.dtypes.items()]
    rows = shown.to_numpy(object).tolist()
    return {"title": title, "name": name, "columns": columns, "rows": rows, "shape": table.shape}


def _cell(value: Any) -> str:
    """Write a table's cell for reading."""
    if isinstance(value, float):
        return "–" if pd.isna(value) else f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
