"""The settings of a stability study."""

from typing import Annotated

from pydantic import Field

from cocluster.options import Options


class StabilitySettings(Options):
    """The signal-to-noise ratios at which noise is added (eq. 3.3), and the refits at each."""

    snr: tuple[Annotated[float, Field(gt=0)], ...] = Field(default=(1, 2, 3, 4, 5), min_length=1, max_length=10)
    repeats: int = Field(default=10, ge=1, le=100)
