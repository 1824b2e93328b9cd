"""DAgger (Ross et al., 2011): learn what the teacher would do wherever the policy goes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from imitate.core.actor import Actor, Decision
from imitate.core.episode import LABEL, LABELLED
from imitate.core.rollout import Step
from imitate.core.spec import Array, Arrays
from imitate.learn.doubt import UNSURE

EXPERT_SHARE = 0.5
"""The paper's β. A weak policy left to itself ruins the scene, and labels are wasted there."""


class Corrected:
    """The expert labels every step, and takes a random share of them; the policy takes the rest.

    If `active`, the expert is asked only where the policy is unsure, and takes just those steps.
    `dtype` is the task's own for actions: a policy that has seen only whole numbers gives integers.
    """

    def __init__(self, policy: Actor, expert: Actor, dtype: str, *, active: bool) -> None:
        self._policy, self._expert, self._dtype, self._active = policy, expert, dtype, active
        self._random: dict[int, np.random.Generator] = {}

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self._policy.reset(worlds, seeds)
        self._expert.reset(worlds, seeds)
        # The 2 keeps this stream apart from those of the start and the policy.
        self._random.update(
            zip(worlds, (np.random.default_rng([s, 2]) for s in seeds), strict=True)
        )

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        own = self._policy.decide(worlds, observations)
        if self._active:
            asked = helped = own.extras[UNSURE]
        else:
            asked = np.ones(len(worlds), bool)
            helped = np.array([self._random[world].random() < EXPERT_SHARE for world in worlds])
        actions, labels = own.actions.astype(self._dtype), own.actions.astype(self._dtype)
        if asked.any():
            seen = {name: rows[asked] for name, rows in observations.items()}
            labels[asked] = self._expert.decide(worlds[asked], seen).actions
        actions[helped] = labels[helped]
        # The rest of its chunk was planned for a path that is no longer being taken.
        self._policy.reset(worlds[helped], [0] * int(helped.sum()))
        acted_by = np.where(helped, "expert", "policy").tolist()
        return Decision(actions, acted_by, {LABEL: labels, LABELLED: asked})


def with_takeovers_as_labels(step: Step) -> Step:
    """A person cannot label what they do not do, so what they did is the label."""
    took_over = np.broadcast_to(np.array(step.decision.acted_by) != "policy", len(step.worlds))
    extras = step.decision.extras | {LABEL: step.outcome.actions, LABELLED: took_over}
    return replace(step, decision=replace(step.decision, extras=extras))
