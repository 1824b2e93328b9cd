"""Learner: what every method of reinforcement learning offers, and what it starts from."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from imitate.core.spec import Arrays
from imitate.finetuning.arena import Arena, Explorer
from imitate.finetuning.experience import Experience
from imitate.policy.correction import Correction
from imitate.policy.normaliser import Normaliser


class DivergedError(ArithmeticError):
    """Learning cannot go on. The message names what stopped being finite."""


@dataclass(frozen=True)
class Groundwork:
    arena: Arena
    correction: Correction
    """Standardised and bounded, and as yet changing nothing."""
    privileged: Normaliser | None
    """Standardises the task's vectors that the correction may not see, for the critic alone."""
    first: Experience
    """The starting policy's own attempts."""
    demonstrated: Experience | None
    """As recorded, to be imitated. It has only the policy's observations, and no rewards."""
    replayed: Experience | None
    """The demonstrations' actions taken again in the task, which gave these rewards itself."""
    waypoints: list[Arrays]
    """Simulator states from the replays that succeeded, to start episodes from."""

    @property
    def success_rate(self) -> float:
        """Of the starting policy's own attempts."""
        return float(self.first.success[self.first.firsts].mean())

    def inputs(self, experience: Experience, *, critic: bool = False) -> Tensor:
        """What the correction sees at each row, and for a critic the privileged after that."""
        vectors = tensors(experience.observations)
        proposals, insights = map(torch.from_numpy, (experience.proposals, experience.insights))
        seen = self.correction.seen(vectors, proposals, insights)
        return (
            torch.cat([seen, self.privileged(vectors)], 1) if critic and self.privileged else seen
        )


class Learner(Protocol):
    """Learns in rounds. `learn` runs on a thread of its own while the next round is played, and
    nothing else is called until it returns."""

    episodes: int
    """In a round."""

    def explorer(self) -> Explorer:
        """For the next round. It shares nothing with what `learn` changes."""

    def learn(self, experience: Experience) -> None:
        """From the latest round. May raise DivergedError."""

    def candidate(self) -> Correction:
        """A copy, on the CPU, of the best that it has to offer now."""

    def state(self) -> dict[str, Tensor]:
        """The live tensors. To resume, copy saved ones into them."""


def tensors(arrays: Arrays) -> dict[str, Tensor]:
    return {name: torch.from_numpy(values) for name, values in arrays.items()}
