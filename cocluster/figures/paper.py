"""Figures at the size at which they are printed.

A figure is drawn in pixels of which its labels take ten, and scaled as a whole when it is saved. So the font size
decides how many pixels fit in the width, and no figure needs to know either.
"""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from cocluster.figures import style
from cocluster.options import Options

_FONT = "Arial, Helvetica, sans-serif"
_LABEL_PIXELS, _MIN_PIXELS = 10, 300
_POINTS_PER_MM = 72 / 25.4


class Paper(Options):
    """The width of saved figures, the size of their labels in points, and the ends of the heatmaps' colour scale."""

    width_mm: float = Field(default=180.0, ge=40, le=600)
    font_size: float = Field(default=7.0, ge=4, le=24)
    colour_range: tuple[float, float] | None = None

    @field_validator("colour_range", mode="before")
    @classmethod
    def _has_two_ends(cls, given: Any) -> Any:
        """Let one number stand for as far below zero as above."""
        if not isinstance(given, list | tuple) or len(given) == 2:
            return given
        if len(given) != 1 or not isinstance(given[0], int | float):
            raise ValueError("A colour range is two numbers, or one for as far below zero as above.")
        return -abs(given[0]), abs(given[0])

    @model_validator(mode="after")
    def _is_drawable(self) -> Self:
        if self.colour_range and self.colour_range[0] >= self.colour_range[1]:
            raise ValueError("A colour range must run from a lower to a higher value.")
        if self.pixels < _MIN_PIXELS:
            raise ValueError(
                f"Labels of {self.font_size:g} pt leave no room in a figure of {self.width_mm:g} mm. "
                "Choose a smaller font or a wider figure."
            )
        return self

    @property
    def pixels(self) -> int:
        """The width in which a figure is drawn."""
        return round(self.width_mm * _POINTS_PER_MM / self.font_size * _LABEL_PIXELS)

    def sheet(self, figure: style.Figure, title: str, subtitle: str, height: float) -> style.Figure:
        """Make a figure stand alone at this width, with a plot area of this height."""
        alone = style.standalone(figure, title, (self.pixels, 0), subtitle)
        layout = alone["layout"]
        layout["height"] = round(height + layout["margin"]["t"] + layout["margin"]["b"])
        layout["font"] = layout["font"] | {"family": _FONT}
        layout["meta"] = {"width_mm": self.width_mm}
        return alone
