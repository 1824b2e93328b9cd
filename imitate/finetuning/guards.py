"""What stands between fine-tuning and a task: steps are counted, and a fault is contained."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from imitate.core.env import Env, Outcome, Snapshot, Start, UnstableError
from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays
from imitate.envs.observing import Observing
from imitate.finetuning.arena import Arena, Explorer
from imitate.finetuning.experience import Experience
from imitate.finetuning.learner import DivergedError

LARGEST = 1e10
"""As in MuJoCo, a number beyond this is taken for divergence."""
FEW_REWARDS = 8


class Guarded(Observing):
    """`env`, with rewards: its successes, if it has no others.

    A world that diverges ends its episode alone, as a failure, with a reward of NaN. `permit` is
    told what `steps` would come to after each step, and raises to prevent it.
    """

    def __init__(self, env: Env, permit: Callable[[int], None]) -> None:
        super().__init__(env, env.spec.observations)
        self._permit, self._rewards = permit, set[float]()
        self._has_diverged = np.zeros(env.size, bool)
        self.steps = self.divergences = 0

    @property
    def has_dense_rewards(self) -> bool:
        """So far."""
        return len(self._rewards) > FEW_REWARDS

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot:
        self._has_diverged[worlds] = False
        return self.env.reset(worlds, starts)

    def step(self, worlds: Array, actions: Array) -> Outcome:
        self._permit(self.steps + len(worlds))
        self.steps += len(worlds)
        try:
            outcome, diverged = self.env.step(worlds, actions), np.zeros(len(worlds), bool)
        except UnstableError as error:
            outcome, diverged = error.outcome, error.diverged
        rewards = _rewards(outcome)
        for values in (rewards, *outcome.after.observations.values()):
            if values.dtype.kind == "f":
                diverged |= ~(np.abs(values.reshape(len(worlds), -1)) < LARGEST).all(axis=1)
        if not self.has_dense_rewards:
            self._rewards.update(rewards[~diverged].tolist())
        self.divergences += int((diverged & ~self._has_diverged[worlds]).sum())
        # A replay, or an actor with a horizon of its own, plays on after the cut.
        diverged = self._has_diverged[worlds] = diverged | self._has_diverged[worlds]
        outcome = replace(outcome, rewards=rewards)
        return _ended(outcome, diverged) if diverged.any() else outcome


def _rewards(outcome: Outcome) -> Array:
    if outcome.rewards is not None:
        return outcome.rewards
    if outcome.success is None:
        raise InputError(
            "the task has neither a reward nor a success rule, so nothing says what is better. "
            "Name a `reward` or a `success_test` in a task file; see docs/finetuning.md."
        )
    return outcome.success.astype(float)


def _ended(outcome: Outcome, diverged: Array) -> Outcome:
    observations = {name: values.copy() for name, values in outcome.after.observations.items()}
    for values in observations.values():
        values[diverged] = np.nan_to_num(values[diverged], posinf=0, neginf=0)
    return replace(
        outcome,
        after=replace(outcome.after, observations=observations),
        rewards=np.where(diverged, np.nan, _rewards(outcome)),
        truncated=outcome.truncated | diverged,
        success=None if outcome.success is None else outcome.success & ~diverged,
    )


class GuardedArena(Arena):
    """For a `Guarded` env. No learner ever sees an episode that diverged."""

    def play(self, explorer: Explorer, starts: Iterable[Start]) -> Experience:
        def checked(
            worlds: Array, vectors: Arrays, proposals: Array, insights: Array
        ) -> tuple[Array, Array]:
            actions, offsets = explorer(worlds, vectors, proposals, insights)
            if not (np.isfinite(actions).all() and np.isfinite(offsets).all()):
                raise DivergedError("the correction's actions are not finite")
            return actions, offsets

        experience = super().play(checked, starts)
        firsts = experience.firsts
        is_sound = np.isfinite(np.add.reduceat(experience.rewards, firsts))
        if not is_sound.any():
            raise DivergedError("the simulation diverged in every episode of a round")
        return experience[is_sound.repeat(experience.left[firsts] + 1)]
