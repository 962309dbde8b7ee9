"""How many cores this process may use."""

from functools import cache


@cache
def n_cores() -> int:
    """Count the cores within the process's CPU affinity and its container's quota."""
    import joblib

    return int(joblib.cpu_count())
