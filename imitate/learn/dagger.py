"""DAgger (Ross et al., 2011): learn what the teacher would do wherever the policy goes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from imitate.core.actor import Actor, Decision
from imitate.core.episode import LABEL, LABELLED
from imitate.core.rollout import Step
from imitate.core.spec import Array, Arrays
from imitate.learn.doubt import UNSURE


@dataclass(frozen=True)
class Corrected:
    """The policy drives, and the expert labels each step.

    If `active`, the expert is asked only where the policy is unsure, and drives there too.
    """

    policy: Actor
    expert: Actor
    dtype: str
    """The task's own for actions. A policy that has seen only whole numbers gives integers."""
    active: bool

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self.policy.reset(worlds, seeds)
        self.expert.reset(worlds, seeds)

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        own = self.policy.decide(worlds, observations)
        asked = own.extras[UNSURE] if self.active else np.ones(len(worlds), bool)
        helped = asked & self.active
        actions, labels = own.actions.astype(self.dtype), own.actions.astype(self.dtype)
        if asked.any():
            seen = {name: rows[asked] for name, rows in observations.items()}
            labels[asked] = self.expert.decide(worlds[asked], seen).actions
        actions[helped] = labels[helped]
        # The rest of its chunk was planned for a path that is no longer being taken.
        self.policy.reset(worlds[helped], [0] * int(helped.sum()))
        acted_by = np.where(helped, "expert", "policy").tolist()
        return Decision(actions, acted_by, {LABEL: labels, LABELLED: asked})


def with_takeovers_as_labels(step: Step) -> Step:
    """A person cannot label what they do not do, so what they did is the label."""
    took_over = np.broadcast_to(np.array(step.decision.acted_by) != "policy", len(step.worlds))
    extras = step.decision.extras | {LABEL: step.outcome.actions, LABELLED: took_over}
    return replace(step, decision=replace(step.decision, extras=extras))
