"""Policy: what `imitate.load_policy` returns, whatever its kind."""

from typing import Any, Protocol

import numpy as np

from imitate.core.actor import Actor
from imitate.core.errors import InputError
from imitate.core.nesting import leaves
from imitate.core.spec import SINGLE_OBSERVATION, Array, Feature
from imitate.policy.condition import Told, tasks_of, without_condition
from imitate.policy.file import Header

ONLY_WORLD = np.array([0])


class ActorMaker(Protocol):
    def __call__(self, size: int, *, sample: bool, batched: bool) -> Actor:
        """An actor for `size` worlds. If `batched`, its actions must not depend on `size`."""


class Policy:
    """Acts in one world through `reset` and `act`, and in many through `actor`."""

    def __init__(self, header: Header, make_actor: ActorMaker) -> None:
        self.spec = without_condition(header.spec)
        self.tasks = tasks_of(header.spec)
        """If it learned several, their names. It then has to be told which to do."""
        self.origin = header.origin
        self._make_actor = make_actor
        self._single: Actor | None = None
        if not self.tasks:
            self.reset()

    def reset(self, seed: int | None = None, *, task: str | None = None) -> None:
        """Begin an episode. With a seed, actions are sampled; without, they are the likeliest."""
        self._single = None  # If the task is refused, it must not go on with the last one.
        self._single = self._told(self._make_actor(1, sample=seed is not None, batched=False), task)
        self._single.reset(ONLY_WORLD, [seed or 0])

    def act(self, observation: Any) -> Any:
        """The action for an observation as Gymnasium gives it, with no batch axis."""
        if self._single is None:
            raise InputError("the policy has not been told its task. Call policy.reset(task=…).")
        given = leaves(observation)
        if list(given) == [SINGLE_OBSERVATION] and len(self.spec.observations) == 1:
            given = dict.fromkeys(self.spec.observations, given[SINGLE_OBSERVATION])
        batch = {name: _checked(name, f, given) for name, f in self.spec.observations.items()}
        return self._single.decide(ONLY_WORLD, batch).actions[0]

    def actor(
        self, size: int, *, sample: bool = False, task: str | None = None, batched: bool = True
    ) -> Actor:
        """An actor for `rollout`, with a memory of its own. Unless `batched`, it is quicker in one
        world, but the last bits of its actions are not those of an evaluation."""
        return self._told(self._make_actor(size, sample=sample, batched=batched), task)

    def _told(self, actor: Actor, task: str | None) -> Actor:
        if not self.tasks:
            if task not in (None, self.origin.task):
                own = self.origin.task or "one task"
                raise InputError(f"the policy learned only {own}, not '{task}'. Leave out task=.")
            return actor
        if task is None:
            raise InputError(
                f"the policy learned several tasks. Give task= one of: {', '.join(self.tasks)}."
            )
        return Told(actor, task, self.tasks)


def _checked(name: str, feature: Feature, given: dict[str, Any]) -> Array:
    if name not in given:
        raise InputError(
            f"the policy needs the observation '{name}', but was given: {', '.join(given)}. Pass a "
            "dict with every name in policy.spec.observations."
        )
    value = np.asarray(given[name])
    if value.shape != feature.shape and not value.size == feature.size == 1:
        raise InputError(
            f"the observation '{name}' has shape {list(value.shape)}, but the policy needs "
            f"{list(feature.shape)}. Pass one observation, with no batch axis."
        )
    return value.reshape(1, *feature.shape)
