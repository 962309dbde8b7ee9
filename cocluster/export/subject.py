"""What every export is made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cocluster.findings import Findings


@dataclass(frozen=True, eq=False)
class Subject:
    """An analysis with its fit, and what lies around it.

    Attributes
    ----------
    findings : Findings
    title : str
    files : mapping of str to Path
        The file behind each key of `Analysis.files`; an example has none.
    stability
        The stability study, if one has been run for these lines.
    """

    findings: Findings
    title: str
    files: Mapping[str, Path]
    stability: Any = None
