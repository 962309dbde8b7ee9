"""Choosing how figures are drawn and saved."""

import re
from typing import Literal

from callbacks.actions.numbers import number
from callbacks.loop.page import Tab
from cocluster.figures.paper import Paper


def paper(tab: Tab, name: Literal["width_mm", "font_size", "colour_range"], words: str) -> Tab:
    """Set the figures' width, font size or colour range. An empty box gives the default."""
    if not words.strip():
        value = getattr(Paper(), name)
    elif name == "colour_range":
        value = [number(part) for part in re.split(r"\s*(?:to|;|,\s)\s*|\s+", words.strip().replace("−", "-"))]
    else:
        value = number(words)
    return tab.with_analysis(tab.analysis.with_view(paper=tab.analysis.view.paper.replace(**{name: value})))


def course_by(tab: Tab, name: str) -> Tab:
    """Split a co-cluster's course along an ordered mode by an annotation's groups, or by none."""
    return tab.with_analysis(tab.analysis.with_view(course_by=name))
