"""The flags that stand for settings. Each is named as its field, and one that is not given keeps the default."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
SOURCE = click.Path(exists=True, path_type=Path)
_SIDE_FILE = click.Path(exists=True, dir_okay=False)


def _names(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for names in given for name in names.split(","))


def _numbers(context: click.Context, flag: click.Parameter, given: tuple[str, ...]) -> tuple[float, ...]:
    try:
        return tuple(map(float, _names(context, flag, given)))
    except ValueError:
        raise click.BadParameter("write numbers, as in -2,2.") from None


def _modes(context: click.Context, flag: click.Parameter, given: tuple[str, ...]) -> bool | tuple[str, ...]:
    return given == ("all",) or _names(context, flag, given)


def _pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[tuple[str, str]]:
    if any("=" not in pair for pair in given):
        raise click.BadParameter("write the mode, then =, then the value, as in drug=DMSO.")
    return [(pair.partition("=")[0], pair.partition("=")[2]) for pair in given]


def _pair(context: click.Context, flag: click.Parameter, given: str | None) -> tuple[str, str] | None:
    return _pairs(context, flag, (given,))[0] if given else None


def _labels(context: click.Context, flag: click.Parameter, given: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    pairs = _pairs(context, flag, given)
    return {mode: _names(context, flag, tuple(labels for m, labels in pairs if m == mode)) for mode, _ in pairs}


def _list(flag: str, words: str, metavar: str = "A,B", callback: Any = _names) -> Any:
    return click.option(flag, multiple=True, callback=callback, metavar=metavar, help=words)


def _all(*flags: Any) -> Callable[[Any], Any]:
    return lambda command: reduce(lambda decorated, flag: flag(decorated), reversed(flags), command)


reading = _all(
    _list("--modes", "The columns that index the tensor, in order."),
    click.option("--value", help="The column of values in a long table."),
    click.option("--samples", type=_SIDE_FILE, help="A sample sheet that describes a matrix's columns."),
    click.option("--split", help="The separator in column names such as IFNG_24, or 'none'."),
    click.option("--variable", help="The sheet or array to read."),
    click.option(
        "--aggregate",
        type=click.Choice(["mean", "median", "sum", "count"]),
        help="How to combine replicates, or count rows.",
    ),
    click.option("--annotations", type=_SIDE_FILE, multiple=True, help="A table to join to a mode by its labels."),
    click.option("--layout", type=click.Choice(["long", "wide", "slices"]), help="How the values are arranged."),
    click.option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    _list("--ignore", "Columns to leave out."),
    _list("--describing", "Columns that are annotations."),
    _list("--measured", "Columns that hold values."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", help="The text encoding, such as cp1251."),
    _list("--rename", "Give a mode another name.", "MODE=NAME", _pairs),
    _list("--order", "The order of the modes, by their names before --rename."),
    click.option(
        "--where", multiple=True, metavar="COLUMN=LABEL", help="Keep only such samples or rows. Repeat for more."
    ),
    click.option("--bins", multiple=True, metavar="COLUMN=N|EDGES", help="Cut a column into bins, as in day=0,30,90."),
    click.option("--min-samples", type=int, help="A cell with fewer is missing.  [default: 1; 10 for single cells]"),
    click.option(
        "--absent", type=click.Choice(["missing", "zero"]), help="What a cell is that the file does not give."
    ),
    click.option("--below-limit", type=click.Choice(["half", "limit", "zero", "missing"]), help="What <0.5 becomes."),
    click.option("--pool", is_flag=True, default=None, help="Combine replicates even if they are of unlike kinds."),
    click.option("--header-rows", type=int, help="How many rows name the columns."),
)

preparation = _all(
    _list("--sum-by", "Add up the labels that share an annotation, such as a genus.", "MODE=ANNOTATION", _pairs),
    _list("--keep", "Keep only these labels.", "MODE=A,B", _labels),
    _list("--drop", "Drop these labels.", "MODE=A,B", _labels),
    _list("--min-prevalence", "Drop the labels that are above zero in a smaller share of cells.", "MODE=0.1", _pairs),
    _list("--min-mean", "Drop the labels whose mean is lower.", "MODE=N", _pairs),
    click.option("--cpm", metavar="MODE", help="Counts per million over this mode."),
    click.option("--log2", is_flag=True, default=None, help="Take log2(x + 1)."),
    click.option("--clr", metavar="MODE", help="Centred log-ratio over this mode."),
    click.option("--pseudobulk", metavar="GENES=DONORS", callback=_pair, help="Centred log2 CPM of summed cells."),
    click.option("--control", metavar="MODE=LABEL", callback=_pair, help="Subtract this control."),
    _list("--top", "Keep the N labels that vary most.", "MODE=N", _pairs),
    _list("--center-within", "Subtract each label's own mean.", "MODE"),
    _list("--center", "Subtract the mean across this mode.", "MODE"),
    _list("--scale", "Give each label a root mean square of 1.", "MODE"),
    click.option("--part", type=click.Choice(["low_rank", "sparse"]), help="Keep only this part of a robust PCA."),
    click.option("--part-penalty", type=float, help="Larger makes that sparse part sparser.  [default: 1]"),
    _list("--part-modes", "The rows and columns of that robust PCA's slices.  [default: the longest two]"),
    _list("--ordered", "Modes with an order of their own, such as time.  [default: guessed]"),
    _list("--unordered", "Modes with none, whatever the guess."),
)

fit = _all(
    click.option("--decomposition", type=click.Choice(["sparse_cp", "cp"]), help="[default: sparse_cp]"),
    _list("--nonnegative", "The modes whose loadings may not be negative, or 'all'.", callback=_modes),
    click.option("--layers", "n_layers", metavar="N|auto", help="The number of layers.  [default: auto]"),
    click.option(
        "--noise",
        type=click.Choice(["auto", "equal"]),
        help="Learn each row's and sample's noise and test the layers, or take one level for all.  [default: auto]",
    ),
    click.option(
        "--keep-failed/--no-keep-failed", default=None, help="Also give the layers that are no better than chance."
    ),
    click.option("--refine/--no-refine", default=None, help="Refit the layers jointly.  [default: refine]"),
    click.option("--random-state", type=int, help="The seed of the starts.  [default: 0]"),
)

lines = _all(
    click.option(
        "--score", type=click.Choice(["msr", "msq"]), help="The score.  [default: msr, or msq where that is blind]"
    ),
    click.option(
        "--detail", type=click.Choice(["core", "grid"]), help="The few strong blocks, or all.  [default: core]"
    ),
    click.option("--score-on", type=click.Choice(["data", "layer"]), help="What is scored.  [default: data]"),
    click.option("--method", type=click.Choice(["hierarchical", "sign"]), help="[default: hierarchical]"),
    click.option("--linkage", type=click.Choice(["ward", "average", "complete", "single"]), help="[default: ward]"),
)

paper = _all(
    click.option("--width-mm", type=float, help="The width of the figures.  [default: 180]"),
    click.option("--font-size", type=float, help="The size of their labels, in points.  [default: 7]"),
    _list("--colour-range", "The ends of the heatmaps' colour scale, or one number for ± it.", "LOW,HIGH", _numbers),
)

studies = _all(
    click.option("--stability", is_flag=True, help="Add the stability study."),
    _list("--tucker", "Add a Tucker decomposition: one rank, or one a mode.", "RANKS"),
    click.option("--tucker-solver", type=click.Choice(["hooi", "hosvd", "gift", "silenced"]), default="hooi"),
    click.option(
        "--correspondence",
        type=click.Choice(["uncentred", "centred"]),
        is_flag=False,
        flag_value="uncentred",
        help="Add correspondence analysis.",
    ),
    click.option("--missing-as-zero", is_flag=True, help="In correspondence analysis, count missing cells as zero."),
    click.option("--robust-pca", is_flag=True, help="Add robust PCA and its rankings."),
)


def given_for(settings: Any, flags: dict[str, Any]) -> dict[str, Any]:
    """Return the flags that were given and are fields of a settings class."""
    return {
        name: value
        for name, value in flags.items()
        if name in settings.model_fields and value not in (None, (), [], {})
    }
