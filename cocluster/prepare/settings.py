"""The choices for preparing a tensor. Importing them loads no numerical library."""

from typing import Annotated, TypeAlias

from pydantic import BeforeValidator, NonNegativeInt, PositiveInt

from cocluster.options import Options, none_as_empty

Mode: TypeAlias = str | NonNegativeInt


class Preparation(Options):
    """What is done to a tensor before it is fitted: `top`, then `center`, then `scale`.

    A mode is given by its name or its position. Missing cells are ignored and stay missing.

    Attributes
    ----------
    top : pairs (or a dict) of mode and count
        Keep the labels of the mode whose slices have the largest variance, in their original order.
    center : modes
        Subtract the mean across the mode, so that the values average zero over its labels at every
        combination of the other modes.
    scale : modes
        Divide the slice of each label of the mode by its root mean square, so that all its labels weigh the same.
    """

    center: Annotated[tuple[Mode, ...], BeforeValidator(none_as_empty)] = ()
    scale: Annotated[tuple[Mode, ...], BeforeValidator(none_as_empty)] = ()
    top: Annotated[tuple[tuple[Mode, PositiveInt], ...], BeforeValidator(none_as_empty)] = ()

    def steps(self) -> list[str]:
        """Say what is applied, in order.

        >>> Preparation(center="drug", top={"gene": 2000}).steps()
        ['Keep the top 2,000 of gene by variance', 'Centre across drug: subtract the mean over its labels']
        """
        return [
            *(f"Keep the top {n:,} of {_spoken(mode)} by variance" for mode, n in self.top),
            *(f"Centre across {_spoken(mode)}: subtract the mean over its labels" for mode in self.center),
            *(f"Scale within {_spoken(mode)}: give each label a root mean square of 1" for mode in self.scale),
        ]


def _spoken(mode: Mode) -> str:
    """Name a mode for a reader, who counts from 1."""
    return mode if isinstance(mode, str) else f"mode {mode + 1}"
