"""Stepping an Env at the pace of the clock on the wall."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from imitate.core.env import Env, Outcome, Snapshot, Start
from imitate.core.spec import Array
from imitate.core.timing import TOLERANCE

DEFAULT_RATE = 20.0
"""Steps a second, where the Spec has no rate."""


class RealTime:
    """Takes one step a period, and gives the times at which observations were really made.

    An episode's clock starts with its first step, so the wait for a person to get ready is no gap.
    After a stall the steps go on at their usual pace, with no race to catch up.
    """

    def __init__(self, env: Env) -> None:
        self.env, self.size = env, env.size
        self.nominal_rate = env.spec.rate or DEFAULT_RATE
        self.spec = replace(env.spec, rate=self.nominal_rate)
        self._period = 1 / self.nominal_rate
        self._due, self._duration = 0.0, np.inf
        self._origins = np.full(env.size, np.nan)

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot:
        self._origins[worlds] = np.nan
        return replace(self.env.reset(worlds, starts), times=np.zeros(len(worlds)))

    def wait(self) -> None:
        """Sleep until the next step is due. `step` does so itself, but an actor that waits first
        can then act on a person's very latest input."""
        time.sleep(max(0.0, self._due - time.monotonic()))

    def step(self, worlds: Array, actions: Array) -> Outcome:
        self.wait()
        began = time.monotonic()
        outcome = self.env.step(worlds, actions)
        seen = time.monotonic()

        # Keeping to the schedule stops small delays from adding up. A large one starts a new one.
        on_time = began - self._due <= TOLERANCE * self._period
        self._due = (self._due if on_time else began) + self._period
        # If the Env itself stalled, the next observation must not come on the heels of this one.
        usual, self._duration = min(self._duration, seen - began), seen - began
        self._due = max(self._due, seen + (1 - TOLERANCE) * self._period - usual)
        is_first = np.isnan(self._origins[worlds])
        self._origins[worlds[is_first]] = min(began, seen - self._period)
        return replace(outcome, after=replace(outcome.after, times=seen - self._origins[worlds]))

    def render(self, world: int) -> Array:
        return self.env.render(world)

    def close(self) -> None:
        self.env.close()
