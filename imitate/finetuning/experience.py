"""Experience: episodes as one table, with what the starting policy proposed at every row."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from imitate.core.spec import Array, Arrays


@dataclass(frozen=True)
class Experience:
    """An episode of T steps has T + 1 consecutive rows. In the last, nothing was done."""

    observations: Arrays
    """Those that are not pictures, flattened to float32, as are the next four."""
    proposals: Array
    insights: Array
    """What a policy with cameras has drawn from them. Otherwise there are no columns."""
    actions: Array
    """As executed."""
    offsets: Array
    """From the proposal, as the explorer drew them and before any limit. 0 if it did not act."""
    rewards: Array
    left: Array
    """The steps to come in the episode: T at its first row, and 0 at its last."""
    terminated: Array
    """Whether the row's episode comes to a true end, after which there is no reward."""
    success: Array
    """Whether the row's episode ends in success."""

    def __len__(self) -> int:
        return len(self.left)

    @property
    def steps(self) -> Array:
        """The rows at which an action was taken."""
        return np.flatnonzero(self.left)

    @property
    def firsts(self) -> Array:
        """Each episode's first row."""
        return np.flatnonzero(np.roll(self.left, 1) == 0)

    def __getitem__(self, rows: Array) -> "Experience":
        """Choose whole episodes, or the result is no Experience."""
        columns = {name: getattr(self, name)[rows] for name in _COLUMNS}
        observations = {name: values[rows] for name, values in self.observations.items()}
        return replace(self, observations=observations, **columns)


_COLUMNS = [column.name for column in fields(Experience) if column.name != "observations"]


def joined(parts: Sequence[Experience]) -> Experience:
    """With the observations that the first has."""
    names = parts[0].observations
    observations = {name: np.concatenate([p.observations[name] for p in parts]) for name in names}
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS}
    return Experience(observations, **columns)
