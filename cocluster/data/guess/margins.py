"""What a spreadsheet has at the edge of its values: totals, remarks and counters."""

import re
from collections.abc import Sequence

import numpy as np

from cocluster.data.build.block import Block, are_higher_ranks
from cocluster.data.formats.text.headers import number_in
from cocluster.data.plan import Revision, TablePlan
from cocluster.errors import listing
from cocluster.tensor import Floats

_SUMMARY = re.compile(r"(grand |row |col(umn)? )?(totals?|sum|mean|average|all)\W*|summe|gesamt|", re.IGNORECASE)
_REMARK = re.compile(r"(#|\*|notes?\b|source\b).*|\W+|(\S+\s+){3}.*", re.IGNORECASE | re.DOTALL)
# Totals are often computed before the cells are rounded.
_TOLERANCE = 0.01
# Any column is near the mean of others that hardly differ, so a mean must also be nearer than they are to it.
_SPREAD_SHARE = 0.2
# HTSeq's and STAR's counts of the reads that they could not assign.
_COUNTER = (
    r"^(__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous))$"
)


def with_margins(plan: TablePlan, block: Block) -> TablePlan:
    """Find final remarks, a last row or column that is called a total and adds up, counters, and higher ranks."""
    rows, notes, n_rows = block.rows, list[str](), block.rows.n_rows
    while rows.columns and n_rows > 2 and _is_margin(block, n_rows - 1):
        n_rows -= 1
        notes.append(f"Row {rows.row(n_rows):,} is a total or a remark, and was left out.")
    margins, has_lineages = list(range(n_rows, rows.n_rows)), False
    for key in rows.texts[:1]:
        is_counter = key.texts.str.contains(_COUNTER).to_numpy()[key.codes]
        if is_counter.any() and not is_counter.all():
            margins += np.flatnonzero(is_counter).tolist()
            names = listing(key.cells().filter(is_counter).to_list())
            notes.append(Revision(f"These rows count the reads that fit no gene, and were left out: {names}."))
        if has_lineages := bool(n_higher := are_higher_ranks(key).sum()):
            notes.append(Revision(f"{n_higher:,} rows of higher ranks sum up those below them, and were left out."))
    *values, last = (column[:n_rows] for column in block.arrays)
    heading = block.headings.text_at(len(values))
    is_named = len(values) > 1 and _SUMMARY.fullmatch(heading) is not None
    if has_total := is_named and _adds_up(values, last):
        notes.append(f"Column {heading!r} sums up the others, and was left out.")
    elif is_named and _adds_up(values, last, spread_share=np.inf):
        notes.append(
            Revision(f"Column {heading!r} is near the mean of the others, but is not their mean. It was kept.")
        )
    return plan.replace(margins=margins, has_total=has_total, has_lineages=has_lineages).noted(*notes)


def _is_margin(block: Block, row: int) -> bool:
    """Tell whether a row is a remark without values, or sums up the rows above it."""
    labels = [label for column in block.rows.texts if (label := column.text_at(row))]
    cells = np.array([values[row] for values in block.arrays])
    if np.isnan(cells).all():
        return _REMARK.fullmatch(" ".join(labels)) is not None
    # A sum that is dragged along the row also adds up id columns of numbers.
    words = [label for label in labels if number_in(label) is None] or labels
    return all(map(_SUMMARY.fullmatch, words)) and _adds_up(np.array(block.arrays).T[:row], cells)


def _adds_up(parts: Sequence[Floats] | Floats, whole: Floats, spread_share: float = _SPREAD_SHARE) -> bool:
    """Tell whether `whole`, wherever it is given, is the sum or the mean of the parts."""
    is_given = ~np.isnan(whole)
    block = np.asarray(parts)[:, is_given]
    total, counts = np.nansum(block, axis=0), np.maximum(np.count_nonzero(~np.isnan(block), axis=0), 1)
    spread = (np.nansum(np.abs(block - total / counts), axis=0) / counts).sum()
    tolerances = ((total, np.inf), (total / counts, spread_share * (spread + 1e-9 * np.abs(total).sum())))
    return bool(is_given.any()) and any(
        np.abs(summary - whole[is_given]).sum() <= min(_TOLERANCE * np.abs(summary).sum(), tolerance)
        for summary, tolerance in tolerances
    )
