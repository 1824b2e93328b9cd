"""An episode's numbers as two tables, and the steps at either end in which nothing happens."""

from dataclasses import dataclass

import numpy as np

from imitate.core.episode import Episode
from imitate.core.spec import Array, Spec

STEADY = 0.02
"""The share of its range in the episode that a number may wander and yet be at rest."""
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


def idle_start(motion: Motion) -> int:
    """How many steps pass before the action changes or anything is seen to move.

    The step that causes the first movement is not idle, even if its action is like those before.
    """
    spans = motion.spans()
    # A component that is never used has only its noise for a range.
    command_spans = np.maximum(spans.actions, spans.actions.mean() if spans.actions.size else 0)
    commanded = _first_departure(motion.actions, STEADY * command_spans)
    jitter = (
        np.median(np.abs(np.diff(motion.observed, 2, axis=0)), axis=0) if len(motion) > 2 else 0
    )
    moved = _first_departure(motion.observed, np.maximum(STEADY * spans.observed, 5 * jitter))
    return min(commanded, moved - (moved < len(motion)))


def idle_end(motion: Motion) -> int:
    return idle_start(motion[::-1])


def _first_departure(values: Array, tolerance: Array) -> int:
    departed = (np.abs(values - values[0]) > tolerance).any(axis=1)
    return int(departed.argmax()) if departed.any() else len(values)
