"""The errors and warnings that users meet."""

from collections.abc import Sequence


class InputError(ValueError):
    """Data or settings that cannot be used. The message names the cause and is fit to show to an analyst."""


class QuestionError(InputError):
    """A refusal that the field `answer` of the reading options would settle."""

    def __init__(self, message: str, answer: str = "") -> None:
        super().__init__(message)
        self.answer = answer


class SettingError(InputError):
    """A value that breaks a `rule`. The message names the field as Python does; the page puts its own label there."""

    def __init__(self, field: str, value: object, rule: str) -> None:
        super().__init__(field, value, rule)
        self.field, self.value, self.rule = field, value, rule

    def __str__(self) -> str:
        return f"Invalid {self.field}: {self.value!r:.80} (expected: {self.rule})."


class TooLargeError(InputError):
    """A method or an export needs the whole of a tensor that is not to be loaded."""


class ConvergenceWarning(UserWarning):
    """A fit stopped at its iteration limit."""


class DiskFullError(InputError):
    """There is no room to write."""

    def __str__(self) -> str:
        return "The server's disk is full, so this could not be stored. Everything saved before is safe."


def listing(names: Sequence[str], n_shown: int = 6) -> str:
    """Quote the first few names, and count the rest."""
    shown = ", ".join(repr(name[:60]) for name in names[:n_shown])
    return shown if len(names) <= n_shown else f"{shown} and {len(names) - n_shown:,} more"
