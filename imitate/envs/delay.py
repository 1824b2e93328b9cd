"""Actions that take effect late."""

import math

import numpy as np

from imitate.core.spec import Array, Spec
from imitate.envs.drawn import Drawn, draw, ends, stream


class Delay:
    """A late action is in force for parts of two steps, so each step gets a mean of two actions,
    weighted by those parts. The effect therefore varies smoothly with the delay."""

    def __init__(self, seconds: Drawn, spec: Spec, size: int) -> None:
        assert spec.rate is not None
        self._setting, self._rate = seconds, spec.rate
        self._seconds = np.zeros(size)
        depth = math.floor(ends(seconds)[1] * spec.rate) + 1
        self._pending = np.zeros((size, depth, *spec.action.shape))
        """The latest first."""
        self.values = {"delay": self._seconds, "pending_actions": self._pending}

    def start(self, world: int, seed: int, resting: Array | float) -> None:
        """`resting` is the action that changes nothing, which holds until the first arrives."""
        (self._seconds[world],) = draw(stream(seed, "delay"), self._setting)
        self._pending[world] = resting

    def exchange(self, worlds: Array, actions: Array) -> Array:
        """Take the actions that are sent now, and give those that are in force."""
        sent = np.concatenate([actions[:, None], self._pending[worlds]], axis=1)
        self._pending[worlds] = sent[:, :-1]
        ages = np.arange(sent.shape[1])
        late = np.clip(self._seconds[worlds, None] * self._rate, 0, ages[-1])
        return np.vecmat(np.maximum(1 - np.abs(ages - late), 0), sent)
