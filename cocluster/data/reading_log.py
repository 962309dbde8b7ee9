"""Moved to `cocluster.errors`."""

from cocluster.errors import QuestionError

__all__ = ["QuestionError"]
