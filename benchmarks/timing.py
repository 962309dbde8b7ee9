"""What the suites share. A suite is a module whose ``rows()`` yields `Row`s."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


class Row(NamedTuple):
    """One line of a suite's table."""

    case: str
    ours: str
    beside: str = ""
    result: str = ""


def median_time(work: Callable[[], object], repeats: int = 5) -> float:
    """Return the median wall time of some work, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def spoken(seconds: float) -> str:
    """Write a time to three digits."""
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def versus(case: str, ours: float, peer: str, theirs: float, remark: str = "") -> Row:
    """Return a row that compares two times."""
    return Row(case, spoken(ours), f"{peer} {spoken(theirs)}", f"{theirs / ours:.1f} ×" + (remark and f"; {remark}"))
