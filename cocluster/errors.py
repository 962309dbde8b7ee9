"""The errors and warnings that users meet."""


class InputError(ValueError):
    """Data or settings that cannot be used. The message names the cause and is fit to show to an analyst."""


class ConvergenceWarning(UserWarning):
    """A fit stopped at its iteration limit."""


class DiskFullError(InputError):
    """There is no room to write."""

    def __str__(self) -> str:
        return "The server's disk is full, so this could not be stored. Everything saved before is safe."
