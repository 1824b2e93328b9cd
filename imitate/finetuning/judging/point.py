"""A point of the curve of a fine-tuning, and the curve as one line of text."""

from collections.abc import Sequence
from dataclasses import dataclass

BARS = "▁▂▃▄▅▆▇█"
MOST_BARS = 24


@dataclass(frozen=True)
class Point:
    """How the policy did on tuning seeds, as it stood at one moment."""

    seconds: float
    env_steps: int
    episodes: int
    merit: float
    """The mean score, or else the mean return."""
    success: float | None = None

    @property
    def value(self) -> float:
        return self.merit if self.success is None else self.success

    def __str__(self) -> str:
        value = f"mean {self.merit:.3g}" if self.success is None else f"{self.success:.1%} success"
        return f"{self.env_steps:,} steps, {value} in {self.episodes:,} episodes"


def sparkline(curve: Sequence[Point]) -> str:
    """Successes are drawn from 0 to 1, and anything else over its own range."""
    values = [point.value for point in curve[:: -len(curve) // MOST_BARS]][::-1]
    low, high = (min(values), max(values)) if curve[-1].success is None else (0, 1)
    shares = (min(1, max(0, (value - low) / (high - low or 1))) for value in values)
    return "".join(BARS[round(share * (len(BARS) - 1))] for share in shares)
