"""Actor: observations in, actions out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from imitate.core.spec import Array, Arrays

DISCARDED = "discarded"
"""The stop reason of an episode that its actor does not want kept."""


@dataclass(frozen=True)
class Decision:
    """What an actor proposes for some worlds, one row each."""

    actions: Array
    acted_by: str | Sequence[str]
    """Who chose: one name, or one for each row where actors take turns."""
    extras: Arrays = field(default_factory=dict)
    """Named numbers to keep with the step, such as a label or a log-probability. The names are
    the same at every step."""
    stop_reasons: Sequence[str | None] | None = None
    """A reason makes this action the last of its episode."""


class Actor(Protocol):
    """Acts in many worlds at once. `worlds` is as for `Env`; returned arrays are the caller's."""

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        """Forget the past in these worlds, and draw any noise for them from these seeds."""

    def decide(self, worlds: Array, observations: Arrays) -> Decision: ...


@dataclass(frozen=True)
class Reflex:
    """An actor with no memory: a function of the current observations."""

    name: str
    function: Callable[[Arrays], Array]

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        pass

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        return Decision(self.function(observations), self.name)
