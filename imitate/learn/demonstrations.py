"""The steps to learn from, laid end to end."""

import hashlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from imitate.core.spec import Array, Arrays, Spec
from imitate.policy.condition import CONDITION
from imitate.policy.file import Source
from imitate.policy.inputs import Input

MOST_SAMPLED = 2**23
"""Numbers that statistics are taken from."""


@dataclass(frozen=True)
class Demonstrations:
    """Arrays have one row for each action, and may be larger than memory.

    `observations` and `actions` are float32 and flattened. Rows come in runs of consecutive steps:
    whole episodes, or the parts of one that a teacher labelled.
    """

    spec: Spec
    """Narrowed to the observations in `inputs` and `pictures`."""
    inputs: tuple[Input, ...]
    observations: Arrays
    actions: Array
    lengths: Array
    """Of each run."""
    episodes: Array
    """For each run, its episode's position in `episode_ids`."""
    episode_ids: tuple[str, ...] = ()
    """Those of each of the `sources` in turn."""
    sources: tuple[Source, ...] = ()
    task: str | None = None
    pictures: Arrays = field(default_factory=dict)
    """Of each camera, already shrunk."""
    from_robot: tuple[bool, ...] = ()
    """For each of the `sources`, whether it is a robot's among simulated ones."""

    def shifted(self, steps: int) -> Array:
        """For each row, the row that many steps later, held at the ends of its run."""
        ends = np.cumsum(self.lengths)
        first, last = np.repeat([ends - self.lengths, ends - 1], self.lengths, axis=1)
        return np.clip(np.arange(len(self.actions)) + steps, first, last)

    def blocks(self, runs: Array) -> Iterator[Array]:
        """The rows of the runs that are True in `runs`, in order, a memory-sized part at a time."""
        ends, most = np.cumsum(self.lengths), self._most_rows()
        for start, stop in np.append(0, ends)[true_spans(runs)]:
            for first in range(start, stop, most):
                yield np.arange(first, min(first + most, stop))

    def sample(self, runs: Array | None = None) -> "Demonstrations":
        """The runs that are True in `runs`, in memory, with no pictures; if large, some."""
        order = np.random.default_rng(0).permutation(len(self.lengths))
        order, most = order if runs is None else order[runs[order]], self._most_rows()
        chosen = np.sort(order[: 1 + np.searchsorted(self.lengths[order].cumsum(), most)])
        firsts, lengths = self.lengths.cumsum() - self.lengths, self.lengths.clip(max=most)
        rows = np.concatenate([firsts[run] + np.arange(lengths[run]) for run in chosen])
        return replace(
            self,
            observations={name: values[rows] for name, values in self.observations.items()},
            pictures={},
            actions=self.actions[rows],
            lengths=lengths[chosen],
            episodes=self.episodes[chosen],
        )

    def fingerprints(self) -> list[str]:
        """A short hash of each run's vectors, by which it is known in any copy of its dataset."""
        vectors = [values for name, values in self.observations.items() if name != CONDITION]
        ends = np.cumsum(self.lengths).tolist()
        return [
            hashlib.sha256(
                np.hstack([v[start:stop] for v in (*vectors, self.actions)]).tobytes()
            ).hexdigest()[:12]
            for start, stop in itertools.pairwise([0, *ends])
        ]

    def _most_rows(self) -> int:
        row = sum(values[0].size for values in (*self.observations.values(), self.actions))
        return max(1, MOST_SAMPLED // row)


def true_spans(flags: Array) -> Array:
    """A (start, stop) row for each unbroken stretch of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
