"""Env: many worlds stepped together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays, Spec


@dataclass(frozen=True)
class Start:
    """How one episode begins."""

    seed: int
    """Decides the starting state and the actor's noise."""
    state: Arrays | None = None
    """A saved simulator state, or some of its fields, to use in place of what the seed drew."""


@dataclass(frozen=True)
class Snapshot:
    """Some worlds at one instant."""

    observations: Arrays
    times: Array | None = None
    """Seconds on the world's own clock, if it has one."""
    states: Arrays | None = None
    """Everything a simulator needs to continue from here."""


@dataclass(frozen=True)
class Outcome:
    """What one action did in each of some worlds."""

    actions: Array
    """As executed, after any limits."""
    after: Snapshot
    """The true next observation, even where the episode has ended."""
    rewards: Array | None
    terminated: Array
    """The task itself has ended: no reward can follow."""
    truncated: Array
    """The episode was cut short, by a time limit for one."""
    success: Array | None = None
    """Whether the episode succeeds if it ends here. None if the task has no rule."""


class UnstableError(InputError):
    """A simulation diverged. The rows of `outcome` that are not flagged in `diverged` are sound."""

    def __init__(self, outcome: Outcome, diverged: Array) -> None:
        super().__init__(
            "the simulation diverged: a position, velocity or acceleration became huge or NaN. "
            "Check the state that it started from, and the task's parameters."
        )
        self.outcome, self.diverged = outcome, diverged


class Env(Protocol):
    """`size` independent worlds.

    `worlds` is always a sorted array of world numbers, and every array passed or returned has one
    row for each. Returned arrays belong to the caller. A world never resets by itself.
    """

    spec: Spec
    size: int

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot: ...

    def step(self, worlds: Array, actions: Array) -> Outcome: ...

    def render(self, world: int) -> Array:
        """A picture for people to watch: (height, width, 3) RGB bytes."""

    def close(self) -> None: ...
