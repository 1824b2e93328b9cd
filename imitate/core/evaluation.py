"""Success rates, scores and returns, with their uncertainty."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from imitate.core.env import Outcome
from imitate.core.rollout import Step
from imitate.core.spec import Array

CONFIDENCE = 0.95


@dataclass(frozen=True, kw_only=True)
class ScoredOutcome(Outcome):
    """What a step returns in a task that gives partial credit."""

    scores: Array
    """Each episode's score if it ends here."""


@dataclass(frozen=True)
class Tally:
    """One entry for each episode, in the order of their starts. None where the task has none."""

    steps: Array
    returns: Array | None
    successes: Array | None
    scores: Array | None = None
    stop_reasons: Counter[str] = field(default_factory=Counter)
    """How often the actor gave each, over all the episodes."""


def tally(steps: Iterable[Step], episodes: int) -> Tally:
    """Add up a rollout of that many episodes, keeping none of its observations."""
    lengths = np.zeros(episodes, np.int64)
    returns, scores = np.zeros((2, episodes))
    successes = np.zeros(episodes, bool)
    stop_reasons = Counter[str]()
    rewarded = judged = scored = False
    for step in steps:
        lengths[step.episodes] += 1
        stop_reasons.update(filter(None, step.decision.stop_reasons or ()))
        if step.outcome.rewards is not None:
            returns[step.episodes] += step.outcome.rewards
            rewarded = True
        if step.outcome.success is not None:
            successes[step.episodes] = step.outcome.success
            judged = True
        if isinstance(step.outcome, ScoredOutcome):
            scores[step.episodes] = step.outcome.scores
            scored = True
    return Tally(
        lengths,
        returns if rewarded else None,
        successes if judged else None,
        scores if scored else None,
        stop_reasons,
    )


def standard_error(values: Array) -> float | None:
    """That of their mean. One value has none."""
    return float(values.std(ddof=1) / math.sqrt(len(values))) if len(values) > 1 else None


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The score interval of Wilson (1927), which stays honest at 0% and 100%."""
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    centre = (successes + z**2 / 2) / (trials + z**2)
    half = z / (trials + z**2) * math.sqrt(successes * (trials - successes) / trials + z**2 / 4)
    return (0.0 if successes == 0 else centre - half, 1.0 if successes == trials else centre + half)


def paired_p_value(first: Array, second: Array) -> float:
    """McNemar's exact test: the chance of so uneven a result between equally good actors."""
    wins, losses = int((first & ~second).sum()), int((second & ~first).sum())
    n = wins + losses
    # In logarithms, since exact binomial coefficients take minutes for a large evaluation.
    log_all = math.lgamma(n + 1) - n * math.log(2)
    tail = math.fsum(
        math.exp(log_all - math.lgamma(k + 1) - math.lgamma(n - k + 1))
        for k in range(min(wins, losses) + 1)
    )
    return 1.0 if abs(wins - losses) <= 1 else 2 * tail
