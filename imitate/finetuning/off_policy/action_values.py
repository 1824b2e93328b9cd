"""Q(s, a), and the actor's loss that follows from it, for choices and for continuous actions.

A batch has `inputs`, the first of which are what the actor sees, and `proposals`. Values are
(critics, batch, 1).
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from imitate.finetuning.off_policy.critics import Critics
from imitate.learn.objective import Batch
from imitate.policy.correction import Correction

SMOOTHING = 0.2
"""The noise on a target's action, so that a narrow peak in Q cannot be climbed."""
ANCHORING, RESTRAINT = 0.2, 0.02
"""The pulls towards the actions that were tried, whose values are known, and towards no change."""


def actor_loss(log_probs: Tensor, q_values: Tensor) -> Tensor:
    """−Σ_a π_a(s) Q(s, a), averaged over the batch. Both arguments are (batch, actions)."""
    return -(log_probs.exp() * q_values.detach()).sum(-1).mean()


@dataclass(frozen=True)
class ChoiceValues:
    """The critics give the value of every choice at once."""

    actor: Correction

    def critic_sizes(self, inputs: int) -> tuple[int, int]:
        return inputs, self.actor.choices

    def taken(self, critics: Critics, inputs: Tensor, proposals: Tensor, actions: Tensor) -> Tensor:
        return critics(inputs).take_along_dim((actions - self.actor.low).long()[None], dim=-1)

    def expected(
        self, critics: Critics, inputs: Tensor, proposals: Tensor, noise: Tensor
    ) -> Tensor:
        return (self._log_probs(inputs, proposals).exp() * critics(inputs)).sum(-1, keepdim=True)

    def actor_loss(self, critics: Critics, batch: Batch, shown: Batch) -> Tensor:
        log_probs = self._log_probs(batch["inputs"], batch["proposals"])
        return actor_loss(log_probs, critics(batch["inputs"]).mean(dim=0))

    def _log_probs(self, inputs: Tensor, proposals: Tensor) -> Tensor:
        offsets = self.actor(inputs[:, : self.actor.size])
        return self.actor.logits(offsets, proposals).log_softmax(dim=1)


@dataclass(frozen=True)
class ContinuousValues:
    """The critics are given the action both as it is and as an offset from the proposal."""

    actor: Correction
    imitation: float
    boldness: float
    """The size of Q's slope, beside the pulls that hold the actor back."""
    skipped: int
    """The last of the actor's inputs, so many, that the critics do without."""

    def critic_sizes(self, inputs: int) -> tuple[int, int]:
        return inputs - self.skipped + 2 * self.actor.outputs, 1

    def taken(self, critics: Critics, inputs: Tensor, proposals: Tensor, actions: Tensor) -> Tensor:
        actor, own = self.actor, slice(self.actor.outputs)
        standardised = (actions - actor.mean[own]) * actor.gain[own]
        state = inputs[:, : actor.size - self.skipped], inputs[:, actor.size :]
        return critics(torch.cat([*state, standardised, actor.offsets(actions, proposals)], dim=1))

    def expected(
        self, critics: Critics, inputs: Tensor, proposals: Tensor, noise: Tensor
    ) -> Tensor:
        offsets = self.actor(inputs[:, : self.actor.size]) + SMOOTHING * noise
        return self.taken(critics, inputs, proposals, self.actor.actions(offsets, proposals))

    def actor_loss(self, critics: Critics, batch: Batch, shown: Batch) -> Tensor:
        """Climb Q, while imitating the demonstrations and its own episodes that succeeded.

        Q's slope is scaled to a fixed size, so that one balance suits any task's rewards.
        """
        actor, inputs, proposals = self.actor, batch["inputs"], batch["proposals"]
        every = actor(torch.cat([inputs[:, : actor.size], shown["seen"]]))
        offsets, imitating = every.split([len(inputs), len(shown["seen"])])
        actions = actor.actions(offsets.detach(), proposals).requires_grad_()
        (slope,) = torch.autograd.grad(
            self.taken(critics, inputs, proposals, actions).sum(), actions
        )
        with torch.no_grad():
            slope *= actor.scale
            slope /= (slope.square().mean().sqrt() + 1e-8) / self.boldness
            tried, allowed = (actor.offsets(own, proposals) for own in (batch["actions"], actions))
        pulls = (
            (ANCHORING + self.imitation * batch["success"]) * (offsets - tried).square()
            + (offsets - allowed).square()
            + RESTRAINT * offsets.square()
        )
        strayed = self.imitation * (imitating - shown["offsets"]).square().sum()
        return ((pulls / 2 - slope * offsets).sum() + strayed / 2) / len(inputs)
