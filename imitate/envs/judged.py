"""A task with a user's own reward or success test. See docs/finetuning.md."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from imitate.core.env import Env, Outcome, UnstableError
from imitate.core.errors import InputError, unknown
from imitate.core.plugins import Plugins
from imitate.core.spec import Array, Arrays
from imitate.envs.observing import Observing

if TYPE_CHECKING:
    from imitate.envs.task import Task

Reward = Callable[[Arrays, Array], Array]
"""From the observations after a step, and its actions, to a number for each world."""
SuccessTest = Callable[[Arrays], Array]
"""From the observations to whether each world is a success as it stands."""

REWARDS: Plugins[Reward] = Plugins("reward", {})
SUCCESS_TESTS: Plugins[SuccessTest] = Plugins("success_test", {})
BY_SUCCESS = "success"
"""The reward that is 1 at each step that is a success, and 0 otherwise."""


def judged_by(
    task: "Task",
    reward: str | Reward | None,
    success_test: str | SuccessTest | None,
    source: object = None,
) -> "Task":
    """Each is a function, or the name of an installed one. None leaves the task's own."""
    if reward is None and success_test is None:
        return task
    try:
        if isinstance(reward, str) and reward != BY_SUCCESS:
            if reward not in (installed := REWARDS.targets()):
                raise unknown("reward", reward, [*installed, BY_SUCCESS])
            reward = REWARDS.load(reward)
        test = SUCCESS_TESTS.load(success_test) if isinstance(success_test, str) else success_test
    except InputError as error:
        cure = "Install the package that has it; see docs/finetuning.md."
        raise InputError(f"{f'{source}: ' if source else ''}{error} {cure}") from None

    def judging(make: Callable[..., Env]) -> Callable[..., Env]:
        return lambda *arguments: Judged(make(*arguments), reward, test)

    changed = task.make_changed and judging(task.make_changed)
    return replace(task, make=judging(task.make), make_changed=changed)


def name_of(function: str | Callable[..., Any] | None) -> str | None:
    if function is None or isinstance(function, str):
        return function
    return getattr(function, "__name__", type(function).__name__)


class Judged(Observing):
    def __init__(self, env: Env, reward: str | Reward | None, test: SuccessTest | None) -> None:
        super().__init__(env, env.spec.observations)
        self._reward, self._test = reward, test
        self._is_noisy = "noise_seed" in getattr(env, "state_fields", ())

    def __getattr__(self, name: str) -> Any:
        """Hindsight must not pay the task's reward in place of the user's."""
        is_replaced = name == "goal_rewards" and self._reward is not None
        return getattr(self._reward if is_replaced else self.env, name)

    def step(self, worlds: Array, actions: Array) -> Outcome:
        try:
            outcome = self.env.step(worlds, actions)
        except UnstableError as error:
            error.outcome = self._judged(worlds, error.outcome)
            raise
        return self._judged(worlds, outcome)

    def _judged(self, worlds: Array, outcome: Outcome) -> Outcome:
        truth = outcome.after.observations | (self.exact(worlds) if self._is_noisy else {})
        seen = {name: _read_only(values) for name, values in truth.items()}
        rewards, success = outcome.rewards, outcome.success
        if self._test:
            success = _answer("success test", self._test, seen)
            if not np.isin(success, (0, 1)).all():
                raise InputError(
                    f"the success test {name_of(self._test)} gave numbers other than 0 and 1. "
                    "Return True or False for each world."
                )
            success = success == 1
        if callable(self._reward):
            rewards = _answer("reward", self._reward, seen, _read_only(outcome.actions))
        elif self._reward and success is not None:
            rewards = success.astype(float)
        elif self._reward:  # A Gymnasium environment may say nothing until it succeeds.
            rewards = np.zeros(len(worlds))
        return replace(outcome, rewards=rewards, success=success)


def _answer(kind: str, function: Callable[..., Array], seen: Arrays, *more: Array) -> Array:
    worlds, who = len(next(iter(seen.values()))), f"the {kind} {name_of(function)}"
    try:
        answer = np.array(function(seen, *more))
    except KeyError as error:
        if error.args[:1] and error.args[0] in seen:
            raise
        raise InputError(
            f"{who} asked for {error}. The task observes: {', '.join(seen)}."
        ) from error
    if answer.shape != (worlds,) or answer.dtype.kind not in "biuf":
        raise InputError(
            f"{who} gave {answer.dtype} of shape {list(answer.shape)} for {worlds} worlds. Every "
            f"array has the worlds first; return one number for each, in the shape [{worlds}]."
        )
    # Where the observations are not finite either, the fault is the simulation's.
    for row in np.flatnonzero(~np.isfinite(answer)):
        if all(np.isfinite(values[row]).all() for values in seen.values()):
            raise InputError(f"{who} gave {answer[row]}. Make it finite in every state.")
    return answer.astype(float)


def _read_only(values: Array) -> Array:
    view = values.view()
    view.flags.writeable = False
    return view
