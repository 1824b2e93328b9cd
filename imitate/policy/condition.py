"""How a policy of several tasks is told which to do: by one more observation, a one-hot."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from imitate.core.actor import Actor, Decision
from imitate.core.errors import unknown
from imitate.core.spec import Array, Arrays, Feature, Spec

CONDITION = "/task"
"""No dataset's observation begins with a slash. Its components are named after the tasks."""


def with_condition(spec: Spec, tasks: tuple[str, ...]) -> Spec:
    size = len(tasks)
    feature = Feature("discrete", (size,), "float32", (0,) * size, (1,) * size, tasks)
    return replace(spec, observations=spec.observations | {CONDITION: feature})


def without_condition(spec: Spec) -> Spec:
    return replace(
        spec, observations={n: f for n, f in spec.observations.items() if n != CONDITION}
    )


def tasks_of(spec: Spec) -> tuple[str, ...]:
    """Those that a policy with this Spec has to be told apart; none if it is never told."""
    feature = spec.observations.get(CONDITION)
    return (feature and feature.names) or ()


def one_hot(task: str, tasks: tuple[str, ...]) -> Array:
    if task not in tasks:
        raise unknown("task", task, tasks, "The policy learned no other.")
    return np.array([name == task for name in tasks], np.float32)


class Told:
    """`actor` in all else, but told at every step which of `tasks` it is doing."""

    def __init__(self, actor: Actor, task: str, tasks: tuple[str, ...]) -> None:
        self._actor, self._condition = actor, one_hot(task, tasks)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # `copy` asks before there is an actor.
            raise AttributeError(name)
        return getattr(self._actor, name)

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self._actor.reset(worlds, seeds)

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        told = {CONDITION: self._condition[None].repeat(len(worlds), axis=0)}
        return self._actor.decide(worlds, observations | told)
