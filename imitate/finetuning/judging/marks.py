"""How a policy did in some episodes, and whether another really does better."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy.special import stdtr, stdtrit

from imitate.core.evaluation import (
    CONFIDENCE,
    Tally,
    paired_p_value,
    standard_error,
    wilson_interval,
)


@dataclass(frozen=True)
class Marks:
    """One of each for each episode. Where a task has no success rule, all are failures."""

    successes: tuple[bool, ...] = ()
    merits: tuple[float, ...] = ()
    """Scores, or else returns. They settle ties."""

    def __len__(self) -> int:
        return len(self.merits)

    def __add__(self, other: "Marks") -> "Marks":
        return Marks(self.successes + other.successes, self.merits + other.merits)

    @property
    def failures(self) -> int:
        return self.successes.count(False)

    @property
    def rate(self) -> float:
        return float(np.mean(self.successes))

    @property
    def merit(self) -> float:
        return float(np.mean(self.merits))

    @property
    def merit_error(self) -> float:
        return standard_error(np.array(self.merits)) or 0.0

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(sum(self.successes), len(self))

    @property
    def merit_interval(self) -> tuple[float, float]:
        half = float(stdtrit(max(1, len(self) - 1), (1 + CONFIDENCE) / 2)) * self.merit_error
        return self.merit - half, self.merit + half

    @property
    def rank(self) -> tuple[float, float]:
        """Cautious estimates, so that a few lucky episodes do not outrank many good ones."""
        return self.interval[0], self.merit - self.merit_error


def marks_of(tally: Tally) -> Marks:
    """An episode that diverged, and so has no return, gets the worst merit of them all."""
    assert tally.returns is not None
    merits = tally.returns if tally.scores is None else tally.scores
    is_sound = np.isfinite(tally.returns) & np.isfinite(merits)
    merits = np.where(is_sound, merits, merits[is_sound].min(initial=0))
    successes = np.zeros(len(merits), bool) if tally.successes is None else tally.successes
    return Marks(tuple(successes.tolist()), tuple(merits.tolist()))


def doubt(better: Marks, worse: Marks, *, paired: bool = False) -> float:
    """The chance of so large a lead between equals. `paired` marks come from the same starts.

    No lead in merit makes up for fewer successes.
    """
    if better.rate < worse.rate or min(len(better), len(worse)) < 2:
        return 1.0
    by_merit = _merit_doubt(better, worse, paired)
    if better.rate == worse.rate:
        return by_merit
    return min(by_merit, _success_doubt(better, worse, paired))


def _success_doubt(better: Marks, worse: Marks, paired: bool) -> float:
    if paired:
        return paired_p_value(np.array(better.successes), np.array(worse.successes)) / 2
    # Agresti and Caffo (2000): one more success and one more failure for each.
    rates = [((sum(own.successes) + 1) / (len(own) + 2), len(own) + 2) for own in (better, worse)]
    error = math.sqrt(sum(rate * (1 - rate) / count for rate, count in rates))
    return NormalDist().cdf((rates[1][0] - rates[0][0]) / error)


def _merit_doubt(better: Marks, worse: Marks, paired: bool) -> float:
    """Student's t-test."""
    lead, error = better.merit - worse.merit, math.hypot(better.merit_error, worse.merit_error)
    if paired:
        error = standard_error(np.subtract(better.merits, worse.merits)) or 0.0
    if not error:
        return float(lead <= 0)
    return float(stdtr(min(len(better), len(worse)) - 1, -lead / error))
