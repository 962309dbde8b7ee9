"""Moved to `formats.text`."""

from cocluster.data.formats.text.source import open_text

__all__ = ["open_text"]
