"""The choices for preparing a tensor. Importing them loads no numerical library."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from cocluster.decompose.robust.settings import Penalty, RobustSettings, SliceModes
from cocluster.options import Options, as_several, none_as_empty

Mode: TypeAlias = str | NonNegativeInt
Modes: TypeAlias = Annotated[tuple[Mode, ...], BeforeValidator(none_as_empty)]
Label: TypeAlias = Annotated[str, BeforeValidator(str)]
Labels: TypeAlias = Annotated[tuple[Label, ...], BeforeValidator(as_several)]
LabelsByMode: TypeAlias = Annotated[tuple[tuple[Mode, Labels], ...], BeforeValidator(none_as_empty)]
Share: TypeAlias = Annotated[float, Field(gt=0, le=1)]
RobustPart: TypeAlias = Literal["low_rank", "sparse"]
TRANSFORMS = ("cpm", "log2", "clr", "pseudobulk")
PART_NAMES = {"low_rank": "low-rank part", "sparse": "sparse part"}


def _one_pair(given: Any) -> Any:
    """Let ``{mode: label}`` stand for the pair."""
    return next(iter(given.items())) if isinstance(given, Mapping) and len(given) == 1 else given


class Preparation(Options):
    """What is done to a tensor before it is fitted, in the order of the attributes below.

    A mode is given by its name or its position. Missing cells are ignored and stay missing.

    Attributes
    ----------
    sum_by : pairs (or a dict) of mode and annotation
        Add up the labels that share an entry of the annotation, such as a genus. The entries become the labels.
    keep, drop : pairs (or a dict) of mode and labels
        Keep only these labels, or all but these.
    min_prevalence, min_mean : pairs (or a dict) of mode and number
        Drop the labels that are above zero in a smaller share of their cells, or whose mean is lower.
    cpm : mode
        Counts per million: scale each sample so that it sums to a million over this mode, the genes.
    log2 : bool
        Take log2(x + 1).
    clr : mode
        Centred log-ratio: take logarithms, less their mean over this mode, the parts of each composition.
    pseudobulk : (mode, mode)
        For sums of cells: log2 counts per million over the first mode, the genes, centred across the second, the
        donors. Deep samples weigh more in the mean, and a value is missing where its sample is too shallow.
    control : (mode, label)
        Subtract this label's values from the other labels', and drop it.
    top : pairs (or a dict) of mode and count
        Keep the labels of the mode whose slices have the largest variance, in their original order.
    center_within : modes
        Subtract from the slice of each label of the mode its own mean.
    center : modes
        Subtract the mean across the mode, so that the values average zero over its labels at every
        combination of the other modes.
    scale : modes
        Divide the slice of each label of the mode by its root mean square, so that all its labels weigh the same.
    part : "low_rank" or "sparse"
        Keep only this part of a robust PCA.
    part_penalty, part_modes
        The `penalty` and `modes` of that `robust_pca`.
    ordered, unordered : modes
        Say that modes have an order of their own, such as time, or have none, in place of the guess. No value changes.
    """

    sum_by: Annotated[tuple[tuple[Mode, str], ...], BeforeValidator(none_as_empty)] = ()
    keep: LabelsByMode = ()
    drop: LabelsByMode = ()
    min_prevalence: Annotated[tuple[tuple[Mode, Share], ...], BeforeValidator(none_as_empty)] = ()
    min_mean: Annotated[tuple[tuple[Mode, PositiveFloat], ...], BeforeValidator(none_as_empty)] = ()
    cpm: Mode | None = None
    log2: bool = False
    clr: Mode | None = None
    pseudobulk: Annotated[tuple[Mode, Mode] | None, BeforeValidator(_one_pair)] = None
    control: Annotated[tuple[Mode, Label] | None, BeforeValidator(_one_pair)] = None
    top: Annotated[tuple[tuple[Mode, PositiveInt], ...], BeforeValidator(none_as_empty)] = ()
    center_within: Modes = ()
    center: Modes = ()
    scale: Modes = ()
    part: RobustPart | None = None
    part_penalty: Penalty | None = None
    part_modes: SliceModes = ()
    ordered: Modes = ()
    unordered: Modes = ()

    @model_validator(mode="after")
    def _one_logarithm(self) -> Self:
        if self.log2 and self.clr is not None:
            raise ValueError("The centred log-ratio takes a logarithm already. Choose it or log2(x + 1), not both.")
        if self.pseudobulk and (self.log2 or self.cpm is not None or self.clr is not None):
            raise ValueError("Pseudobulk takes log2 counts per million already. Choose no other transform with it.")
        return self

    @model_validator(mode="after")
    def _part_is_chosen(self) -> Self:
        if not self.part and (self.part_penalty or self.part_modes):
            raise ValueError("A robust PCA's penalty and modes need a part to keep: low_rank or sparse.")
        return self

    def steps(self) -> list[str]:
        """Say what is applied, in order.

        >>> Preparation(center="drug", top={"gene": 2000}).steps()
        ['Keep the top 2,000 of gene by variance', 'Centre across drug: subtract the mean over its labels']
        """
        return [
            *(f"Sum {_spoken(mode)} by {annotation}" for mode, annotation in self.sum_by),
            *(f"Keep only {_few(labels)} in {_spoken(mode)}" for mode, labels in self.keep),
            *(f"Drop {_few(labels)} from {_spoken(mode)}" for mode, labels in self.drop),
            *(
                f"Drop each {_spoken(m)} that is present in under {100 * p:g}% of samples"
                for m, p in self.min_prevalence
            ),
            *(f"Drop each {_spoken(mode)} with a mean under {least:g}" for mode, least in self.min_mean),
            *(f"Counts per million over {_spoken(mode)}" for mode in [self.cpm] if mode is not None),
            *["log2(x + 1)"] * self.log2,
            *(f"Centred log-ratio over {_spoken(mode)}" for mode in [self.clr] if mode is not None),
            *(
                f"Pseudobulk: log2 counts per million over {_spoken(genes)}, centred across {_spoken(donors)}"
                for genes, donors in filter(None, [self.pseudobulk])
            ),
            *([f"Subtract the control {self.control[1]} of {_spoken(self.control[0])}"] if self.control else []),
            *(f"Keep the top {n:,} of {_spoken(mode)} by variance" for mode, n in self.top),
            *(f"Centre within {_spoken(mode)}: subtract each label's own mean" for mode in self.center_within),
            *(f"Centre across {_spoken(mode)}: subtract the mean over its labels" for mode in self.center),
            *(f"Scale within {_spoken(mode)}: give each label a root mean square of 1" for mode in self.scale),
            *([self._part_step(self.part)] if self.part else []),
        ]

    @property
    def split(self) -> RobustSettings:
        """The settings of the robust PCA that gives `part`."""
        return RobustSettings(penalty=self.part_penalty or 1, modes=self.part_modes)

    def whole(self) -> Self:
        """Return the preparation without its robust PCA."""
        return self.replace(part=None, part_penalty=None, part_modes=())

    def _part_step(self, part: RobustPart) -> str:
        penalty = f", penalty {self.part_penalty:g}" if self.part_penalty else ""
        slices = f", slices along {' and '.join(map(_spoken, self.part_modes))}" * bool(self.part_modes)
        return f"Keep the {PART_NAMES[part]} of a robust PCA{penalty}{slices}"


def _spoken(mode: Mode) -> str:
    """Name a mode for a reader, who counts from 1."""
    return mode if isinstance(mode, str) else f"mode {mode + 1}"


def _few(labels: tuple[str, ...]) -> str:
    return ", ".join(labels[:5]) + (f" and {len(labels) - 5:,} more" if len(labels) > 5 else "")
