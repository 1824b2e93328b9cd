"""Multiple shooting: every stretch of a log, simulated under many guesses at once."""

from collections.abc import Sequence
from itertools import product
from typing import cast

import numpy as np

from imitate.core.env import Start
from imitate.core.errors import InputError
from imitate.core.rollout import rollout
from imitate.core.spec import Arrays
from imitate.envs.arm.rules import ArmRules
from imitate.envs.batched import BatchedEnv
from imitate.envs.overtime import allowing
from imitate.envs.replay import Playback, differences
from imitate.robot.identifying.starting import start_state
from imitate.robot.identifying.stretches import LONGEST, Stretch

SETTLING = 2
"""Steps of each stretch that are not compared, while contacts that noise misplaced settle."""


class Shooting:
    def __init__(self, env: BatchedEnv, stretches: Sequence[Stretch], noise: Arrays) -> None:
        """`env` must draw each parameter that will be guessed, so that its states hold them."""
        self._env, self._stretches = env, stretches
        rules = cast(ArmRules, env.rules)
        self._states = [start_state(env, rules, stretch, noise) for stretch in stretches]
        self._logged = {
            name: np.concatenate([each.observations[name][1:] for each in stretches])
            for name in noise
        }
        lengths = [len(each.actions) for each in stretches]
        self._offsets = np.cumsum([0, *lengths])
        self._compared = np.concatenate([np.arange(length) >= SETTLING for length in lengths])
        self.owners = np.arange(len(lengths)).repeat(lengths)[self._compared]
        """For each compared step, the number of its stretch."""

    def misses(self, guesses: Sequence[dict[str, float]]) -> Arrays:
        """For each observation, simulated less logged: (guesses, compared steps, components)."""
        count = len(self._stretches)
        starts = [
            Start(number % count, state | {path: np.array(value) for path, value in guess.items()})
            for number, (guess, state) in enumerate(product(guesses, self._states))
        ]
        playback = Playback(lambda number: self._stretches[number].actions)
        seen = {k: np.empty((len(guesses), *rows.shape)) for k, rows in self._logged.items()}
        taken = np.zeros(len(starts), int)
        try:
            for step in rollout(allowing(self._env, LONGEST), playback, starts):
                guess, stretch = np.divmod(step.episodes, count)
                rows = self._offsets[stretch] + taken[step.episodes]
                for name, values in seen.items():
                    values[guess, rows] = step.outcome.after.observations[name]
                taken[step.episodes] += 1
        except InputError as error:
            raise InputError(
                f"the log cannot be simulated, since {error} Are its poses in metres, and in the "
                "task's frame?"
            ) from None
        features = self._env.spec.observations
        return {
            name: differences(features[name], self._logged[name], values)[:, self._compared]
            for name, values in seen.items()
        }
