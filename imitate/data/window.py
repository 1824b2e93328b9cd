"""Part of a long array that stays on disk."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from imitate.core.episode import Series
from imitate.core.spec import Array


@dataclass(frozen=True)
class Window:
    """The rows `start:stop` of `source`, then those of `tail` if there is one."""

    source: Series
    start: int
    stop: int
    tail: "Window | None" = None

    @property
    def shape(self) -> tuple[int, ...]:
        rows = self.stop - self.start + (self.tail.shape[0] if self.tail else 0)
        return (rows, *self.source.shape[1:])

    def __getitem__(self, steps: Any) -> Array:
        wanted = np.arange(self.shape[0])[steps]
        rows = self.start + wanted.ravel()
        beyond = rows >= self.stop
        values = self.source[np.minimum(rows, self.stop - 1)]
        if self.tail and beyond.any():
            values[beyond] = self.tail[rows[beyond] - self.stop]
        return values.reshape(*wanted.shape, *self.shape[1:])
