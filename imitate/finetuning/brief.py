"""What a fine-tuning is given: its orders, and someone to keep its work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch

from imitate.core.actor import Actor
from imitate.core.env import Env
from imitate.core.episode import Episode
from imitate.core.spec import Array, Arrays, Spec
from imitate.finetuning.judging.playoff import Candidate
from imitate.finetuning.judging.point import Point
from imitate.finetuning.methods import Method
from imitate.policy.architecture import Architecture


@dataclass(frozen=True)
class Brief:
    env: Env
    spec: Spec
    """What the starting policy observes."""
    base: Callable[[int], Actor]
    """Makes the starting policy's actor for so many worlds."""
    architecture: Architecture
    """Of the correction, but for its trunk, which is the method's choice."""
    extremes: Sequence[Array]
    """Actions that enclose all that the starting policy can propose, where that is known."""
    episodes: Sequence[Episode]
    method: str | None
    learning_rate: float | None
    trials: int
    """The episodes of the final evaluation."""
    keep_going: bool
    seed: int
    device: torch.device


class Keeper(Protocol):
    """Keeps the work safe, and the user informed."""

    def resume(self, method: Method, expected: Arrays) -> Arrays | None:
        """What the same run last saved, if anything."""

    def is_due(self, best: Candidate | None) -> bool:
        """Whether it is time to save."""

    def save(self, arrays: Arrays, best: Candidate | None) -> None: ...

    def show(self, curve: Sequence[Point]) -> None: ...

    def warn(self, message: str) -> None: ...
