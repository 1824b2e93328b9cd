"""How steadily steps came, judged by their timestamps."""

from dataclasses import dataclass

import numpy as np

from imitate.core.spec import Array

TOLERANCE = 0.25
"""A step is late if it takes longer than the period by more than this share of the period."""


@dataclass(frozen=True)
class Timing:
    steps: int = 0
    late: int = 0
    dropped: int = 0
    """The frames that would have fitted into the gaps, to the nearest whole one for each gap."""

    def __add__(self, other: "Timing") -> "Timing":
        return Timing(
            self.steps + other.steps, self.late + other.late, self.dropped + other.dropped
        )


def timing(timestamps: Array, rate: float) -> Timing:
    """Judge the gaps between timestamps, in seconds, that should have come `rate` a second."""
    periods = np.diff(timestamps) * rate
    late = periods[np.isfinite(periods) & (periods > 1 + TOLERANCE)]
    return Timing(len(periods), len(late), int(np.rint(late - 1).sum()))
