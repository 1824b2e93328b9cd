"""Episodes that are far from all the others, in length or in their values."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from imitate.core.spec import Array, Spec
from imitate.data.findings import Finding
from imitate.data.motion import Motion, observed_columns

LEAST_EPISODES = 5
LENGTH_FACTOR = 3
SPANS_AWAY = 3
"""How far beyond the usual range a value must lie, in widths of that range."""
TOUCH, TOUCH_ALLOWANCE = "force|torque|wrench|effort|contact|touch|tactile", 250
"""Such sensors read next to nothing until they meet something, as some episodes rightly do."""
MOST_COLUMNS = 512
"""Of observations. Two numbers are kept for each, for every episode."""


@dataclass(frozen=True)
class Outline:
    """All that is kept of an episode in order to compare it."""

    steps: int
    extremes: Array
    """The lowest and the highest of each action component, then of each observed column."""

    @classmethod
    def of(cls, motion: Motion) -> "Outline":
        values = np.hstack([motion.actions, motion.observed[:, :MOST_COLUMNS]])
        return cls(len(motion), np.array([values.min(axis=0), values.max(axis=0)], np.float32))


def outliers(outlines: Mapping[str, Outline], spec: Spec) -> Iterator[Finding]:
    if len(outlines) >= LEAST_EPISODES:
        yield from _by_length(outlines)
        yield from _by_values(outlines, spec)


def _by_length(outlines: Mapping[str, Outline]) -> Iterator[Finding]:
    """Tukey's far fences on the logarithm, but never close to the median, as if all were equal."""
    logarithms = np.log([outline.steps for outline in outlines.values()])
    lower, median, upper = np.quantile(logarithms, [0.25, 0.5, 0.75])
    shortest = min(lower - 3 * (upper - lower), median - np.log(LENGTH_FACTOR))
    longest = max(upper + 3 * (upper - lower), median + np.log(LENGTH_FACTOR))
    fault = f"the length is an outlier, far from the usual {np.exp(median):,.0f} steps,"
    for (name, outline), logarithm in zip(outlines.items(), logarithms, strict=True):
        if not shortest <= logarithm <= longest:
            yield Finding("outlier", name, fault, f"{outline.steps:,}")


def _by_values(outlines: Mapping[str, Outline], spec: Spec) -> Iterator[Finding]:
    lows, highs = np.stack([outline.extremes for outline in outlines.values()], axis=1)
    if not lows.size:
        return
    columns = [("action", c) for c in range(spec.action.size)]
    columns += observed_columns(spec)[:MOST_COLUMNS]
    low, high = np.quantile(lows, 0.25, axis=0), np.quantile(highs, 0.75, axis=0)
    # A column that seldom moves, such as an object's height, is judged by its array's widest.
    spans, owners = high - low, np.array([name for name, _ in columns])
    for owner in set(owners):
        allowance = TOUCH_ALLOWANCE if re.search(TOUCH, owner.lower()) else 1
        spans[owners == owner] = allowance * spans[owners == owner].max() or np.inf
    distances = np.maximum(low - lows, highs - high) / spans
    for name, own, least, most in zip(outlines, distances, lows, highs, strict=True):
        if own[column := int(own.argmax())] > SPANS_AWAY:
            value = most[column] if most[column] > high[column] else least[column]
            detail = "{}[{}] reaches {:.3g}".format(*columns[column], value)
            yield Finding("outlier", name, "values are outliers, far from all others,", detail)
