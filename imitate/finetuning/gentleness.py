"""A cost on hard contact. A reward for success alone teaches a robot to ram its way there."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from imitate.core.env import Env, Outcome, Snapshot, Start
from imitate.core.episode import Episode
from imitate.core.spec import Array
from imitate.envs.observing import Observing

FORCE = "force"
HARMLESS = 80.0
"""Newtons: a little more than a blocked arm of the arm tasks presses with."""
MOST_COST = 3.0
"""At one step, where a step of success earns 1."""


def gentle(env: Env, demonstrations: Sequence[Episode]) -> Env:
    """`env`, where it senses a force: one beyond what is harmless or was demonstrated costs
    reward, and its episode is no success to be imitated."""
    feature = env.spec.observations.get(FORCE)
    if not (feature and feature.units == ("N",) * 3):
        return env
    shown = [own.observations[FORCE][:] for own in demonstrations if FORCE in own.observations]
    peaks = [np.linalg.norm(forces, axis=1).max() for forces in shown]
    return _Gentle(env, max(HARMLESS, float(np.median(peaks or [0]))))


class _Gentle(Observing):
    def __init__(self, env: Env, allowed: float) -> None:
        super().__init__(env, env.spec.observations)
        self._allowed, self._has_struck = allowed, np.zeros(env.size, bool)

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot:
        self._has_struck[worlds] = False
        return self.env.reset(worlds, starts)

    def step(self, worlds: Array, actions: Array) -> Outcome:
        outcome = self.env.step(worlds, actions)
        force = np.linalg.norm(outcome.after.observations[FORCE], axis=1)
        costs = (force / self._allowed - 1).clip(0, MOST_COST)
        self._has_struck[worlds] |= costs > 0
        assert outcome.rewards is not None
        success = None if outcome.success is None else outcome.success & ~self._has_struck[worlds]
        return replace(outcome, rewards=outcome.rewards - costs, success=success)
