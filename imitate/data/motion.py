"""An episode's numbers as two tables, and the steps at either end in which nothing happens."""

from dataclasses import dataclass

import numpy as np

from imitate.core.episode import Episode
from imitate.core.spec import Array, Spec

STEADY = 0.02
"""The share of its range in the episode that a number may wander and yet be at rest."""
SHORTEST_REST = 3
USUAL_RATE = 15.0
"""Steps that stand for a second where a dataset states no rate."""


def vector_names(spec: Spec) -> list[str]:
    return [name for name, feature in spec.observations.items() if feature.kind != "image"]


def observed_columns(spec: Spec) -> list[tuple[str, int]]:
    """For each column of `Motion.observed`, the observation and the position within it."""
    return [(n, column) for n in vector_names(spec) for column in range(spec.observations[n].size)]


def steps_in(seconds: float, spec: Spec) -> int:
    return round(seconds * (spec.rate or USUAL_RATE))


@dataclass(frozen=True)
class Motion:
    """Both are (steps, columns). `observed` has all observations but images, side by side."""

    observed: Array
    actions: Array

    @classmethod
    def of(cls, episode: Episode, spec: Spec) -> "Motion":
        """The episode must have a step."""
        steps = len(episode)
        seen = [episode.observations[n][:steps].reshape(steps, -1) for n in vector_names(spec)]
        observed = np.hstack([np.empty((steps, 0)), *seen])
        return cls(observed, episode.actions.reshape(steps, -1).astype(float))

    def __len__(self) -> int:
        return len(self.actions)

    def __getitem__(self, steps: slice) -> "Motion":
        return Motion(self.observed[steps], self.actions[steps])

    def spans(self) -> "Motion":
        """One row, with the range of each column."""
        return Motion(np.ptp(self.observed, axis=0)[None], np.ptp(self.actions, axis=0)[None])

    def scales(self) -> "Motion":
        """`spans`, but an action component that is never used has only noise for a range."""
        spans = self.spans()
        usual = spans.actions.mean() if spans.actions.size else 0
        return Motion(spans.observed, np.maximum(spans.actions, usual))

    def __add__(self, other: "Motion") -> "Motion":
        return Motion(self.observed + other.observed, self.actions + other.actions)


def idle_start(motion: Motion) -> int:
    """How many steps pass before the action changes or anything is seen to move."""
    commanded, moved = _steady_steps(motion)
    # The step that causes the first movement is not idle, even if its action is like those before.
    idle = min(commanded, moved - (moved < len(motion)))
    return idle if idle >= SHORTEST_REST else 0


def idle_end(motion: Motion) -> int:
    return min(_steady_steps(motion[::-1]))


def _steady_steps(motion: Motion) -> tuple[int, int]:
    """For how long the action, and for how long the observations, stay as they begin."""
    scales, bends = motion.scales(), np.abs(np.diff(motion.observed, 2, axis=0))
    jitter = np.median(bends, axis=0) if len(bends) else 0
    return (
        _first_departure(motion.actions, STEADY * scales.actions),
        _first_departure(motion.observed, np.maximum(STEADY * scales.observed, 5 * jitter)),
    )


def _first_departure(values: Array, tolerance: Array) -> int:
    departed = (np.abs(values - values[0]) > tolerance).any(axis=1)
    return int(departed.argmax()) if departed.any() else len(values)
